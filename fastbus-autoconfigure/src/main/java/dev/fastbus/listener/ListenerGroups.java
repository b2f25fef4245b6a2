package dev.fastbus.listener;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

import dev.fastbus.bus.DefaultBus;
import dev.fastbus.store.ChannelPattern;
import org.jspecify.annotations.Nullable;

/**
 * Decides which listener methods of a bean share a subscription. A gap belongs to one
 * position in the log, so only a shared subscription can put it before the next message.
 */
final class ListenerGroups {

	private ListenerGroups() {
	}

	static List<ListenerGroup> of(List<ListenerMethod> methods) {
		return methods.stream()
			.map(ListenerMethod::bus)
			.distinct()
			.flatMap((bus) -> of(bus, methods.stream().filter((method) -> method.bus().equals(bus)).toList()).stream())
			.toList();
	}

	private static List<ListenerGroup> of(DefaultBus bus, List<ListenerMethod> methods) {
		List<ListenerMethod> gapMethods = methods.stream().filter(ListenerMethod::takesGap).toList();
		List<ListenerMethod> ungrouped = new ArrayList<>(methods);
		ungrouped.removeAll(gapMethods);
		List<ListenerGroup> groups = new ArrayList<>();
		for (ListenerMethod gapMethod : gapMethods) {
			if (!gapMethod.equals(gapMethodFor(gapMethod.pattern(), gapMethod.durable(), gapMethods))) {
				throw gapMethod.invalid("Its bean has another gap method for '" + gapMethod.pattern() + "'");
			}
			List<ListenerMethod> covered = ungrouped.stream()
				.filter((method) -> gapMethod.equals(gapMethodFor(method.pattern(), method.durable(), gapMethods)))
				.toList();
			if (gapMethod.durable() != null && covered.size() != 1) {
				throw gapMethod.invalid("Its bean must have exactly one method for the messages of durable = '"
						+ gapMethod.durable() + "', with a pattern that its own covers");
			}
			ungrouped.removeAll(covered);
			groups.add(new ListenerGroup(bus, gapMethod.pattern(), gapMethod.durable(), covered, gapMethod));
		}
		for (ListenerMethod method : ungrouped) {
			// A durable listener with no gap method of its own borrows a plain one.
			groups.add(new ListenerGroup(bus, method.pattern(), method.durable(), List.of(method),
					gapMethodFor(method.pattern(), null, gapMethods)));
		}
		return groups;
	}

	// The narrowest that covers the pattern.
	private static @Nullable ListenerMethod gapMethodFor(ChannelPattern pattern, @Nullable String durable,
			List<ListenerMethod> gapMethods) {
		return gapMethods.stream()
			.filter((method) -> Objects.equals(method.durable(), durable) && covers(method.pattern(), pattern))
			.reduce((a, b) -> (covers(a.pattern(), b.pattern()) && !covers(b.pattern(), a.pattern())) ? b : a)
			.orElse(null);
	}

	static boolean covers(ChannelPattern wide, ChannelPattern narrow) {
		List<String> outer = wide.segments();
		List<String> inner = narrow.segments();
		if (wide.matchesRest() ? inner.size() < outer.size() : (narrow.matchesRest() || inner.size() != outer.size())) {
			return false;
		}
		for (int i = 0; i < outer.size(); i++) {
			if (!outer.get(i).equals("*") && !outer.get(i).equals(inner.get(i))) {
				return false;
			}
		}
		return true;
	}

}
