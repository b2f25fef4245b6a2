package dev.fastbus.support;

/**
 * Marks an exception whose message says everything, so that it is logged without its
 * class and its stack trace.
 */
public interface ExpectedFailure {

}
