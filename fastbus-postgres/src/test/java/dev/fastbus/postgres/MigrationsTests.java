package dev.fastbus.postgres;

import java.io.File;

import org.flywaydb.core.api.MigrationVersion;
import org.junit.jupiter.api.Test;

import static org.assertj.core.api.Assertions.assertThat;

class MigrationsTests {

	@Test
	void knownVersionsAreThoseOfTheScripts() {
		assertThat(new File("src/main/resources/" + Migrations.LOCATION).list())
			.extracting((name) -> MigrationVersion.fromVersion(name.substring(1, name.indexOf("__"))))
			.containsExactlyInAnyOrderElementsOf(Migrations.VERSIONS);
	}

}
