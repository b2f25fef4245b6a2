package dev.fastbus.mysql;

import dev.fastbus.testbed.MySqlTestDatabase;
import dev.fastbus.testbed.RequiresMySql;

/**
 * The contract again, through MySQL's driver, with every setting that an application
 * might have chosen for its own queries.
 */
@RequiresMySql
class OddSettingsContractTests extends MySqlStoreContractTests {

	@Override
	String url(MySqlTestDatabase database) {
		return database.url("mysql", database.server().port())
				+ "?characterEncoding=SJIS&connectionTimeZone=+13:00&forceConnectionTimeZoneToSession=true&useAffectedRows=true"
					.replace("+", "%2B")
				+ "&useServerPrepStmts=false&useCursorFetch=true&defaultFetchSize=1&maxRows=1&sessionVariables="
				+ (database.server().isMariaDb() ? "tx_isolation" : "transaction_isolation") + "='SERIALIZABLE',"
				+ "sql_mode='ANSI,NO_BACKSLASH_ESCAPES',sql_safe_updates=1,sql_select_limit=1,completion_type='CHAIN'";
	}

	@Override
	String characterSet() {
		return "utf16";
	}

}
