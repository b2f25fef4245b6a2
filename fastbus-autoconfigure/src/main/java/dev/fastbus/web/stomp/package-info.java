/**
 * The bridge to Spring's simple STOMP broker. Not public API.
 */
@NullMarked
package dev.fastbus.web.stomp;

import org.jspecify.annotations.NullMarked;
