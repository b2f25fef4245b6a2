package dev.fastbus.testbed;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ThreadLocalRandom;

/** The only address that the testbed listens on or connects to. */
final class Loopback {

	static final String HOST = "127.0.0.1";

	private Loopback() {
	}

	// A literal has one address, and getLoopbackAddress() may be the IPv6 one.
	@SuppressWarnings("AddressSelection")
	static InetSocketAddress address(int port) {
		return new InetSocketAddress(HOST, port);
	}

	static int freePort() {
		for (int attempt = 0; attempt < 100; attempt++) {
			// Below the ephemeral range, so no client socket takes it during a restart.
			int port = ThreadLocalRandom.current().nextInt(15_000, 32_000);
			try (ServerSocket socket = new ServerSocket()) {
				socket.bind(address(port));
				return port;
			}
			catch (IOException ex) {
				// In use, so try another.
			}
		}
		throw new IllegalStateException("Found no free port on " + HOST);
	}

	static boolean isListening(int port) {
		try (Socket socket = new Socket()) {
			socket.connect(address(port), 1000);
			return true;
		}
		catch (IOException ex) {
			return false;
		}
	}

}
