/**
 * The ports to what a SQL store does on the application's own connections. Not public
 * API.
 */
@NullMarked
package dev.fastbus.jdbc;

import org.jspecify.annotations.NullMarked;
