package dev.fastbus.benchmarks;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;

import dev.fastbus.testbed.TestDatabase;

/**
 * Just enough of PostgreSQL's protocol to run one prepared statement and hear
 * notifications. The JDBC driver holds each notification back for a millisecond, which
 * would make a peer that uses it easy to beat.
 */
final class Wire implements AutoCloseable {

	private static final int PROTOCOL_3 = 3 << 16;

	private static final short BINARY = 1;

	private final ByteBuffer out = ByteBuffer.allocate(16 * 1024);

	private final Socket socket;

	private final DataInputStream in;

	private boolean notified;

	Wire(TestDatabase database, String setUp, String statement) throws IOException {
		URI url = URI.create(database.url().substring("jdbc:".length()));
		this.socket = new Socket(InetAddress.getAllByName(url.getHost())[0], url.getPort());
		this.socket.setTcpNoDelay(true);
		this.socket.setSoTimeout((int) Run.TIMEOUT.toMillis());
		this.in = new DataInputStream(new BufferedInputStream(this.socket.getInputStream()));
		sized((body) -> body.putInt(PROTOCOL_3)
			.put(text("user\0" + database.username() + "\0database\0" + database.name() + "\0")));
		exchange(Wire::ignore);
		message('Q', (body) -> body.put(text(setUp)));
		exchange(Wire::ignore);
		message('P', (body) -> body.put(text("s")).put(text(statement)).putShort((short) 0));
		message('S', Wire::ignore);
		exchange(Wire::ignore);
	}

	/**
	 * Runs the statement, with parameters and results in binary.
	 * @param rows gets each row, positioned at the length of its first column
	 */
	void execute(Consumer<ByteBuffer> rows, byte[]... parameters) throws IOException {
		message('B', (body) -> {
			body.put(text("")).put(text("s")).putShort((short) 1).putShort(BINARY).putShort((short) parameters.length);
			for (byte[] parameter : parameters) {
				body.putInt(parameter.length).put(parameter);
			}
			body.putShort((short) 1).putShort(BINARY);
		});
		message('E', (body) -> body.put(text("")).putInt(0));
		message('S', Wire::ignore);
		exchange(rows);
	}

	/**
	 * Waits for a notification, unless one has come since the last wait.
	 */
	void awaitNotification() throws IOException {
		while (!this.notified) {
			receive(Wire::ignore);
		}
		this.notified = false;
	}

	static byte[] bigint(long value) {
		return ByteBuffer.allocate(Long.BYTES).putLong(value).array();
	}

	static byte[] column(ByteBuffer row) {
		byte[] value = new byte[row.getInt()];
		row.get(value);
		return value;
	}

	static void ignore(ByteBuffer content) {
	}

	private void message(char type, Consumer<ByteBuffer> body) {
		this.out.put((byte) type);
		sized(body);
	}

	private void sized(Consumer<ByteBuffer> body) {
		int start = this.out.position();
		body.accept(this.out.putInt(0));
		this.out.putInt(start, this.out.position() - start);
	}

	private void exchange(Consumer<ByteBuffer> rows) throws IOException {
		this.socket.getOutputStream().write(this.out.array(), 0, this.out.position());
		this.out.clear();
		int type;
		do {
			type = receive(rows);
		}
		while (type != 'Z');
	}

	private int receive(Consumer<ByteBuffer> rows) throws IOException {
		int type = this.in.readByte();
		byte[] body = new byte[this.in.readInt() - Integer.BYTES];
		this.in.readFully(body);
		if (type == 'E') {
			throw new IOException(new String(body, StandardCharsets.UTF_8).replace('\0', ' '));
		}
		if (type == 'D') {
			rows.accept(ByteBuffer.wrap(body).position(Short.BYTES));
		}
		this.notified |= type == 'A';
		return type;
	}

	private static byte[] text(String text) {
		return (text + "\0").getBytes(StandardCharsets.UTF_8);
	}

	@Override
	public void close() throws IOException {
		this.socket.close();
	}

}
