/**
 * The log on PostgreSQL: connections, SQL, error classification and migrations. Not
 * public API.
 */
@NullMarked
package dev.fastbus.postgres;

import org.jspecify.annotations.NullMarked;
