package example;

import java.nio.file.Path;
import java.sql.SQLException;

import javax.sql.DataSource;

import dev.fastbus.Broadcaster;
import dev.fastbus.DeliveryMode;
import dev.fastbus.autoconfigure.FastbusAutoConfiguration;
import dev.fastbus.test.TestBus;
import org.h2.tools.Server;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.context.assertj.AssertableApplicationContext;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.jdbc.datasource.DelegatingDataSource;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

import static org.assertj.core.api.Assertions.assertThat;

@ExtendWith(OutputCaptureExtension.class)
class StoreChoiceTests {

	private static final String WARNING = "fastbus.store is not set and the database is an embedded one";

	private static final String POSTGRES = "jdbc:postgresql://" + DownServer.address() + "/shop";

	private final ApplicationContextRunner application = new ApplicationContextRunner()
		.withConfiguration(AutoConfigurations.of(DataSourceAutoConfiguration.class, FastbusAutoConfiguration.class));

	@ParameterizedTest
	@ValueSource(strings = { "spring.datasource.url=jdbc:h2:mem:choice", "spring.datasource.url=jdbc:h2:./target/shop",
			"fastbus.datasource.url=jdbc:h2:mem:bus", "fastbus.datasource.username=bus", "fastbus.store=" })
	void embeddedDatabaseGivesMemoryAndAWarning(String property, CapturedOutput output) {
		this.application.withPropertyValues(property).run(StoreChoiceTests::isOnMemory);

		assertThat(output).contains(WARNING);
	}

	@Test
	void dataSourceThatShowsNoUrlIsAsked() {
		this.application.withBean(DataSource.class, () -> opaque("jdbc:h2:mem:")).run(StoreChoiceTests::isOnMemory);
		this.application.withBean(DataSource.class, () -> opaque(POSTGRES))
			.withPropertyValues("fastbus.startup.mode=background")
			.run(StoreChoiceTests::isNotOnMemory);
	}

	@Test
	void severalDataSourcesMustAllBeEmbedded() {
		ApplicationContextRunner one = this.application.withBean("one", DataSource.class, () -> opaque("jdbc:h2:mem:"));

		one.withBean("two", DataSource.class, () -> opaque("jdbc:h2:mem:")).run(StoreChoiceTests::isOnMemory);
		one.withBean("two", DataSource.class, () -> opaque(POSTGRES))
			.run((context) -> assertThat(context).getFailure().hasMessageContaining("several and no primary one"));
	}

	@Test
	void serverOfAnEmbeddedProductStopsStartUp() throws SQLException {
		Server server = Server.createTcpServer("-tcpPort", "0", "-ifNotExists").start();
		try {
			this.application
				.withPropertyValues("spring.datasource.url=jdbc:h2:tcp://127.0.0.1:" + server.getPort() + "/mem:far")
				.run(StoreChoiceTests::asksForPostgres);
		}
		finally {
			server.stop();
		}
	}

	@ParameterizedTest
	@ValueSource(strings = { "mysql", "mariadb:sequential", "p6spy:mysql", "mysql+srv" })
	void mySqlWithoutItsModuleStopsStartUp(String driver) {
		this.application
			.withPropertyValues("fastbus.datasource.url=jdbc:" + driver + "://" + DownServer.address() + "/shop")
			.run((context) -> assertThat(context).getFailure().hasMessageContaining("dev.fastbus:fastbus-mysql"));
	}

	@Test
	void namedStoreIsNeverReplaced() {
		this.application.withPropertyValues("fastbus.store=postgres").run(StoreChoiceTests::asksForPostgres);
	}

	@ParameterizedTest
	@ValueSource(strings = { "spring.datasource.url", "fastbus.datasource.url" })
	void postgresThatIsDownStaysTheStore(String property, CapturedOutput output) {
		this.application.withPropertyValues(property + "=" + POSTGRES, "fastbus.startup.mode=background")
			.run(StoreChoiceTests::isNotOnMemory);

		assertThat(output).doesNotContain(WARNING);
	}

	@Test
	void eachBusFollowsItsOwnDatabase() {
		this.application
			.withPropertyValues("fastbus.buses.audit.mode=sync", "fastbus.buses.far.datasource.url=" + POSTGRES,
					"fastbus.buses.far.startup.mode=background")
			.run((context) -> assertThat(context.getBeansOfType(TestBus.class)).containsOnlyKeys("fastbusTestBus",
					"fastbus.audit.testBus"));
	}

	@Test
	void contextsShareASpoolDirectoryAtOnceAndInTurn(@TempDir Path spool) {
		ApplicationContextRunner spooling = this.application.withPropertyValues("fastbus.spool.directory=" + spool,
				"fastbus.mode=" + DeliveryMode.STORE_AND_FORWARD);

		spooling.run((first) -> {
			spooling.run(StoreChoiceTests::isOnMemory);
			isOnMemory(first);
		});
		spooling.run(StoreChoiceTests::isOnMemory);
	}

	private static DataSource opaque(String url) {
		return new DelegatingDataSource(new DriverManagerDataSource(url));
	}

	private static void isOnMemory(AssertableApplicationContext context) {
		context.getBean(Broadcaster.class).broadcast("a", "1");
		assertThat(context.getBean(TestBus.class).sent("a")).hasSize(1);
	}

	private static void isNotOnMemory(AssertableApplicationContext context) {
		assertThat(context).hasNotFailed();
		assertThat(context.getBeansOfType(TestBus.class)).isEmpty();
	}

	private static void asksForPostgres(AssertableApplicationContext context) {
		assertThat(context).getFailure().hasMessageContaining("fastbus needs PostgreSQL");
	}

}
