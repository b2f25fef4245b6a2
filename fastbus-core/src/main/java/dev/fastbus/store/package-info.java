/**
 * The {@link dev.fastbus.store.Store} port and the values that cross it. Not public API.
 */
@NullMarked
package dev.fastbus.store;

import org.jspecify.annotations.NullMarked;
