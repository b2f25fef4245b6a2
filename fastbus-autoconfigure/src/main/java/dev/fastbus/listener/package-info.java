/**
 * Connects {@link dev.fastbus.BroadcastListener} methods to subscriptions. Not public
 * API.
 */
@NullMarked
package dev.fastbus.listener;

import org.jspecify.annotations.NullMarked;
