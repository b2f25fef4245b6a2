package example;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.net.Socket;

/**
 * A port that refuses connections: this JVM holds it, and does not listen.
 */
public final class DownServer {

	private static final Socket HELD = hold();

	private DownServer() {
	}

	public static String address() {
		return "127.0.0.1:" + HELD.getLocalPort();
	}

	private static Socket hold() {
		try {
			Socket socket = new Socket();
			socket.bind(new InetSocketAddress("127.0.0.1", 0));
			return socket;
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

}
