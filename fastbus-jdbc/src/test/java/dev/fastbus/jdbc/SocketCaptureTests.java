package dev.fastbus.jdbc;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.util.Random;
import java.util.concurrent.atomic.AtomicBoolean;

import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class SocketCaptureTests {

	private static final int TIMEOUT_MILLIS = 5000;

	@Test
	void attemptCancelledAsItBeginsToConnectLeavesNoConnection() throws Exception {
		Random random = new Random(1);
		for (int i = 0; i < 300; i++) {
			SocketCapture capture = new SocketCapture();
			try (ServerSocket server = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
					Socket socket = SocketCapture.newSocket(capture.begin())) {
				AtomicBoolean begun = new AtomicBoolean();
				Thread driver = new Thread(() -> {
					begun.set(true);
					connect(socket, server);
				});
				driver.start();
				while (!begun.get()) {
					Thread.onSpinWait();
				}
				for (int spins = random.nextInt(300); spins > 0; spins--) {
					Thread.onSpinWait();
				}
				capture.cancel();
				driver.join();
				assertThat(socket.isClosed()).isTrue();
				if (socket.isConnected()) {
					assertEnds(server);
				}
			}
			finally {
				capture.end();
			}
		}
	}

	private static void connect(Socket socket, ServerSocket server) {
		try {
			socket.connect(server.getLocalSocketAddress(), TIMEOUT_MILLIS);
		}
		catch (IOException ignored) {
			// The cancellation came first.
		}
	}

	private static void assertEnds(ServerSocket server) throws IOException {
		server.setSoTimeout(TIMEOUT_MILLIS);
		try (Socket peer = server.accept()) {
			peer.setSoTimeout(TIMEOUT_MILLIS);
			assertThat(peer.getInputStream().read()).isEqualTo(-1);
		}
		catch (SocketException ignored) {
			// A reset is an end too.
		}
	}

}
