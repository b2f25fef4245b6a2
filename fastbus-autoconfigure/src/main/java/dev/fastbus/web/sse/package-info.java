/**
 * Server-sent events, on the servlet API's non-blocking output or as a {@code Flux}. Not
 * public API.
 */
@NullMarked
package dev.fastbus.web.sse;

import org.jspecify.annotations.NullMarked;
