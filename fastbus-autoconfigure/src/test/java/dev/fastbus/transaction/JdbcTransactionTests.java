package dev.fastbus.transaction;

import javax.sql.DataSource;

import dev.fastbus.BroadcastRejectedException.Reason;
import dev.fastbus.DeliveryMode;
import dev.fastbus.Receipt;
import dev.fastbus.TestInstance;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;

class JdbcTransactionTests extends TransactionContract {

	@Override
	TestInstance.Builder configure(TestInstance.Builder builder) {
		// Such a pool rolls back whatever is written on a connection after its commit.
		return builder.with("spring.datasource.hikari.auto-commit=false").lazily();
	}

	@ParameterizedTest
	@MethodSource("modes")
	void rollbackToASavepointUndoesOnlyWhatCameAfterIt(DeliveryMode mode) {
		TransactionTemplate nested = transaction(TransactionDefinition.PROPAGATION_NESTED);

		transaction().executeWithoutResult((outer) -> {
			Object first = outer.createSavepoint();
			send(mode, "undone first");
			outer.rollbackToSavepoint(first);
			send(mode, "before");
			Receipt undone = nested.execute((status) -> {
				nested.execute((released) -> send(mode, "undone with its parent"));
				Receipt receipt = send(mode, "undone");
				failAStatement();
				status.setRollbackOnly();
				return receipt;
			});
			assertThat(undone.await(TIMEOUT)).isEqualTo(ROLLED_BACK);
			nested.execute((released) -> send(mode, "nested"));
			send(mode, "after");
		});

		assertThat(stored()).containsExactly("before", "nested", "after");
	}

	@ParameterizedTest
	@MethodSource("modes")
	void managerThatIsNoBeanIsJoinedAtTheFirstBroadcast(DeliveryMode mode) {
		TransactionTemplate own = new TransactionTemplate(
				new DataSourceTransactionManager(this.app.bean(DataSource.class)));

		own.executeWithoutResult((status) -> {
			send(mode, "undone");
			status.setRollbackOnly();
		});
		own.executeWithoutResult((status) -> {
			send(mode, "aborted");
			failAStatement();
		});
		own.executeWithoutResult((status) -> {
			Object savepoint = status.createSavepoint();
			send(mode, "undone");
			status.rollbackToSavepoint(savepoint);
			send(mode, "kept");
		});
		own.executeWithoutResult((status) -> afterCommit(0, () -> send(mode, "after")));

		assertThat(stored()).containsExactlyInAnyOrder("kept", "after");
	}

	@Test
	void abortedTransactionRejectsSyncAndDropsTheRest() {
		Receipt queued = commit(() -> {
			failAStatement();
			assertRejected(Reason.TRANSACTION, "aborted", () -> send(DeliveryMode.SYNC, "sync"));
			return send(DeliveryMode.RETRY, "queued");
		});

		assertThat(queued.await(TIMEOUT)).isEqualTo(ROLLED_BACK);
		assertThat(stored()).isEmpty();
	}

}
