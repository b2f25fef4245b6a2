package dev.fastbus.jetstream;

import java.util.List;
import java.util.Objects;
import java.util.Set;

import dev.fastbus.store.LogException;
import io.nats.client.support.JsonParseException;
import io.nats.client.support.JsonParser;
import io.nats.client.support.JsonValue;
import io.nats.client.support.JsonValueUtils;
import org.jspecify.annotations.Nullable;

/**
 * An answer of JetStream's API, or one of the objects in it.
 *
 * @param json its fields, or {@code null} for an object that is missing
 */
record Reply(@Nullable JsonValue json) {

	static Reply parse(byte[] bytes) {
		try {
			return new Reply(JsonParser.parse(bytes));
		}
		catch (JsonParseException ex) {
			throw new LogException(LogException.Kind.UNANSWERED, "something other than JetStream answered", null);
		}
	}

	Reply object(String name) {
		return new Reply(JsonValueUtils.readValue(this.json, name));
	}

	long number(String name) {
		return JsonValueUtils.readLong(this.json, name, 0);
	}

	String text(String name) {
		return Objects.requireNonNullElse(JsonValueUtils.readString(this.json, name), "");
	}

	boolean flag(String name) {
		return JsonValueUtils.readBoolean(this.json, name);
	}

	List<String> texts(String name) {
		return JsonValueUtils.readStringList(this.json, name);
	}

	Set<String> names() {
		return (this.json != null && this.json.map != null) ? this.json.map.keySet() : Set.of();
	}

	boolean has(String name) {
		return names().contains(name);
	}

	/** Returns the error's code, or 0. */
	int errorCode() {
		return (int) object("error").number("err_code");
	}

	String error() {
		return object("error").text("description");
	}

}
