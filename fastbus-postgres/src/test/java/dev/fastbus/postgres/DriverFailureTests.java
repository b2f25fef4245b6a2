package dev.fastbus.postgres;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;

import javax.net.SocketFactory;

import dev.fastbus.jdbc.ConnectionPurpose;
import dev.fastbus.store.Append;
import dev.fastbus.store.LogException.Kind;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static dev.fastbus.postgres.LinkFixtures.assertFails;
import static dev.fastbus.testbed.contract.LogFixtures.batch;
import static dev.fastbus.testbed.contract.LogFixtures.message;
import static dev.fastbus.testbed.contract.LogFixtures.soon;
import static dev.fastbus.testbed.contract.LogFixtures.store;
import static dev.fastbus.testbed.contract.LogFixtures.texts;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

class DriverFailureTests {

	private static final AtomicReference<Runnable> beforeNextRead = new AtomicReference<>();

	private final TestDatabase database = TestLogs.migrated(PostgresServer.shared());

	private final PostgresDatabase opened = TestLogs.open(this.database,
			this.database.url() + "?socketFactory=" + FailingSockets.class.getName());

	private final PostgresMessageLog log = new PostgresMessageLog(this.opened);

	@AfterEach
	void close() {
		beforeNextRead.set(null);
		this.opened.close();
		this.database.close();
	}

	@ParameterizedTest
	@ValueSource(booleans = { true, false })
	void callAfterAFailureInsideTheDriverGetsItsOwnAnswer(boolean error) {
		assertThat(echo(1)).isOne();
		beforeNextRead.set(() -> {
			if (error) {
				throw new StackOverflowError();
			}
			throw new IllegalStateException();
		});

		assertThat(catchThrowable(() -> echo(2))).isNotNull();

		assertThat(echo(3)).isEqualTo(3);
	}

	@Test
	void appendThatMeetsAnErrorIsUnansweredAndItsResendStoresOneCopy() {
		Append one = batch(UUID.randomUUID(), 0, 1, message("a", "one"));
		store(this.log, message("a", "zero"));
		beforeNextRead.set(() -> {
			throw new StackOverflowError();
		});

		assertThat(assertFails(Kind.UNANSWERED, () -> this.log.append(one, soon())))
			.hasRootCauseInstanceOf(StackOverflowError.class);

		this.log.append(one, soon());
		assertThat(texts(this.log)).containsExactly("zero", "one");
	}

	@Test
	void rowThatIsTooBigIsBlamedOnItsContent() {
		this.database.execute("CREATE TABLE narrow (body bytea); ALTER TABLE narrow ALTER body SET STORAGE PLAIN");

		assertThat(assertFails(Kind.CONTENT,
				() -> this.opened.call(ConnectionPurpose.WRITE, soon(),
						(session) -> session.update("INSERT INTO narrow VALUES (?)", (Object) new byte[9000]))))
			.hasMessageContaining("54000, row is too big");
	}

	private int echo(int value) {
		return this.opened.call(ConnectionPurpose.LIVE, soon(),
				(session) -> session.queryRow("SELECT ?::integer", (row) -> row.getInt(1), value));
	}

	public static final class FailingSockets extends SocketFactory {

		@Override
		public Socket createSocket() {
			return new Socket() {

				@Override
				public InputStream getInputStream() throws IOException {
					return new FilterInputStream(super.getInputStream()) {

						@Override
						public int read(byte[] bytes, int offset, int length) throws IOException {
							Runnable failure = beforeNextRead.getAndSet(null);
							if (failure != null) {
								failure.run();
							}
							return super.read(bytes, offset, length);
						}

					};
				}

			};
		}

		@Override
		public Socket createSocket(String host, int port) {
			throw new UnsupportedOperationException();
		}

		@Override
		public Socket createSocket(InetAddress host, int port) {
			throw new UnsupportedOperationException();
		}

		@Override
		public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
			throw new UnsupportedOperationException();
		}

		@Override
		public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
			throw new UnsupportedOperationException();
		}

	}

}
