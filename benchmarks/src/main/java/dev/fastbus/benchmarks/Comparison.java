package dev.fastbus.benchmarks;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;

/**
 * Measures contenders in turn, round after round, so that a drift in the machine's speed
 * hits them all. An extra first round warms up and is not counted.
 */
final class Comparison {

	private final Rig rig;

	private final String title;

	private final Map<String, Callable<Double>> contenders = new LinkedHashMap<>();

	Comparison(Rig rig, String title) {
		this.rig = rig;
		this.title = title;
	}

	Comparison add(String name, Rig.Measurement<Double> measurement) {
		return add(name, () -> this.rig.onNewDatabase(measurement));
	}

	Comparison add(String name, Callable<Double> measurement) {
		this.contenders.put(name, measurement);
		return this;
	}

	/**
	 * Prints each contender's median and spread, and the first one's median over it.
	 * @return the medians
	 */
	Map<String, Double> run() throws Exception {
		Map<String, List<Double>> samples = new LinkedHashMap<>();
		for (int round = 0; round <= this.rig.rounds(); round++) {
			for (Map.Entry<String, Callable<Double>> contender : this.contenders.entrySet()) {
				double sample = contender.getValue().call();
				if (round > 0) {
					samples.computeIfAbsent(contender.getKey(), (name) -> new ArrayList<>()).add(sample);
				}
			}
		}
		System.out.printf("| %s | Median | Lowest to highest | First row ÷ this |%n|---|--:|--:|--:|%n", this.title);
		Map<String, Double> medians = new LinkedHashMap<>();
		samples.forEach((name, values) -> {
			Collections.sort(values);
			double median = (values.get((values.size() - 1) / 2) + values.get(values.size() / 2)) / 2;
			medians.put(name, median);
			System.out.printf(Locale.ROOT, "| %s | %s | %s to %s | %.2f |%n", name, format(median),
					format(values.get(0)), format(values.get(values.size() - 1)),
					medians.values().iterator().next() / median);
		});
		System.out.println();
		return medians;
	}

	/**
	 * Rounds to three digits, which is more than the spread warrants.
	 */
	static String format(double value) {
		BigDecimal rounded = BigDecimal.valueOf(value).round(new MathContext(3));
		return String.format(Locale.ROOT, "%,." + Math.max(0, rounded.scale()) + "f", rounded);
	}

}
