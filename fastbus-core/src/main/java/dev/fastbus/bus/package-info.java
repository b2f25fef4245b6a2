/**
 * Puts a bus together. {@link dev.fastbus.bus.BusBuilder} is public API; the other
 * classes are not.
 */
@NullMarked
package dev.fastbus.bus;

import org.jspecify.annotations.NullMarked;
