package dev.fastbus.docs;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A Markdown file, split into its Java blocks and the prose outside any block.
 */
record MarkdownPage(Path path, String text, List<Block> javaBlocks, List<String> prose) {

	private static final Pattern FENCE = Pattern.compile("\\s*(`{3,})\\s*(\\w*).*");

	private static final Pattern HEADING = Pattern.compile("#{1,6}\\s+(.*)");

	private static final Pattern LINK = Pattern
		.compile("]\\(<?([^)>\\s]+)|^\\[[^]]+]:\\s*(\\S+)|\\b(?:src|href)=\"([^\"]+)\"");

	private static final Pattern HAS_SCHEME = Pattern.compile("[a-z][a-z0-9+.-]*:.*");

	static MarkdownPage read(Path path) {
		try {
			return parse(path, Files.readString(path));
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	static MarkdownPage parse(Path path, String text) {
		List<Block> blocks = new ArrayList<>();
		List<String> prose = new ArrayList<>();
		List<String> lines = text.lines().toList();
		for (int i = 0; i < lines.size(); i++) {
			Matcher fence = FENCE.matcher(lines.get(i));
			if (!fence.matches()) {
				prose.add(lines.get(i));
				continue;
			}
			int first = ++i;
			while (i < lines.size() && !lines.get(i).strip().startsWith(fence.group(1))) {
				i++;
			}
			if (fence.group(2).equals("java")) {
				blocks.add(new Block(first + 1, String.join("\n", lines.subList(first, i))));
			}
		}
		return new MarkdownPage(path, text, blocks, prose);
	}

	/** Returns the relative links whose file, or heading in a page, doesn't exist. */
	List<String> brokenLinks() {
		List<String> broken = new ArrayList<>();
		for (String line : this.prose) {
			Matcher link = LINK.matcher(line.replaceAll("`[^`]*`", ""));
			while (link.find()) {
				String target = link.group((link.group(1) != null) ? 1 : (link.group(2) != null) ? 2 : 3);
				if (!HAS_SCHEME.matcher(target).matches() && !resolves(target)) {
					broken.add(target);
				}
			}
		}
		return broken;
	}

	/**
	 * Tells whether a property is named in full, or in the first cell of a table whose
	 * header gives the rest, as in "Under {@code fastbus.retry.}".
	 */
	boolean names(String property) {
		if (Pattern.compile(Pattern.quote(property) + "(?![\\w-])").matcher(this.text).find()) {
			return true;
		}
		String prefix = null;
		for (String line : this.prose) {
			String cell = line.startsWith("|") ? line.split("\\|", -1)[1].strip() : null;
			if (cell == null || cell.matches("Under `.*\\.`")) {
				prefix = (cell != null) ? cell.substring("Under `".length(), cell.length() - 1) : null;
			}
			else if (prefix != null && property.startsWith(prefix)
					&& cell.matches(".*`" + Pattern.quote(property.substring(prefix.length())) + "[`.\\[].*")) {
				return true;
			}
		}
		return false;
	}

	private boolean resolves(String target) {
		String[] parts = target.split("#", 2);
		if (parts[0].isEmpty()) {
			return anchors().contains(parts[1]);
		}
		Path file = this.path.resolveSibling(parts[0]);
		return Files.exists(file)
				&& (parts.length == 1 || !parts[0].endsWith(".md") || read(file).anchors().contains(parts[1]));
	}

	// As GitHub makes them.
	private Set<String> anchors() {
		Set<String> anchors = new HashSet<>();
		Map<String, Integer> uses = new HashMap<>();
		for (String line : this.prose) {
			Matcher heading = HEADING.matcher(line);
			if (heading.matches()) {
				String anchor = heading.group(1)
					.strip()
					.toLowerCase(Locale.ROOT)
					.replaceAll("[^\\p{L}\\p{N} _-]", "")
					.replace(' ', '-');
				int earlier = uses.merge(anchor, 1, Integer::sum) - 1;
				anchors.add((earlier > 0) ? anchor + "-" + earlier : anchor);
			}
		}
		return anchors;
	}

	@Override
	public String toString() {
		return this.path.getFileName().toString();
	}

	/** A block of code, and the page's line on which it starts. */
	record Block(int line, String code) {
	}

}
