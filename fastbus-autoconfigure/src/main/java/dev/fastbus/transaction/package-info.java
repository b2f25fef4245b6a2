/**
 * Ties broadcasts and durable listeners to Spring's transactions. Not public API.
 */
@NullMarked
package dev.fastbus.transaction;

import org.jspecify.annotations.NullMarked;
