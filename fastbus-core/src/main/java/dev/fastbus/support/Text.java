package dev.fastbus.support;

import java.util.Locale;

import org.jspecify.annotations.Nullable;

/**
 * Checks that text survives the trip to the log. Java would silently encode a lone
 * surrogate as {@code ?}, and not every store's text can hold NUL.
 */
public final class Text {

	/** The most characters in a channel, pattern or other name. */
	public static final int MAX_NAME_LENGTH = 255;

	private Text() {
	}

	/**
	 * Checks for 1 to 255 well-formed characters, none of them a control character.
	 * @param name the text
	 * @param what what to call it in an error
	 * @return the text
	 */
	public static String requireName(@Nullable String name, String what) {
		if (name == null) {
			throw new IllegalArgumentException("The " + what + " must not be null");
		}
		int length = (name.length() > MAX_NAME_LENGTH) ? name.codePointCount(0, name.length()) : name.length();
		if (length == 0 || length > MAX_NAME_LENGTH) {
			throw new IllegalArgumentException(
					"The " + what + " must have 1 to " + MAX_NAME_LENGTH + " characters, not " + length);
		}
		for (int i = 0; i < name.length(); i++) {
			if (Character.isISOControl(name.charAt(i))) {
				throw illegal(what, "a control character", name, i);
			}
		}
		return requireWellFormed(name, what);
	}

	public static String requireWellFormed(String text, String what) {
		for (int i = 0; i < text.length(); i++) {
			if (Character.isSurrogate(text.charAt(i)) && !isPaired(text, i)) {
				throw illegal(what, "a lone surrogate", text, i);
			}
		}
		return text;
	}

	public static String requireStorable(String text, String what) {
		if (text.indexOf('\0') >= 0) {
			throw illegal(what, "a NUL", text, text.indexOf('\0'));
		}
		return requireWellFormed(text, what);
	}

	public static long utf8Length(String text) {
		long length = text.length();
		for (int i = 0; i < text.length(); i++) {
			char c = text.charAt(i);
			if (c >= 0x80) {
				length += (c < 0x800 || Character.isSurrogate(c)) ? 1 : 2;
			}
		}
		return length;
	}

	private static boolean isPaired(String text, int i) {
		if (Character.isHighSurrogate(text.charAt(i))) {
			return i + 1 < text.length() && Character.isLowSurrogate(text.charAt(i + 1));
		}
		return i > 0 && Character.isHighSurrogate(text.charAt(i - 1));
	}

	private static IllegalArgumentException illegal(String what, String found, String text, int index) {
		return new IllegalArgumentException(String.format(Locale.ROOT, "The %s has %s (U+%04X) at index %d", what,
				found, (int) text.charAt(index), index));
	}

}
