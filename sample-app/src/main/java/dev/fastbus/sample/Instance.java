package dev.fastbus.sample;

/**
 * The sample's two instances. A serves the page and starts B.
 */
enum Instance {

	A, B

}
