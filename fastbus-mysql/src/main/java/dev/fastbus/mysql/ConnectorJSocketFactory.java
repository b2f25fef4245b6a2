package dev.fastbus.mysql;

import java.io.UncheckedIOException;
import java.net.Socket;
import java.net.SocketException;

import com.mysql.cj.conf.PropertySet;
import com.mysql.cj.protocol.StandardSocketFactory;
import dev.fastbus.jdbc.SocketCapture;

/**
 * Makes the sockets of MySQL's driver those of a {@link SocketCapture}. Public because
 * the driver creates it by name.
 */
public final class ConnectorJSocketFactory extends StandardSocketFactory {

	@Override
	protected Socket createSocket(PropertySet properties) {
		try {
			return SocketCapture.newSocket(properties.getStringProperty(SocketCapture.TOKEN).getValue());
		}
		catch (SocketException ex) {
			throw new UncheckedIOException(ex);
		}
	}

}
