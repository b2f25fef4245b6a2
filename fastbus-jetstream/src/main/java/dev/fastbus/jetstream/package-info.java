/**
 * The store on NATS JetStream. Only {@link dev.fastbus.jetstream.JetStreamStore} is
 * public.
 */
@NullMarked
package dev.fastbus.jetstream;

import org.jspecify.annotations.NullMarked;
