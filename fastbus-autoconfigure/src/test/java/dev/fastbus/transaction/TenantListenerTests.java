package dev.fastbus.transaction;

import java.util.Map;

import javax.sql.DataSource;

import dev.fastbus.BroadcastListener;
import dev.fastbus.DurableListeners;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import jakarta.persistence.EntityManagerFactory;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.SharedEntityManagerCreator;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;

/**
 * Durable listeners that choose a tenant before they write.
 */
class TenantListenerTests extends TransactionTestCase {

	private final ThreadLocal<String> tenant = ThreadLocal.withInitial(() -> "default");

	private TestDatabase acme;

	@BeforeAll
	void createTenant() {
		this.acme = PostgresServer.shared().createDatabase();
		this.acme.execute("CREATE TABLE note (text text)");
	}

	@AfterEach
	void stopInstance() {
		stop();
		this.acme.execute("DELETE FROM note");
	}

	@AfterAll
	void dropTenant() {
		this.acme.close();
	}

	@Test
	void rowGoesToTheTenantsDatabase() {
		assertRouted(routing(true));
	}

	@Test
	void rowGoesThereBehindALazyProxy() {
		assertRouted(new LazyConnectionDataSourceProxy(routing(true)));
	}

	@Test
	void rowGoesThereWithNoDefaultTenant() {
		assertRouted(routing(false));
	}

	@Test
	void rowGoesThereThroughJpa() {
		try (EntityManagerFactory factory = jpa(routing(true), Map.of())) {
			listen(new JpaTransactionManager(factory),
					() -> SharedEntityManagerCreator.createSharedEntityManager(factory)
						.createNativeQuery("INSERT INTO note VALUES ('row')")
						.executeUpdate());
		}
		assertThat(this.acme.queryStrings("SELECT text FROM note")).containsExactly("row");
	}

	@Test
	void hibernateOpensItsSessionForTheTenant() {
		CurrentTenantIdentifierResolver<String> resolver = new CurrentTenantIdentifierResolver<>() {

			@Override
			public String resolveCurrentTenantIdentifier() {
				return TenantListenerTests.this.tenant.get();
			}

			@Override
			public boolean validateExistingCurrentSessions() {
				return false;
			}

		};
		try (EntityManagerFactory factory = jpa(this.database.dataSource(),
				Map.of("hibernate.tenant_identifier_resolver", resolver))) {
			listen(new JpaTransactionManager(factory), () -> {
				var session = SharedEntityManagerCreator.createSharedEntityManager(factory)
					.unwrap(org.hibernate.Session.class);
				this.acme.execute("INSERT INTO note VALUES ('" + session.getTenantIdentifierValue() + "')");
			});
		}
		assertThat(this.acme.queryStrings("SELECT text FROM note")).containsExactly("acme");
	}

	private void assertRouted(DataSource dataSource) {
		listen(new DataSourceTransactionManager(dataSource),
				() -> new JdbcTemplate(dataSource).update("INSERT INTO note VALUES ('row')"));
		assertThat(this.acme.queryStrings("SELECT text FROM note")).containsExactly("row");
		assertThat(rows("note")).isZero();
	}

	private void listen(PlatformTransactionManager manager, Runnable write) {
		this.app = TestInstance.on(this.database)
			.withBean("transactionManager", PlatformTransactionManager.class, manager)
			.withBean("listener", Listener.class, new Listener(manager, write))
			.start();
		DurableListeners listeners = this.app.bean(DurableListeners.class);
		try {
			this.app.broadcaster().broadcast("tenants", "acme").await(TestInstance.TIMEOUT);
			eventually(() -> assertThat(listeners.find("tenants").orElseThrow().lag()).isZero());
		}
		finally {
			listeners.delete("tenants");
		}
	}

	private DataSource routing(boolean withDefault) {
		AbstractRoutingDataSource routing = new AbstractRoutingDataSource() {

			@Override
			protected Object determineCurrentLookupKey() {
				return TenantListenerTests.this.tenant.get();
			}

		};
		routing.setTargetDataSources(Map.of("acme", this.acme.dataSource()));
		if (withDefault) {
			routing.setDefaultTargetDataSource(this.database.dataSource());
		}
		routing.afterPropertiesSet();
		return routing;
	}

	private static EntityManagerFactory jpa(DataSource dataSource, Map<String, Object> properties) {
		LocalContainerEntityManagerFactoryBean factory = new LocalContainerEntityManagerFactoryBean();
		factory.setDataSource(dataSource);
		factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
		factory.setManagedTypes(PersistenceManagedTypes.of(JpaTransactionTests.Note.class.getName()));
		factory.setJpaPropertyMap(properties);
		factory.afterPropertiesSet();
		return factory.getObject();
	}

	class Listener {

		private final TransactionTemplate transaction;

		private final Runnable write;

		Listener(PlatformTransactionManager manager, Runnable write) {
			this.transaction = new TransactionTemplate(manager);
			this.write = write;
		}

		@BroadcastListener(value = "tenants", durable = "tenants")
		void on(String name) {
			TenantListenerTests.this.tenant.set(name);
			try {
				this.transaction.executeWithoutResult((status) -> this.write.run());
			}
			finally {
				TenantListenerTests.this.tenant.remove();
			}
		}

	}

}
