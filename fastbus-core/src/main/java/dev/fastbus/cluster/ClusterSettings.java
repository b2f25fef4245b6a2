package dev.fastbus.cluster;

import java.time.Duration;

/**
 * The validated settings of an instance's membership.
 *
 * @param application the name of its application
 * @param version the version of that
 * @param lease how long it stays a member in silence
 * @param callTimeout the bound on one call to the store
 */
public record ClusterSettings(String application, String version, Duration lease, Duration callTimeout) {
}
