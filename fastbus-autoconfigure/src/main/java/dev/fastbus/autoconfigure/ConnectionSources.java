package dev.fastbus.autoconfigure;

import java.util.Collection;
import java.util.List;
import java.util.Properties;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

import javax.sql.DataSource;

import com.zaxxer.hikari.HikariConfigMXBean;
import com.zaxxer.hikari.HikariCredentialsProvider;
import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.util.Credentials;
import dev.fastbus.autoconfigure.FastbusProperties.Datasource;
import dev.fastbus.jdbc.ConnectionSource;
import dev.fastbus.jdbc.ConnectionSource.Pool;
import dev.fastbus.store.DatabaseSetupException;
import org.jspecify.annotations.Nullable;

import org.springframework.beans.BeanWrapper;
import org.springframework.beans.BeanWrapperImpl;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.jdbc.DataSourceUnwrapper;
import org.springframework.boot.jdbc.autoconfigure.JdbcConnectionDetails;
import org.springframework.util.ClassUtils;

/**
 * Chooses where fastbus's connections come from. Where it can, it copies a pool's
 * settings instead of borrowing from it, so that neither can starve the other.
 */
final class ConnectionSources {

	private static final boolean HIKARI_PRESENT = ClassUtils.isPresent("com.zaxxer.hikari.HikariDataSource",
			ConnectionSources.class.getClassLoader());

	private ConnectionSources() {
	}

	static ConnectionSource choose(@Nullable DataSource dedicated, Datasource own, SourceFactory factory,
			ConfigurableListableBeanFactory beans) {
		if (dedicated != null) {
			if (own.isSet()) {
				throw new DatabaseSetupException(
						"There is a @FastbusDataSource bean, and fastbus.datasource is set as well.",
						"Remove one of them.", null);
			}
			Target pool = poolSettings(dedicated);
			return (pool != null) ? pool.toSource(factory) : factory.borrowing().apply(dedicated);
		}
		String url = own.url();
		if (url != null && own.username() != null) {
			return new Target(() -> url, Properties::new, Pool.NONE).with(own).toSource(factory);
		}
		DataSource dataSource = beans.getBeanProvider(DataSource.class).getIfUnique();
		Target application = applicationSettings(dataSource, beans);
		if (application != null) {
			return application.with(own).toSource(factory);
		}
		if (url != null) {
			return new Target(() -> url, Properties::new, Pool.NONE).with(own).toSource(factory);
		}
		if (dataSource == null) {
			throw new DatabaseSetupException(
					"fastbus needs a database, but the application has no data source, "
							+ "or several and no primary one.",
					"Set spring.datasource.url or fastbus.datasource.url, mark a DataSource bean with "
							+ "@FastbusDataSource, or set fastbus.enabled=false.",
					null);
		}
		if (own.isSet()) {
			throw new DatabaseSetupException("fastbus.datasource has settings but no URL, and none can be read from "
					+ dataSource.getClass().getName() + ".", "Set fastbus.datasource.url.", null);
		}
		return factory.borrowing().apply(dataSource);
	}

	private static @Nullable Target applicationSettings(@Nullable DataSource dataSource,
			ConfigurableListableBeanFactory beans) {
		Target pool = (dataSource != null) ? poolSettings(dataSource) : null;
		if (pool != null) {
			return pool;
		}
		JdbcConnectionDetails details = beans.getBeanProvider(JdbcConnectionDetails.class).getIfUnique();
		if (details == null || (dataSource != null && !isMadeFromDetails(beans))) {
			return null;
		}
		return new Target(details::getJdbcUrl,
				() -> withCredentials(new Properties(), details.getUsername(), details.getPassword()),
				(dataSource != null) ? otherPool(dataSource) : Pool.NONE);
	}

	// The properties of Commons DBCP and of Tomcat's pool, neither of which need be
	// there.
	private static Pool otherPool(DataSource dataSource) {
		BeanWrapper pool = new BeanWrapperImpl(dataSource);
		return new Pool(texts(pool, "driverClassName").findFirst().orElse(null),
				Stream.concat(texts(pool, "connectionInitSqls"), texts(pool, "initSQL")).toList());
	}

	static Stream<String> texts(BeanWrapper bean, String property) {
		Object value = bean.isReadableProperty(property) ? bean.getPropertyValue(property) : null;
		return ((value instanceof Collection<?> values) ? values.stream() : Stream.ofNullable(value))
			.map(String::valueOf);
	}

	// A test that replaces the data source leaves the real database's details behind.
	private static boolean isMadeFromDetails(ConfigurableListableBeanFactory beans) {
		String dataSource = beans.resolveNamedBean(DataSource.class).getBeanName();
		String details = beans.resolveNamedBean(JdbcConnectionDetails.class).getBeanName();
		return List.of(beans.getDependenciesForBean(dataSource)).contains(details);
	}

	/** Returns the URL in the settings that would be copied from the application. */
	static @Nullable String applicationUrl(@Nullable DataSource dataSource, ConfigurableListableBeanFactory beans) {
		Target application = applicationSettings(dataSource, beans);
		return (application != null) ? application.url().get() : null;
	}

	/** Returns the URL of a Hikari pool, which may be behind wrappers. */
	static @Nullable String poolUrl(DataSource dataSource) {
		Target pool = poolSettings(dataSource);
		return (pool != null) ? pool.url().get() : null;
	}

	private static @Nullable Target poolSettings(DataSource dataSource) {
		return HIKARI_PRESENT ? Hikari.settings(dataSource) : null;
	}

	private static Properties withCredentials(Properties properties, @Nullable String username,
			@Nullable String password) {
		if (username != null) {
			properties.setProperty("user", username);
		}
		if (password != null) {
			properties.setProperty("password", password);
		}
		return properties;
	}

	/**
	 * Makes one store's sources.
	 *
	 * @param driver makes one that opens its own connections
	 * @param borrowing makes one that takes them from a data source
	 */
	record SourceFactory(DriverSources driver, Function<DataSource, ConnectionSource> borrowing) {
	}

	interface DriverSources {

		ConnectionSource source(Supplier<String> url, Supplier<Properties> properties, Pool pool);

	}

	private record Target(Supplier<String> url, Supplier<Properties> properties, Pool pool) {

		Target with(Datasource own) {
			String ownUrl = own.url();
			return new Target((ownUrl != null) ? () -> ownUrl : this.url, () -> {
				Properties merged = this.properties.get();
				if (own.username() != null) {
					merged.remove("password");
				}
				merged.putAll(own.properties());
				return withCredentials(merged, own.username(), own.password());
			}, (own.username() != null) ? new Pool(this.pool.driverClassName(), List.of()) : this.pool);
		}

		ConnectionSource toSource(SourceFactory factory) {
			return factory.driver().source(this.url, this.properties, this.pool);
		}

	}

	// A class of its own, because an application may exclude Hikari.
	private static final class Hikari {

		static @Nullable Target settings(DataSource dataSource) {
			HikariDataSource pool = DataSourceUnwrapper.unwrap(dataSource, HikariConfigMXBean.class,
					HikariDataSource.class);
			if (pool == null || pool.getJdbcUrl() == null || pool.getDataSource() != null
					|| pool.getDataSourceClassName() != null) {
				return null;
			}
			return new Target(pool::getJdbcUrl, () -> {
				Properties properties = new Properties();
				properties.putAll(pool.getDataSourceProperties());
				Credentials credentials = credentials(pool);
				return withCredentials(properties, credentials.getUsername(), credentials.getPassword());
			}, new Pool(pool.getDriverClassName(), Stream.ofNullable(pool.getConnectionInitSql()).toList()));
		}

		// Each of these is a way in which applications give Hikari a password that
		// changes.
		private static Credentials credentials(HikariDataSource pool) {
			if (Boolean.getBoolean("com.zaxxer.hikari.legacy.supportUserPassDataSourceOverride")) {
				return Credentials.of(pool.getUsername(), pool.getPassword());
			}
			HikariCredentialsProvider provider = pool.getCredentialsProvider();
			return (provider != null) ? provider.getCredentials() : pool.getCredentials();
		}

	}

}
