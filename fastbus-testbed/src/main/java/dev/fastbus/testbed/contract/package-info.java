/**
 * The tests that every store passes. A store's own test extends
 * {@link dev.fastbus.testbed.contract.StoreContract}.
 */
@NullMarked
package dev.fastbus.testbed.contract;

import org.jspecify.annotations.NullMarked;
