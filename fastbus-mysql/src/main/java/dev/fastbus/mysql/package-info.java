/**
 * The store in MySQL and MariaDB. Only {@link dev.fastbus.mysql.MySqlStore} is public
 * API.
 */
@NullMarked
package dev.fastbus.mysql;

import org.jspecify.annotations.NullMarked;
