package dev.fastbus.benchmarks;

import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.util.concurrent.atomic.AtomicLong;

import javax.net.SocketFactory;

/**
 * Counts the bytes that the driver reads. It asks only for unconnected sockets.
 */
public final class CountingSocketFactory extends SocketFactory {

	static final AtomicLong bytesRead = new AtomicLong();

	@Override
	public Socket createSocket() {
		return new Socket() {

			@Override
			public InputStream getInputStream() throws IOException {
				return new FilterInputStream(super.getInputStream()) {

					@Override
					public int read(byte[] buffer, int offset, int length) throws IOException {
						int read = super.read(buffer, offset, length);
						bytesRead.addAndGet(Math.max(0, read));
						return read;
					}

				};
			}

		};
	}

	@Override
	public Socket createSocket(String host, int port) {
		throw new UnsupportedOperationException();
	}

	@Override
	public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
		throw new UnsupportedOperationException();
	}

	@Override
	public Socket createSocket(InetAddress host, int port) {
		throw new UnsupportedOperationException();
	}

	@Override
	public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
		throw new UnsupportedOperationException();
	}

}
