/**
 * Keeps a log within its limits. Not public API.
 */
@NullMarked
package dev.fastbus.retention;

import org.jspecify.annotations.NullMarked;
