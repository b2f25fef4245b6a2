package dev.fastbus.postgres;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.util.Map;
import java.util.Properties;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

import javax.net.SocketFactory;

import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/**
 * Hands fastbus the plain socket under a connection. Closing that is the only thing that
 * ends a write to a silent peer: timeouts bound reads alone, and over TLS
 * {@code Connection.abort} waits for the write. Public because the driver creates it by
 * name.
 */
public final class CapturingSocketFactory extends SocketFactory {

	private static final String TOKEN = "fastbusSocketCapture";

	// The driver passes a factory nothing but strings.
	private static final Map<String, Capture> CAPTURES = new ConcurrentHashMap<>();

	private final String token;

	public CapturingSocketFactory(Properties properties) {
		this.token = properties.getProperty(TOKEN, "");
	}

	@Override
	public Socket createSocket() throws IOException {
		Capture capture = CAPTURES.get(this.token);
		return (capture != null) ? capture.newSocket() : new Socket();
	}

	@Override
	public Socket createSocket(String host, int port) throws IOException {
		return createSocket(InetAddress.getByName(host), port);
	}

	@Override
	public Socket createSocket(InetAddress host, int port) throws IOException {
		return createSocket(host, port, null, 0);
	}

	@Override
	public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
		return createSocket(InetAddress.getByName(host), port, localHost, localPort);
	}

	@Override
	public Socket createSocket(InetAddress host, int port, @Nullable InetAddress localHost, int localPort)
			throws IOException {
		Socket socket = createSocket();
		socket.bind(new InetSocketAddress(localHost, localPort));
		socket.connect(new InetSocketAddress(host, port));
		return socket;
	}

	/** The sockets of one attempt to connect, of which the last is the connection's. */
	static final class Capture {

		private final String token = UUID.randomUUID().toString();

		private @Nullable TappedSocket socket;

		private boolean cancelled;

		/** Starts capturing, and returns the driver properties that make it happen. */
		Properties begin() {
			Properties properties = new Properties();
			if (isVisibleToDriver()) {
				CAPTURES.put(this.token, this);
				PGProperty.SOCKET_FACTORY.set(properties, CapturingSocketFactory.class.getName());
				properties.setProperty(TOKEN, this.token);
			}
			return properties;
		}

		void end() {
			CAPTURES.remove(this.token);
		}

		synchronized @Nullable TappedSocket socket() {
			return this.socket;
		}

		synchronized void cancel() {
			this.cancelled = true;
			if (this.socket != null) {
				this.socket.cut();
			}
		}

		private synchronized Socket newSocket() throws SocketException {
			if (this.cancelled) {
				throw new SocketException("The attempt to connect was given up");
			}
			this.socket = new TappedSocket();
			return this.socket;
		}

		// It isn't when a servlet container provides the driver.
		private static boolean isVisibleToDriver() {
			try {
				return Class.forName(CapturingSocketFactory.class.getName(), false,
						Driver.class.getClassLoader()) == CapturingSocketFactory.class;
			}
			catch (ClassNotFoundException ex) {
				return false;
			}
		}

	}

}
