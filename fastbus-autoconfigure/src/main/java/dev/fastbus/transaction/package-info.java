/**
 * Ties broadcasts to Spring's transactions, and moves what they staged into the log. Not
 * public API.
 */
@NullMarked
package dev.fastbus.transaction;

import org.jspecify.annotations.NullMarked;
