package dev.fastbus.campaign;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.Event;
import dev.fastbus.testbed.RequiresNats;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

@Timeout(300)
class CampaignTests {

	@BeforeAll
	static void needsInstalledBinaries() {
		String bin = System.getProperty("fastbus.postgres.bin", System.getenv("FASTBUS_POSTGRES_BIN"));
		assumeTrue(bin != null && Files.isExecutable(Path.of(bin, "pg_basebackup")),
				"Failovers need pg_basebackup: set FASTBUS_POSTGRES_BIN to an installed PostgreSQL's bin directory");
	}

	@Test
	@Tag("failover")
	void promiseHoldsThroughLostRepliesKillsAndAFailover() throws IOException {
		Report report = Campaign.run(Settings.parse("--seed=1", "--faults=8", "--messages=20000", "--rate=3000",
				"--kinds=lost-reply,late-statement,kill,lagging-failover"));

		assertThat(report.passed()).as(report.toMarkdown()).isTrue();
		assertThat(report.faults()).hasSize(4);
		assertThat(report.figures().count(Event.Kind.STORED)).isGreaterThan(10_000);
		assertThat(report.figures().count(Event.Kind.MESSAGE)).isGreaterThan(10_000);
		assertThat(report.figures().count(Event.Kind.CACHE_HIT)).isPositive();
		assertThat(report.figures().count(Event.Kind.CACHE_WRITE)).isPositive();
	}

	@Test
	@Tag("slow")
	void promiseHoldsThroughEveryKindOfFault() throws IOException {
		Report report = Campaign.run(Settings.parse("--seed=1", "--faults=20", "--messages=20000", "--rate=6000"));

		assertThat(report.passed()).as(report.toMarkdown()).isTrue();
		assertThat(report.faults()).containsOnlyKeys(StoreKind.POSTGRES.faults());
	}

	@Test
	@Tag("slow")
	@RequiresNats
	void promiseHoldsOnAJetStreamCluster() throws IOException {
		Report report = Campaign
			.run(Settings.parse("--store=jetstream", "--seed=1", "--faults=20", "--messages=20000", "--rate=1500"));

		assertThat(report.passed()).as(report.toMarkdown()).isTrue();
		assertThat(report.faults()).containsOnlyKeys(StoreKind.JETSTREAM.faults());
		assertThat(report.figures().count(Event.Kind.MESSAGE)).isGreaterThan(10_000);
	}

	@Tag("slow")
	@RequiresNats
	@ParameterizedTest
	@CsvSource({ "fence, late-statement, RESURRECTED", "tickets, lost-reply, DUPLICATE",
			"gaps, long-silence, SILENT_HOLE", "partitions, delay, WRONG_DELIVERY", "staleness, long-silence, STALE",
			"loads, delay, STALE" })
	void checkerCatchesABrokenSafeguardOnJetStream(String sabotage, String kind, Rule broken) throws IOException {
		Report report = Campaign.run(Settings.parse("--store=jetstream", "--seed=1", faultsFor(sabotage),
				"--messages=0", sabotage.equals("loads") ? "--rate=300" : "--rate=1500", "--kinds=" + kind,
				"--sabotage=" + sabotage));

		assertThat(report.violations().counts()).as(report.toMarkdown()).containsKey(broken);
	}

	@Tag("slow")
	@ParameterizedTest
	@CsvSource({ "fence, late-statement, RESURRECTED", "tickets, lost-reply, DUPLICATE",
			"gaps, long-silence, SILENT_HOLE", "partitions, freeze, WRONG_DELIVERY", "staleness, silence, STALE",
			"loads, delay, STALE" })
	void checkerCatchesABrokenSafeguard(String sabotage, String kind, Rule broken) throws IOException {
		Report report = Campaign.run(Settings.parse("--seed=1", faultsFor(sabotage), "--messages=0",
				sabotage.equals("loads") ? "--rate=3000" : "--rate=6000", "--kinds=" + kind, "--sabotage=" + sabotage));

		assertThat(report.violations().counts()).as(report.toMarkdown()).containsKey(broken);
	}

	// An eviction seldom overtakes a load whose value is then read before the next one.
	static String faultsFor(String sabotage) {
		return sabotage.equals("loads") ? "--faults=300" : "--faults=30";
	}

}
