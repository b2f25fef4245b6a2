package dev.fastbus.campaign;

import java.time.Duration;
import java.util.Collection;
import java.util.Locale;
import java.util.Map;

import dev.fastbus.campaign.check.Figures;
import dev.fastbus.campaign.check.Violations;

/**
 * The result of a campaign.
 */
record Report(Settings settings, Duration duration, Map<FaultKind, Long> faults, Figures figures,
		Violations violations) {

	boolean passed() {
		return this.violations.counts().isEmpty();
	}

	String toMarkdown() {
		StringBuilder text = new StringBuilder("| Seed " + this.settings.seed() + " | Count |\n|---|--:|\n");
		row(text, "Seconds", this.duration.toSeconds());
		row(text, "Faults", sum(this.faults.values()));
		this.faults.forEach((kind, count) -> row(text, "- " + kind.description(), count));
		this.figures.rows().forEach((name, count) -> row(text, name, count));
		row(text, "**Violations**", sum(this.violations.counts().values()));
		this.violations.counts().forEach((rule, count) -> row(text, "- " + rule, count));
		this.violations.examples().forEach((example) -> text.append('\n').append(example));
		return text.toString();
	}

	private static long sum(Collection<Long> counts) {
		return counts.stream().mapToLong(Long::longValue).sum();
	}

	private static void row(StringBuilder text, String name, long count) {
		text.append(String.format(Locale.ROOT, "| %s | %,d |\n", name.replace("- ", "&emsp;"), count));
	}

}
