package dev.fastbus.postgres;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.Properties;

import javax.net.SocketFactory;

import dev.fastbus.jdbc.SocketCapture;
import org.jspecify.annotations.Nullable;
import org.postgresql.Driver;
import org.postgresql.PGProperty;

/**
 * Makes the driver's sockets those of a {@link SocketCapture}. Public because the driver
 * creates it by name.
 */
public final class CapturingSocketFactory extends SocketFactory {

	private final String token;

	public CapturingSocketFactory(Properties properties) {
		this.token = properties.getProperty(SocketCapture.TOKEN, "");
	}

	@Override
	public Socket createSocket() throws IOException {
		return SocketCapture.newSocket(this.token);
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

	/** Returns the driver properties that have the driver use this class. */
	static Properties properties(String token) {
		Properties properties = new Properties();
		if (SocketCapture.isVisible(CapturingSocketFactory.class, Driver.class)) {
			PGProperty.SOCKET_FACTORY.set(properties, CapturingSocketFactory.class.getName());
			properties.setProperty(SocketCapture.TOKEN, token);
		}
		return properties;
	}

}
