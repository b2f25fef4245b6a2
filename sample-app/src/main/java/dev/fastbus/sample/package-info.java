/**
 * The sample application. Not public API.
 */
@NullMarked
package dev.fastbus.sample;

import org.jspecify.annotations.NullMarked;
