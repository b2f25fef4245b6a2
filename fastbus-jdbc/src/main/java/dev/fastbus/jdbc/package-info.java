/**
 * What the SQL stores share: their own connections and start-up, and the ports to what
 * they do on the application's connections. Not public API.
 */
@NullMarked
package dev.fastbus.jdbc;

import org.jspecify.annotations.NullMarked;
