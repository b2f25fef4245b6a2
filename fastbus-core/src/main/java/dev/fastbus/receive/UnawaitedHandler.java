package dev.fastbus.receive;

/**
 * Marks a handler whose pace is a client's, so that nobody who waits for this instance's
 * listeners waits for it.
 */
public interface UnawaitedHandler {

}
