package dev.fastbus.jetstream;

import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.security.SecureRandom;
import java.util.function.Consumer;

import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLContextSpi;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLServerSocketFactory;
import javax.net.ssl.SSLSessionContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;

/**
 * Makes a context's sockets check the server's name. The NATS client doesn't, and would
 * accept any certificate of a trusted issuer.
 */
final class VerifyingTls extends SSLContextSpi {

	private final SSLContext context;

	private final Consumer<SSLParameters> customizer;

	private VerifyingTls(SSLContext context, Consumer<SSLParameters> customizer) {
		this.context = context;
		this.customizer = customizer;
	}

	static SSLContext of(SSLContext context, Consumer<SSLParameters> customizer) {
		return new SSLContext(new VerifyingTls(context, customizer), context.getProvider(), context.getProtocol()) {
		};
	}

	@Override
	protected SSLSocketFactory engineGetSocketFactory() {
		return new Sockets(this.context.getSocketFactory(), this.customizer);
	}

	@Override
	protected void engineInit(KeyManager[] keys, TrustManager[] trust, SecureRandom random) {
		throw unused();
	}

	@Override
	protected SSLServerSocketFactory engineGetServerSocketFactory() {
		throw unused();
	}

	@Override
	protected SSLEngine engineCreateSSLEngine() {
		throw unused();
	}

	@Override
	protected SSLEngine engineCreateSSLEngine(String host, int port) {
		throw unused();
	}

	@Override
	protected SSLSessionContext engineGetServerSessionContext() {
		throw unused();
	}

	@Override
	protected SSLSessionContext engineGetClientSessionContext() {
		return this.context.getClientSessionContext();
	}

	private static UnsupportedOperationException unused() {
		return new UnsupportedOperationException("This context only upgrades a client's socket");
	}

	private static final class Sockets extends SSLSocketFactory {

		private final SSLSocketFactory factory;

		private final Consumer<SSLParameters> customizer;

		Sockets(SSLSocketFactory factory, Consumer<SSLParameters> customizer) {
			this.factory = factory;
			this.customizer = customizer;
		}

		@Override
		public Socket createSocket(Socket plain, String host, int port, boolean autoClose) throws IOException {
			SSLSocket socket = (SSLSocket) this.factory.createSocket(plain, host, port, autoClose);
			SSLParameters parameters = socket.getSSLParameters();
			parameters.setEndpointIdentificationAlgorithm("HTTPS");
			this.customizer.accept(parameters);
			socket.setSSLParameters(parameters);
			return socket;
		}

		@Override
		public String[] getDefaultCipherSuites() {
			return this.factory.getDefaultCipherSuites();
		}

		@Override
		public String[] getSupportedCipherSuites() {
			return this.factory.getSupportedCipherSuites();
		}

		@Override
		public Socket createSocket(String host, int port) {
			throw unused();
		}

		@Override
		public Socket createSocket(String host, int port, InetAddress localHost, int localPort) {
			throw unused();
		}

		@Override
		public Socket createSocket(InetAddress host, int port) {
			throw unused();
		}

		@Override
		public Socket createSocket(InetAddress host, int port, InetAddress localHost, int localPort) {
			throw unused();
		}

	}

}
