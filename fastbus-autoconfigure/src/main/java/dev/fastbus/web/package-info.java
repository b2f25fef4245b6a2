/**
 * Broadcasts for browsers. This package is public API; those below it are not.
 */
@NullMarked
package dev.fastbus.web;

import org.jspecify.annotations.NullMarked;
