/**
 * Many instances as one: members, marks, and the messages that instances send each other.
 */
@NullMarked
package dev.fastbus.cluster;

import org.jspecify.annotations.NullMarked;
