/**
 * Measures fastbus beside its peers. Not public API.
 */
@NullMarked
package dev.fastbus.benchmarks;

import org.jspecify.annotations.NullMarked;
