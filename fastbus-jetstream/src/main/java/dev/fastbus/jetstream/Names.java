package dev.fastbus.jetstream;

import java.nio.charset.StandardCharsets;
import java.util.Base64;

/**
 * The names of one bus's streams and subjects.
 *
 * @param stream the name of its log, which is also that of its bucket
 */
record Names(String stream) {

	String bucketStream() {
		return "KV_" + this.stream;
	}

	String key(String key) {
		return "$KV." + this.stream + "." + key;
	}

	String log(String token) {
		return "fastbus." + this.stream + ".log." + token;
	}

	/** Not stored: instances tell each other of appends and turns here. */
	String news() {
		return "fastbus." + this.stream + ".news";
	}

	/** Makes one token of any text. */
	static String toToken(String text) {
		return Base64.getUrlEncoder().withoutPadding().encodeToString(text.getBytes(StandardCharsets.UTF_8));
	}

	static String fromToken(String token) {
		return new String(Base64.getUrlDecoder().decode(token), StandardCharsets.UTF_8);
	}

}
