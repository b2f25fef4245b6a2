/**
 * Reads the log and feeds subscriptions; {@link dev.fastbus.receive.Subscriptions}
 * explains how. Not public API.
 */
@NullMarked
package dev.fastbus.receive;

import org.jspecify.annotations.NullMarked;
