/**
 * The application that the campaign runs in several processes. Not public API.
 */
@NullMarked
package dev.fastbus.campaign.worker;

import org.jspecify.annotations.NullMarked;
