/**
 * Bulk ingest: each bulk is a small queue with a writer of its own, and all bulks share
 * one outbox and one connection. Not public API.
 */
@NullMarked
package dev.fastbus.bulk;

import org.jspecify.annotations.NullMarked;
