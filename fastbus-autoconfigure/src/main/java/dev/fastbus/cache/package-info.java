/**
 * Keeps the local caches of an application's instances coherent.
 */
@NullMarked
package dev.fastbus.cache;

import org.jspecify.annotations.NullMarked;
