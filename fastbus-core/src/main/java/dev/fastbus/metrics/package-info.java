/**
 * Micrometer meters. Their names and tags are public API; these classes are not.
 */
@NullMarked
package dev.fastbus.metrics;

import org.jspecify.annotations.NullMarked;
