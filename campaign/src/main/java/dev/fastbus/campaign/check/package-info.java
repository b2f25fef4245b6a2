/**
 * The checker. It knows fastbus only through its promise, the history and the database.
 * Not public API.
 */
@NullMarked
package dev.fastbus.campaign.check;

import org.jspecify.annotations.NullMarked;
