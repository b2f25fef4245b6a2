package dev.fastbus.postgres;

import dev.fastbus.postgres.SqlErrors.Phase;
import dev.fastbus.store.LogException.Kind;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.util.PSQLException;
import org.postgresql.util.ServerErrorMessage;

import static org.assertj.core.api.Assertions.assertThat;

class SqlErrorsTests {

	@ParameterizedTest(name = "{0}")
	@CsvSource(textBlock = """
			# what,               state, connecting, sent
			no answer,            ,      TRANSIENT,  UNANSWERED
			server down,          08001, TRANSIENT,  UNANSWERED
			link cut,             08006, TRANSIENT,  UNANSWERED
			no password given,    08004, PERMANENT,  UNANSWERED
			pooler's error,       08P01, TRANSIENT,  UNANSWERED
			terminated,           57P01, TRANSIENT,  UNANSWERED
			crashed,              57P02, TRANSIENT,  UNANSWERED
			starting,             57P03, TRANSIENT,  UNANSWERED
			completion unknown,   40003, TRANSIENT,  UNANSWERED
			statement timeout,    57014, TRANSIENT,  TRANSIENT
			deadlock,             40P01, TRANSIENT,  TRANSIENT
			disk full,            53100, TRANSIENT,  TRANSIENT
			too many connections, 53300, TRANSIENT,  TRANSIENT
			near wraparound,      54000, TRANSIENT,  TRANSIENT
			lock timeout,         55P03, TRANSIENT,  TRANSIENT
			read-only,            25006, TRANSIENT,  TRANSIENT
			check constraint,     23514, TRANSIENT,  CONTENT
			raised by a trigger,  P0001, TRANSIENT,  CONTENT
			untranslatable text,  22P05, PERMANENT,  CONTENT
			wrong password,       28P01, PERMANENT,  PERMANENT
			no such database,     3D000, PERMANENT,  PERMANENT
			missing grant,        42501, PERMANENT,  PERMANENT
			missing function,     42883, PERMANENT,  PERMANENT
			corrupt data,         XX001, TRANSIENT,  PERMANENT
			""")
	void kindDependsOnStateAndPhase(String what, String state, Kind connecting, Kind sent) {
		assertThat(SqlErrors.classify(state, Phase.CONNECTING)).isEqualTo(connecting);
		assertThat(SqlErrors.classify(state, Phase.SENT)).isEqualTo(sent);
	}

	@ParameterizedTest(name = "{0}")
	@CsvSource(textBlock = """
			# limit,           state, routine,                   kind
			row size,          54000, RelationGetBufferForTuple, CONTENT
			index entry size,  54000, _bt_check_third_page,      CONTENT
			array size,        54000, ArrayGetNItems,            CONTENT
			stack depth,       54001, check_stack_depth,         CONTENT
			near wraparound,   54000, GetNewTransactionId,       TRANSIENT
			full NOTIFY queue, 54000, PreCommit_Notify,          TRANSIENT
			""")
	void exceededLimitIsBlamedOnContentUnlessItIsTheServersOwn(String limit, String state, String routine, Kind kind) {
		PSQLException failure = new PSQLException(
				new ServerErrorMessage(String.join("\0", "SERROR", "C" + state, "M" + limit, "R" + routine, "")));

		assertThat(SqlErrors.translate(failure, Phase.SENT, true).kind()).isEqualTo(kind);
	}

}
