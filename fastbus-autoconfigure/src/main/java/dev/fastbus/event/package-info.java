/**
 * Application events that reach every instance. Not public API.
 */
@NullMarked
package dev.fastbus.event;

import org.jspecify.annotations.NullMarked;
