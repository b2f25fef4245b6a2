package dev.fastbus.receive;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Membership;

/**
 * Works out how many of each listener's partitions an instance should own. All members
 * read the same entries and so agree, with no leader. Which ones they own is left open,
 * so a join or a leave moves no more of a listener's partitions than it must.
 */
final class Shares {

	private Shares() {
	}

	/**
	 * Deals the partitions out in turn, from the longest-running member. The deal goes on
	 * from one listener to the next that has the same members, which is how listeners
	 * with one partition spread.
	 * @param member the instance
	 * @param entries the listeners that it declares, by name
	 * @return its share of each, by name
	 */
	static Map<String, Integer> of(UUID member, List<Entry> entries) {
		Map<List<UUID>, Integer> dealt = new HashMap<>();
		Map<String, Integer> shares = new HashMap<>();
		for (Entry entry : entries) {
			List<UUID> members = entry.members().stream().filter(Membership::accepting).map(Membership::id).toList();
			int seat = members.indexOf(member);
			int share = 0;
			if (seat >= 0) {
				int partitions = entry.partitions().size();
				int before = dealt.merge(members, partitions, Integer::sum) - partitions;
				boolean oneMore = Math.floorMod(seat - before, members.size()) < partitions % members.size();
				share = partitions / members.size() + (oneMore ? 1 : 0);
			}
			shares.put(entry.name(), share);
		}
		return shares;
	}

}
