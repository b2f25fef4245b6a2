/**
 * What workers record, in files that survive a kill. Not public API.
 */
@NullMarked
package dev.fastbus.campaign.history;

import org.jspecify.annotations.NullMarked;
