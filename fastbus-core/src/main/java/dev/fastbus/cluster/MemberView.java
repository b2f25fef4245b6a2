package dev.fastbus.cluster;

import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;

import dev.fastbus.Member;
import dev.fastbus.store.MemberStore;
import org.jspecify.annotations.Nullable;

/**
 * A member as applications see it.
 *
 * @param profile who it is
 * @param lag how far it is behind
 */
record MemberView(MemberStore.Profile profile, long lag) implements Member {

	static List<Member> oldestFirst(Collection<MemberStore.Entry> entries) {
		return entries.stream()
			.<Member>map((entry) -> new MemberView(entry.profile(), entry.lag()))
			.sorted(Comparator.comparing(Member::startedAt).thenComparing(Member::id))
			.toList();
	}

	@Override
	public String id() {
		return this.profile.id().toString();
	}

	@Override
	public String application() {
		return this.profile.application();
	}

	@Override
	public String host() {
		return this.profile.host();
	}

	@Override
	public String version() {
		return this.profile.version();
	}

	@Override
	public Instant startedAt() {
		return this.profile.startedAt();
	}

	@Override
	public boolean equals(@Nullable Object other) {
		return other instanceof MemberView that && this.profile.id().equals(that.profile.id());
	}

	@Override
	public int hashCode() {
		return this.profile.id().hashCode();
	}

	@Override
	public String toString() {
		return application() + " " + version() + " on " + host() + " (" + id() + ")";
	}

}
