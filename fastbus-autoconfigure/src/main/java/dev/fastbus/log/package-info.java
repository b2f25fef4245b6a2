/**
 * The {@link dev.fastbus.log.MessageLog} port and the values that cross it. Not public
 * API.
 */
@NullMarked
package dev.fastbus.log;

import org.jspecify.annotations.NullMarked;
