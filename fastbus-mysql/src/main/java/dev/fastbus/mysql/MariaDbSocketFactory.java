package dev.fastbus.mysql;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;

import dev.fastbus.jdbc.SocketCapture;
import org.mariadb.jdbc.Configuration;
import org.mariadb.jdbc.util.ConfigurableSocketFactory;

/**
 * Makes the sockets of MariaDB's driver those of a {@link SocketCapture}. Public because
 * the driver creates it by name.
 */
public final class MariaDbSocketFactory extends ConfigurableSocketFactory {

	private String token = "";

	@Override
	public void setConfiguration(Configuration configuration, String host) {
		this.token = configuration.nonMappedOptions().getProperty(SocketCapture.TOKEN, "");
	}

	@Override
	public Socket createSocket() throws IOException {
		return SocketCapture.newSocket(this.token);
	}

	@Override
	public Socket createSocket(String host, int port) throws IOException {
		throw onlyUnconnected();
	}

	@Override
	public Socket createSocket(InetAddress host, int port) throws IOException {
		throw onlyUnconnected();
	}

	@Override
	public Socket createSocket(String host, int port, InetAddress localHost, int localPort) throws IOException {
		throw onlyUnconnected();
	}

	@Override
	public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) throws IOException {
		throw onlyUnconnected();
	}

	private static IOException onlyUnconnected() {
		return new IOException("This factory makes only sockets that the driver connects itself");
	}

}
