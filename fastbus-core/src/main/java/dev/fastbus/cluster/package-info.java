/**
 * Many instances as one: members, marks, and the messages that instances send each other.
 * Not public API.
 */
@NullMarked
package dev.fastbus.cluster;

import org.jspecify.annotations.NullMarked;
