package dev.fastbus.campaign;

import java.io.IOException;

import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.testbed.RequiresMySql;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

import static org.assertj.core.api.Assertions.assertThat;

@RequiresMySql
@Tag("slow")
@Timeout(600)
class MariaDbCampaignTests {

	@Test
	void promiseHoldsThroughEveryKindOfFault() throws IOException {
		Report report = Campaign
			.run(Settings.parse("--store=mariadb", "--seed=1", "--faults=20", "--messages=20000", "--rate=3000"));

		assertThat(report.passed()).as(report.toMarkdown()).isTrue();
		assertThat(report.faults()).containsOnlyKeys(StoreKind.MARIADB.faults());
	}

	@ParameterizedTest
	@CsvSource({ "fence, late-statement, RESURRECTED", "tickets, lost-reply, DUPLICATE",
			"gaps, long-silence, SILENT_HOLE", "partitions, freeze, WRONG_DELIVERY", "staleness, silence, STALE",
			"loads, delay, STALE" })
	void checkerCatchesABrokenSafeguard(String sabotage, String kind, Rule broken) throws IOException {
		Report report = Campaign.run(Settings.parse("--store=mariadb", "--seed=1", CampaignTests.faultsFor(sabotage),
				"--messages=0", "--rate=3000", "--kinds=" + kind, "--sabotage=" + sabotage));

		assertThat(report.violations().counts()).as(report.toMarkdown()).containsKey(broken);
	}

}
