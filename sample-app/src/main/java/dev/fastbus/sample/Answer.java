package dev.fastbus.sample;

import java.net.URI;
import java.util.Locale;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.fastbus.BroadcastRejectedException;
import dev.fastbus.Outcome;
import org.jspecify.annotations.Nullable;

import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;

/**
 * What became of a message, as JSON.
 */
@JsonInclude(JsonInclude.Include.NON_NULL)
record Answer(String outcome, @Nullable Long sequence, @Nullable String position, @Nullable String reason,
		@Nullable String detail) {

	static ResponseEntity<Answer> of(Outcome outcome, @Nullable String detail) {
		if (outcome instanceof Outcome.Stored stored) {
			return ResponseEntity.ok(new Answer("stored", stored.sequence(), stored.position().toString(), null, null));
		}
		if (outcome instanceof Outcome.Discarded discarded) {
			return notStored(HttpStatus.SERVICE_UNAVAILABLE, "discarded", label(discarded.reason()), detail);
		}
		return (outcome instanceof Outcome.InDoubt)
				? notStored(HttpStatus.SERVICE_UNAVAILABLE, "in-doubt", null, detail)
				: notStored(HttpStatus.ACCEPTED, "deferred", null, detail);
	}

	static ResponseEntity<Answer> rejected(BroadcastRejectedException rejection) {
		return notStored(HttpStatus.SERVICE_UNAVAILABLE, "rejected", label(rejection.reason()), rejection.getMessage());
	}

	static ResponseEntity<Answer> pending(URI outcome) {
		return ResponseEntity.accepted()
			.location(outcome)
			.body(new Answer("pending", null, null, null, "Accepted, and still queued. Don't send it again."));
	}

	private static ResponseEntity<Answer> notStored(HttpStatus status, String outcome, @Nullable String reason,
			@Nullable String detail) {
		return ResponseEntity.status(status).body(new Answer(outcome, null, null, reason, detail));
	}

	private static String label(Enum<?> constant) {
		return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
	}

}
