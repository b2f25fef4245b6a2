/**
 * JSON payloads through Jackson. Not public API.
 */
@NullMarked
package dev.fastbus.json;

import org.jspecify.annotations.NullMarked;
