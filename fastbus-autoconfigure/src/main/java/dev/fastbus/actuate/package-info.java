/**
 * The health indicator and the Actuator endpoint. The classes are not public API; the
 * JSON that they produce is.
 */
@NullMarked
package dev.fastbus.actuate;

import org.jspecify.annotations.NullMarked;
