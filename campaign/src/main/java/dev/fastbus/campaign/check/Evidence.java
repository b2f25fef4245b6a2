package dev.fastbus.campaign.check;

import java.io.IOException;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

import dev.fastbus.campaign.history.Event;
import dev.fastbus.campaign.history.Journal;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Listener;
import dev.fastbus.campaign.history.Prices;
import dev.fastbus.campaign.history.Sender;

/**
 * All that the checker sees.
 *
 * @param log every batch stored
 * @param committed the ids whose transactions the last primary has committed
 * @param everCommitted those that any primary had
 * @param lives what the workers recorded
 * @param ledger what the durable listener recorded
 * @param keyed what the partitioned one recorded
 * @param prices the version of each price that the last primary has committed
 * @param staleness the bound that caches must keep
 */
public record Evidence(AuditedLog log, Set<Long> committed, Set<Long> everCommitted, List<Life> lives,
		List<Event> ledger, List<Event> keyed, Map<Long, Long> prices, Duration staleness) {

	/** Creates the evidence of a store on which evictions commit with their writes. */
	public Evidence(AuditedLog log, Set<Long> committed, Set<Long> everCommitted, List<Life> lives, List<Event> ledger,
			List<Event> keyed, Map<Long, Long> prices) {
		this(log, committed, everCommitted, lives, ledger, keyed, prices, Prices.MAX_STALENESS);
	}

	/**
	 * What one run of one worker recorded.
	 *
	 * @param number its number
	 * @param old whether it ran on an earlier release than the others
	 * @param sent for each sender, its calls and then their outcomes
	 * @param received for each plain listener, what it got
	 * @param cached its reads and writes of cached prices
	 * @param meters its last meters, or none if it was killed
	 */
	public record Life(int number, boolean old, Map<Sender, List<Event>> sent, Map<Listener, List<Event>> received,
			List<Event> cached, Map<String, Long> meters) {

		public static Life read(LifeFiles files) throws IOException {
			Map<Sender, List<Event>> sent = new EnumMap<>(Sender.class);
			for (Sender sender : Sender.values()) {
				List<Event> events = new ArrayList<>(Journal.read(files.calls(sender)));
				events.addAll(Journal.read(files.outcomes(sender)));
				sent.put(sender, events);
			}
			Map<Listener, List<Event>> received = new EnumMap<>(Listener.class);
			for (Listener listener : List.of(Listener.EVERYTHING, Listener.SLOW, Listener.REPLAY)) {
				received.put(listener, Journal.read(files.received(listener)));
			}
			return new Life(files.life(), Files.exists(files.oldMark()), sent, received, Journal.read(files.cache()),
					files.readMeters());
		}

		boolean wasKilled() {
			return this.meters.isEmpty();
		}

	}

}
