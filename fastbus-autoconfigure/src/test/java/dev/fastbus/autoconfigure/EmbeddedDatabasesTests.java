package dev.fastbus.autoconfigure;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

import static org.assertj.core.api.Assertions.assertThat;

class EmbeddedDatabasesTests {

	@ParameterizedTest
	@ValueSource(strings = { "jdbc:h2:mem:shop;MODE=PostgreSQL", "jdbc:h2:~/shop", "jdbc:h2:file:./a;AUTO_SERVER=FALSE",
			"jdbc:p6spy:h2:mem:shop", "jdbc:hsqldb:mem:shop", "jdbc:hsqldb:file:shop", "jdbc:derby:memory:shop",
			"jdbc:derby:shop;create=true" })
	void databaseInThisProcessIsEmbedded(String url) {
		assertThat(EmbeddedDatabases.isEmbedded(url)).isTrue();
	}

	@ParameterizedTest
	@ValueSource(strings = { "jdbc:h2:tcp://db/mem:shop", "jdbc:h2:ssl://db/shop", "jdbc:h2:./shop;AUTO_SERVER=TRUE",
			"jdbc:p6spy:h2:tcp://db/shop", "jdbc:hsqldb:hsql://db/shop", "jdbc:hsqldb:https://db/shop",
			"jdbc:derby://db:1527/memory:shop", "jdbc:postgresql://h2:5432/derby",
			"jdbc:mysql://db/shop?a=jdbc:h2:mem:", "" })
	void anyOtherIsNot(String url) {
		assertThat(EmbeddedDatabases.isEmbedded(url)).isFalse();
	}

}
