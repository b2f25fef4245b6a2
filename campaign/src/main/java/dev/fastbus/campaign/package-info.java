/**
 * The fault campaign: it runs a cluster and its workers, and injects faults. Not public
 * API.
 */
@NullMarked
package dev.fastbus.campaign;

import org.jspecify.annotations.NullMarked;
