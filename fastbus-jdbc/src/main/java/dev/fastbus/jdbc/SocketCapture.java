package dev.fastbus.jdbc;

import java.net.Socket;
import java.net.SocketException;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;

import org.jspecify.annotations.Nullable;

/**
 * The plain sockets of one attempt to connect, of which the last is the connection's.
 * Closing that is the only thing that ends a write to a silent peer: timeouts bound reads
 * alone, and over TLS {@code Connection.abort} waits for the write.
 */
public final class SocketCapture {

	/** The driver property that tells a socket factory its capture. */
	public static final String TOKEN = "fastbusSocketCapture";

	// A driver passes a factory nothing but strings.
	private static final Map<String, SocketCapture> CAPTURES = new ConcurrentHashMap<>();

	private final String token = UUID.randomUUID().toString();

	private @Nullable TappedSocket socket;

	private boolean cancelled;

	SocketCapture() {
	}

	/** Makes a socket for a factory, which is captured unless the attempt is over. */
	public static Socket newSocket(String token) throws SocketException {
		SocketCapture capture = CAPTURES.get(token);
		return (capture != null) ? capture.add() : new Socket();
	}

	/**
	 * Tells whether a driver can load a factory, which one that a servlet container
	 * provides cannot.
	 */
	public static boolean isVisible(Class<?> factory, Class<?> driver) {
		try {
			return Class.forName(factory.getName(), false, driver.getClassLoader()) == factory;
		}
		catch (ClassNotFoundException ex) {
			return false;
		}
	}

	/** Starts capturing, and returns the token. */
	String begin() {
		CAPTURES.put(this.token, this);
		return this.token;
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

	private synchronized Socket add() throws SocketException {
		if (this.cancelled) {
			throw new SocketException("The attempt to connect was given up");
		}
		this.socket = new TappedSocket();
		return this.socket;
	}

}
