/**
 * The public API: send with {@link dev.fastbus.Broadcaster}, receive with
 * {@link dev.fastbus.BroadcastListener} or {@link dev.fastbus.Receiver}.
 */
@NullMarked
package dev.fastbus;

import org.jspecify.annotations.NullMarked;
