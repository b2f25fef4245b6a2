package dev.fastbus.testbed;

import java.nio.ByteBuffer;

/** Counts the requests that a server has yet to finish answering with ReadyForQuery. */
final class ReplyCounter {

	private static final int HEADER = 5;

	private final ByteBuffer header = ByteBuffer.allocate(HEADER);

	private int bytesToSkip;

	private int unanswered;

	synchronized void expect(PostgresDialogue.Answer answer) {
		if (answer == PostgresDialogue.Answer.ONE_BYTE) {
			this.bytesToSkip++;
		}
		else if (answer == PostgresDialogue.Answer.READY) {
			this.unanswered++;
		}
	}

	synchronized void scan(byte[] bytes, int length) {
		int offset = 0;
		while (offset < length) {
			if (this.bytesToSkip > 0) {
				int skipped = Math.min(this.bytesToSkip, length - offset);
				this.bytesToSkip -= skipped;
				offset += skipped;
			}
			else if (!this.header.put(bytes[offset++]).hasRemaining()) {
				this.bytesToSkip = this.header.getInt(1) - Integer.BYTES;
				if (this.header.get(0) == 'Z') {
					this.unanswered--;
				}
				this.header.clear();
			}
		}
	}

	synchronized boolean allAnswered() {
		return this.unanswered == 0;
	}

}
