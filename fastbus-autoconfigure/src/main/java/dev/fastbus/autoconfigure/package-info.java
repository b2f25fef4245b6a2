/**
 * Properties and wiring. The property names are public API; these classes are not.
 */
@NullMarked
package dev.fastbus.autoconfigure;

import org.jspecify.annotations.NullMarked;
