package dev.fastbus.benchmarks;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;

/**
 * Draws medians as an SVG bar chart.
 */
final class Chart {

	private static final int ROW = 30;

	private Chart() {
	}

	static void write(Path file, String title, Map<String, Double> values) throws IOException {
		int height = 56 + ROW * values.size();
		StringBuilder svg = new StringBuilder(String.format(Locale.ROOT, """
				<svg xmlns="http://www.w3.org/2000/svg" width="760" height="%d" font-family="sans-serif" font-size="14">
				<rect width="760" height="%d" fill="#fff"/>
				<text x="16" y="26" font-weight="bold">%s</text>
				""", height, height, title));
		double largest = Collections.max(values.values());
		int y = 44;
		for (Map.Entry<String, Double> bar : values.entrySet()
			.stream()
			.sorted(Map.Entry.<String, Double>comparingByValue().reversed())
			.toList()) {
			double width = 400 * bar.getValue() / largest;
			svg.append(String.format(Locale.ROOT, """
					<text x="270" y="%d" text-anchor="end">%s</text>
					<rect x="280" y="%d" width="%.1f" height="20" fill="%s"/>
					<text x="%.1f" y="%d">%s</text>
					""", y + 15, bar.getKey().replace("`", ""), y, width,
					bar.getKey().startsWith("fastbus") ? "#1f6feb" : "#a8b1bb", 286 + width, y + 15,
					Comparison.format(bar.getValue())));
			y += ROW;
		}
		Files.writeString(file, svg.append("</svg>\n"));
	}

}
