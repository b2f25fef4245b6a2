package dev.fastbus.receive;

import java.util.List;
import java.util.function.Consumer;

import javax.sql.DataSource;

import dev.fastbus.BroadcastListener;
import dev.fastbus.DurableListeners;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import dev.fastbus.testbed.FaultProxy;
import dev.fastbus.testbed.PostgresServer;
import dev.fastbus.testbed.TestDatabase;
import jakarta.persistence.Entity;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.Id;
import jakarta.persistence.PersistenceContext;
import jakarta.persistence.Table;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.DataSourceTransactionManager;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.orm.jpa.LocalContainerEntityManagerFactoryBean;
import org.springframework.orm.jpa.persistenceunit.PersistenceManagedTypes;
import org.springframework.orm.jpa.vendor.HibernateJpaVendorAdapter;
import org.springframework.transaction.PlatformTransactionManager;
import org.springframework.transaction.annotation.Transactional;
import org.springframework.transaction.support.DefaultTransactionStatus;
import org.springframework.transaction.support.TransactionSynchronizationManager;

import static dev.fastbus.receive.Instances.catchUp;
import static dev.fastbus.receive.Instances.send;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;

class DurableTransactionTests {

	@RegisterExtension
	final Instances bus = new Instances();

	private final Inbox calls = new Inbox();

	@BeforeEach
	void createTable() {
		this.bus.database().execute("CREATE TABLE effect (text text)");
	}

	@Test
	void writesOfAFailedAttemptRollBack() {
		TestInstance instance = this.bus.start("fastbus.durable.initial-backoff=1ms");
		Subscription subscription = subscribe(instance, (text) -> assertThat(this.calls.entries()).hasSize(3));

		send(instance, "a", "m");

		catchUp(subscription);
		assertThat(effects()).containsExactly("m");
	}

	@Test
	void lostCommitReplyDoesNotRepeatTheWrites() {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		TestInstance instance = this.bus.start(proxy.port(),
				(builder) -> builder.with("fastbus.durable.initial-backoff=1ms",
						"fastbus.datasource.url=" + this.bus.database().url(),
						"fastbus.datasource.username=" + this.bus.database().username()));
		Subscription subscription = subscribe(instance, (text) -> {
			if (this.calls.entries().size() == 1) {
				proxy.cutAfterCommit("COMMIT");
			}
		});

		send(instance, "a", "1", "2");

		catchUp(subscription);
		assertThat(instance.count("receive.failures")).isOne();
		assertThat(effects()).containsExactly("1", "2");
	}

	@Test
	void slowCallKeepsItsLeaseAndCommitsAtRepeatableRead() {
		TestInstance instance = this.bus.start("fastbus.durable.lease=2s",
				"spring.datasource.hikari.transaction-isolation=TRANSACTION_REPEATABLE_READ");
		this.calls.blockingOn("m");
		Subscription subscription = subscribe(instance, (text) -> {
		});
		send(instance, "a", "m");
		this.calls.expect("m");

		String expiry = "SELECT expires_at FROM fastbus_log.durable_lease";
		List<String> before = this.bus.database().queryStrings(expiry);
		eventually().until(() -> !this.bus.database().queryStrings(expiry).equals(before));
		this.calls.release();

		catchUp(subscription);
		assertThat(this.calls.entries()).containsExactly("m");
		assertThat(effects()).containsExactly("m");
	}

	@Test
	void ownerThatFreezesJustBeforeItsCommitCannotBlockATakeover() {
		FaultProxy proxy = this.bus.closing(FaultProxy.start(this.bus.port()));
		Inbox commits = new Inbox().blockingOn("commit");
		@SuppressWarnings("serial")
		PlatformTransactionManager freezing = new DataSourceTransactionManager(this.bus.database().dataSource()) {

			@Override
			protected void doCommit(DefaultTransactionStatus status) {
				commits.add("commit");
				super.doCommit(status);
			}

		};
		TestInstance first = this.bus.start(proxy.port(), (builder) -> builder.with("fastbus.durable.lease=600ms")
			.withBean("transactionManager", PlatformTransactionManager.class, freezing));
		TestInstance second = this.bus.start("fastbus.durable.lease=600ms");
		first.bean(DurableListeners.class).subscribe("d", "a", StartPosition.now(), new Inbox());
		send(second, "a", "m");
		commits.expect("commit");

		proxy.refuse();
		Subscription successor = subscribe(second, (text) -> {
		});

		catchUp(successor);
		commits.release();
		proxy.restore();
		assertThat(effects()).containsExactly("m");
	}

	@Test
	void busOnAnotherDatabaseSavesThePositionAfterTheCall() {
		TestDatabase separate = this.bus.closing(PostgresServer.shared().createDatabase());
		// The application's database has a log of its own, which must not be taken for
		// the bus's.
		this.bus.start().close();
		TestInstance instance = this.bus.start("fastbus.datasource.url=" + separate.url(),
				"fastbus.datasource.username=" + separate.username());
		Subscription subscription = subscribe(instance, (text) -> this.calls
			.add("in transaction: " + TransactionSynchronizationManager.isActualTransactionActive()));

		send(instance, "a", "m");

		catchUp(subscription);
		assertThat(this.calls.entries()).containsExactly("m", "in transaction: false");
		assertThat(effects()).containsExactly("m");
	}

	@Test
	void transactionalJpaListenerCommitsWithItsPositionAndFailsOnItsFlush() {
		this.bus.database().execute("ALTER TABLE effect ADD CHECK (text <> 'refused')");
		TestInstance instance = this.bus.start((builder) -> builder.withClasses(Jpa.class, JpaArchive.class)
			.with("fastbus.durable.max-attempts=1", "fastbus.durable.on-failure=skip"));

		send(instance, "a", "refused", "kept");

		eventually().until(() -> instance.bean(DurableListeners.class).find("jpa").orElseThrow().lag() == 0);
		assertThat(effects()).containsExactly("kept");
		assertThat(instance.count("durable.skipped")).isOne();
		assertThat(this.bus.database().queryStrings("SELECT xmin FROM effect")).as("the writing transaction")
			.isEqualTo(this.bus.database().queryStrings("SELECT xmin FROM fastbus_log.durable_listener"));
	}

	private Subscription subscribe(TestInstance instance, Consumer<String> afterWrite) {
		return instance.bean(DurableListeners.class).subscribe("d", "a", StartPosition.now(), new Inbox() {

			@Override
			public void onMessage(ReceivedMessage message) {
				instance.bean(JdbcTemplate.class).update("INSERT INTO effect VALUES (?)", message.text());
				DurableTransactionTests.this.calls.onMessage(message);
				afterWrite.accept(message.text());
			}

		});
	}

	private List<String> effects() {
		return this.bus.database().queryStrings("SELECT text FROM effect ORDER BY text");
	}

	static class Jpa {

		@Bean
		LocalContainerEntityManagerFactoryBean entityManagerFactory(DataSource dataSource) {
			LocalContainerEntityManagerFactoryBean factory = new LocalContainerEntityManagerFactoryBean();
			factory.setDataSource(dataSource);
			factory.setJpaVendorAdapter(new HibernateJpaVendorAdapter());
			factory.setManagedTypes(PersistenceManagedTypes.of(Effect.class.getName()));
			return factory;
		}

		@Bean
		JpaTransactionManager transactionManager(EntityManagerFactory factory) {
			return new JpaTransactionManager(factory);
		}

	}

	static class JpaArchive {

		@PersistenceContext
		EntityManager entities;

		@Transactional
		@BroadcastListener(value = "a", durable = "jpa")
		public void keep(String text) {
			Effect effect = new Effect();
			effect.text = text;
			this.entities.persist(effect);
		}

	}

	@Entity
	@Table(name = "effect")
	public static class Effect {

		@Id
		String text;

	}

}
