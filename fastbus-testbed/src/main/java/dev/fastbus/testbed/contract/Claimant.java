package dev.fastbus.testbed.contract;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Collectors;

import dev.fastbus.Position;
import dev.fastbus.store.DurableStore;
import dev.fastbus.store.DurableStore.Advance;
import dev.fastbus.store.DurableStore.ClaimRequest;
import dev.fastbus.store.DurableStore.Entry;
import dev.fastbus.store.DurableStore.Lease;
import dev.fastbus.store.DurableStore.Member;
import dev.fastbus.store.DurableStore.Obstacle;
import dev.fastbus.store.DurableStore.Partition;

import static dev.fastbus.testbed.contract.LogFixtures.soon;

/**
 * An instance that competes for one listener, with a new token for each claim.
 */
public final class Claimant {

	private final DurableStore store;

	private final String listener;

	private final Member member;

	private Lease lease;

	public Claimant(DurableStore store, String listener, Duration lease) {
		this.store = store;
		this.listener = listener;
		this.member = new Member(UUID.randomUUID(), "test", Instant.now(), lease);
		this.lease = new Lease(listener, UUID.randomUUID(), lease);
	}

	public UUID id() {
		return this.member.id();
	}

	public Lease lease() {
		return this.lease;
	}

	public List<Entry> renew() {
		return this.store.renew(this.member, Map.of(this.listener, true), soon());
	}

	/** Joins, and says whether it got any partition. */
	public boolean acquire() {
		return renew().stream().anyMatch((entry) -> !claim(entry.partitions(), Long.MAX_VALUE).isEmpty());
	}

	public List<Partition> claim(List<Partition> seen, long head) {
		this.lease = new Lease(this.listener, UUID.randomUUID(), this.member.lease());
		return this.store.claim(new ClaimRequest(this.lease, id(), "orders.*",
				seen.stream().collect(Collectors.toMap(Partition::number, Partition::token)), head), soon());
	}

	public boolean advance(int partition, Position from, Position to) {
		return this.store.advance(List.of(new Advance(this.lease, partition, from, to)), soon()).contains(partition);
	}

	public void release(int partition) {
		this.store.release(this.listener, Map.of(partition, this.lease.token()), null, Map.of(), soon());
	}

	public void releaseBefore(int partition, Position saved, Obstacle obstacle) {
		this.store.release(this.listener, Map.of(partition, this.lease.token()), obstacle, Map.of(partition, saved),
				soon());
	}

}
