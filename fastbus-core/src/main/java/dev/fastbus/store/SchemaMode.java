package dev.fastbus.store;

/**
 * What start-up does about the schema.
 */
public enum SchemaMode {

	/** Create it, or bring it up to date. */
	MIGRATE,

	/** Check that it is up to date, and change nothing. */
	VALIDATE,

	/** Use it without checking its version. */
	NONE

}
