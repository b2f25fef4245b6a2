/**
 * Judges whether a bus works, for the health indicator and the gauges alike. Not public
 * API.
 */
@NullMarked
package dev.fastbus.health;

import org.jspecify.annotations.NullMarked;
