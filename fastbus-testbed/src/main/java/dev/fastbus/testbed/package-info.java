/**
 * Real PostgreSQL servers and network faults for tests, the sample and benchmarks. Not
 * public API, and never published.
 */
@NullMarked
package dev.fastbus.testbed;

import org.jspecify.annotations.NullMarked;
