package dev.fastbus.receive;

import java.time.Duration;
import java.time.Instant;
import java.util.UUID;
import java.util.function.Supplier;

import dev.fastbus.store.DurableStore.Member;
import dev.fastbus.support.Ids;
import dev.fastbus.support.ThisProcess;

/**
 * Names this instance as a member of durable listeners.
 */
final class Members {

	private Members() {
	}

	/**
	 * Makes a member that has never been seen.
	 * @param lease its lease
	 * @return gives it, the first time after looking up the host's name, which can be
	 * slow
	 */
	static Supplier<Member> fresh(Duration lease) {
		UUID id = Ids.fresh();
		Instant since = Instant.now();
		return () -> new Member(id, ThisProcess.NAME + "/" + id.toString().substring(0, 8), since, lease);
	}

}
