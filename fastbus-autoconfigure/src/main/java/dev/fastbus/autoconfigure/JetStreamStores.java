package dev.fastbus.autoconfigure;

import java.io.IOException;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;

import javax.net.ssl.SSLParameters;

import dev.fastbus.InvalidSettingException;
import dev.fastbus.autoconfigure.FastbusProperties.JetStream;
import dev.fastbus.jetstream.JetStreamStore;
import dev.fastbus.store.Store;
import io.nats.client.AuthHandler;
import io.nats.client.Nats;

import org.springframework.boot.io.ApplicationResourceLoader;
import org.springframework.boot.ssl.NoSuchSslBundleException;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.ssl.SslBundles;
import org.springframework.boot.ssl.SslOptions;
import org.springframework.context.ApplicationContext;

/**
 * Maps properties to {@link JetStreamStore}. No other class of the wiring needs that
 * module.
 *
 * @param context the application's context
 */
record JetStreamStores(ApplicationContext context) {

	Store create(FastbusProperties properties) {
		JetStream settings = properties.jetstream();
		JetStreamStore.Builder store = JetStreamStore.at(settings.servers())
			.stream(properties.schema().name())
			.schemaMode(properties.schema().mode())
			.startupMode(properties.startup().mode())
			.startupTimeout(properties.startup().timeout());
		logIn(store, settings);
		secure(store, settings.ssl());
		return store.build();
	}

	private void logIn(JetStreamStore.Builder store, JetStream settings) {
		String username = settings.username();
		String password = settings.password();
		String token = settings.token();
		String credentials = settings.credentials();
		if (Stream.of(username, token, credentials).filter(Objects::nonNull).count() > 1) {
			throw new InvalidSettingException("jetstream." + ((token != null) ? "token" : "credentials"), "(hidden)",
					"Set only one of fastbus.jetstream.username, .token and .credentials.");
		}
		if ((username == null) != (password == null)) {
			throw new InvalidSettingException("jetstream." + ((username == null) ? "username" : "password"), null,
					"fastbus.jetstream.username and .password need each other.");
		}
		if (username != null) {
			store.options((options) -> options.userInfo(username, password));
		}
		if (token != null) {
			store.options((options) -> options.token(token.toCharArray()));
		}
		if (credentials != null) {
			// Read for each connection too, since such files are rotated.
			read(credentials);
			store.options((options) -> options.authHandler(read(credentials)));
		}
	}

	private AuthHandler read(String location) {
		try {
			AuthHandler handler = Nats.staticCredentials(
					ApplicationResourceLoader.get(this.context, true).getResource(location).getContentAsByteArray());
			handler.getID();
			return handler;
		}
		catch (IOException | RuntimeException ex) {
			// The value may be the secret itself, where its location was meant.
			throw new InvalidSettingException("jetstream.credentials", "(hidden)",
					"It must be the location of a readable NATS credentials file, such as file:/run/secrets/shop.creds ("
							+ ex.getClass().getSimpleName() + ").");
		}
	}

	private void secure(JetStreamStore.Builder store, JetStream.Ssl ssl) {
		String name = ssl.bundle();
		if (!Objects.requireNonNullElse(ssl.enabled(), name != null)) {
			return;
		}
		// Looked up for each connection, so that a reloaded bundle takes effect.
		Supplier<SslBundle> bundle = (name != null) ? () -> bundle(name) : SslBundle::systemDefault;
		if (name != null) {
			bundle(name);
		}
		store.options((options) -> options.sslContext(bundle.get().createSslContext()))
			.tlsParameters((parameters) -> restrict(parameters, bundle.get().getOptions()));
	}

	private SslBundle bundle(String name) {
		try {
			SslBundles bundles = this.context.getBeanProvider(SslBundles.class).getIfAvailable();
			if (bundles != null) {
				return bundles.getBundle(name);
			}
		}
		catch (NoSuchSslBundleException ignored) {
			// Reported with its property.
		}
		throw new InvalidSettingException("jetstream.ssl.bundle", name,
				"spring.ssl.bundle has no bundle of that name.");
	}

	private static void restrict(SSLParameters parameters, SslOptions options) {
		Optional.ofNullable(options.getCiphers()).ifPresent(parameters::setCipherSuites);
		Optional.ofNullable(options.getEnabledProtocols()).ifPresent(parameters::setProtocols);
	}

}
