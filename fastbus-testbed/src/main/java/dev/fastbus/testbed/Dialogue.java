package dev.fastbus.testbed;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.List;

/** What a {@link FaultProxy} understands of one link's protocol. */
interface Dialogue {

	/** Reads the client's next request, which is valid until the next call. */
	Request next() throws IOException;

	/** Notes that the last request is about to be sent, or to meet a fault. */
	void expectAnswer();

	/** Follows what the server sends, on another thread. */
	void scanReplies(byte[] bytes, int length);

	/** Tells whether the server has finished with the last request. */
	boolean isAnswered();

	/**
	 * One request.
	 *
	 * @param bytes its bytes, up to their limit
	 * @param statements the texts in which markers are looked for
	 */
	record Request(ByteBuffer bytes, List<String> statements) {

		void writeTo(OutputStream out) throws IOException {
			out.write(this.bytes.array(), this.bytes.arrayOffset(), this.bytes.limit());
		}

		/** Writes the part that lies before a point. */
		void writeHead(OutputStream out, Partway point) throws IOException {
			out.write(this.bytes.array(), this.bytes.arrayOffset(), point.offsetIn(this.bytes));
		}

		/** Writes the rest. */
		void writeTail(OutputStream out, Partway point) throws IOException {
			int offset = point.offsetIn(this.bytes);
			out.write(this.bytes.array(), this.bytes.arrayOffset() + offset, this.bytes.limit() - offset);
		}

	}

	/** Begins a dialogue for each link. */
	interface Protocol {

		Dialogue open(InputStream client, Valve valve);

	}

}
