/**
 * A small shop that is right on any number of instances: the part of the sample to copy.
 */
@NullMarked
package dev.fastbus.sample.shop;

import org.jspecify.annotations.NullMarked;
