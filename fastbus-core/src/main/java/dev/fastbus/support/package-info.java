/**
 * Time, threads, text and failures, for every other package. Not public API.
 */
@NullMarked
package dev.fastbus.support;

import org.jspecify.annotations.NullMarked;
