/**
 * The store for {@code fastbus.store=memory}. Not public API.
 */
@NullMarked
package dev.fastbus.memory;

import org.jspecify.annotations.NullMarked;
