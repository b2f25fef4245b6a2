/**
 * Support for an application's own tests, with {@code fastbus.store=memory}. Public API.
 */
@NullMarked
package dev.fastbus.test;

import org.jspecify.annotations.NullMarked;
