package dev.fastbus.transaction;

/**
 * How a transaction really ended, which is not always what its manager reports.
 */
enum TransactionResult {

	COMMITTED, ROLLED_BACK, UNKNOWN

}
