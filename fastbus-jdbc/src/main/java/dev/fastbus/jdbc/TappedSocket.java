package dev.fastbus.jdbc;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.net.SocketException;

import org.jspecify.annotations.Nullable;

/**
 * A socket that can tell when bytes arrive, before the driver has made sense of them.
 */
final class TappedSocket extends Socket {

	private volatile @Nullable Runnable tap;

	TappedSocket() throws SocketException {
		// Reading an option creates the descriptor. Java 17 would leave that to connect,
		// and a cut at that moment would miss it and leave the connection open.
		getSoTimeout();
	}

	/** Sets what the reading thread runs each time that it has received something. */
	void tap(Runnable tap) {
		this.tap = tap;
	}

	/** Closes the socket, which releases any thread that is blocked on it. */
	void cut() {
		try {
			close();
		}
		catch (IOException ignored) {
			// It is unusable either way.
		}
	}

	@Override
	public InputStream getInputStream() throws IOException {
		return new FilterInputStream(super.getInputStream()) {

			@Override
			public int read(byte[] bytes, int offset, int length) throws IOException {
				int count = this.in.read(bytes, offset, length);
				Runnable tap = TappedSocket.this.tap;
				if (tap != null && count > 0) {
					tap.run();
				}
				return count;
			}

		};
	}

}
