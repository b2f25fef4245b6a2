/**
 * {@link dev.fastbus.test.TestBus} on the memory store. Not public API.
 */
@NullMarked
package dev.fastbus.testbus;

import org.jspecify.annotations.NullMarked;
