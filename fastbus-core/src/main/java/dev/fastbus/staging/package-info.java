/**
 * Moves what transactions have staged into the log. Not public API.
 */
@NullMarked
package dev.fastbus.staging;

import org.jspecify.annotations.NullMarked;
