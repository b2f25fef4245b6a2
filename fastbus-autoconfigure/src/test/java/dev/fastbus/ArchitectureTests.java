package dev.fastbus;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import com.tngtech.archunit.lang.ArchRule;
import org.junit.jupiter.api.Test;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

class ArchitectureTests {

	private static final String[] CORE = { "dev.fastbus.store..", "dev.fastbus.support..", "dev.fastbus.retention..",
			"dev.fastbus.broadcast..", "dev.fastbus.receive..", "dev.fastbus.spool..", "dev.fastbus.bulk..",
			"dev.fastbus.staging..", "dev.fastbus.memory..", "dev.fastbus.cluster.." };

	private static final String INTERNAL = "dev.fastbus.*..";

	private static final JavaClasses CLASSES = new ClassFileImporter()
		.withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
		.withImportOption((location) -> !location.contains("/dev/fastbus/testbed/"))
		.importPackages("dev.fastbus");

	// A rule about several packages would go on passing after one of them was renamed.
	@Test
	void everyPackageThatTheRulesNameExists() {
		assertThat(CORE).allMatch((name) -> CLASSES.stream().anyMatch(resideInAPackage(name)));
		assertThat(CLASSES).anyMatch(resideInAPackage("dev.fastbus.autoconfigure.."));
	}

	@Test
	void apiImportsNothingBelowIt() {
		check(noClasses().that()
			.resideInAPackage("dev.fastbus")
			.should()
			.dependOnClassesThat()
			.resideInAPackage(INTERNAL));
	}

	@Test
	void coreImportsNoFramework() {
		check(noClasses().that()
			.resideInAnyPackage(CORE)
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("org.springframework..", "jakarta..", "java.sql..", "javax.sql..", "org.postgresql..",
					"com.zaxxer..", "org.flywaydb..", "io.micrometer..", "tools.jackson..", "com.fasterxml.."));
	}

	@Test
	void coreImportsNoAdapter() {
		check(noClasses().that()
			.resideInAnyPackage(CORE)
			.should()
			.dependOnClassesThat(resideInAPackage(INTERNAL).and(resideOutsideOfPackages(CORE))));
	}

	@Test
	void onlyTheWiringNamesADatabase() {
		check(noClasses().that()
			.resideOutsideOfPackages("dev.fastbus.postgres..", "dev.fastbus.mysql..", "dev.fastbus.autoconfigure..")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("dev.fastbus.postgres..", "dev.fastbus.mysql..", "org.postgresql.."));
	}

	@Test
	void oneClassOfTheWiringNamesJetStream() {
		check(noClasses().that()
			.resideOutsideOfPackage("dev.fastbus.jetstream..")
			.and()
			.doNotHaveSimpleName("JetStreamStores")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("dev.fastbus.jetstream..", "io.nats.."));
	}

	@Test
	void jdbcPortsKnowNeitherSpringNorADatabase() {
		check(noClasses().that()
			.resideInAPackage("dev.fastbus.jdbc..")
			.should()
			.dependOnClassesThat()
			.resideInAnyPackage("org.springframework..", "dev.fastbus.postgres..", "dev.fastbus.mysql..",
					"org.postgresql.."));
	}

	@Test
	void nothingImportsTheWiring() {
		check(noClasses().that()
			.resideOutsideOfPackage("dev.fastbus.autoconfigure..")
			.should()
			.dependOnClassesThat()
			.resideInAPackage("dev.fastbus.autoconfigure.."));
	}

	@Test
	void packagesHaveNoCycle() {
		check(slices().matching("dev.(**)").should().beFreeOfCycles());
	}

	private static void check(ArchRule rule) {
		rule.allowEmptyShould(false).check(CLASSES);
	}

}
