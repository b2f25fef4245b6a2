package dev.fastbus.broadcast;

import java.util.List;

import dev.fastbus.DeliveryMode;
import dev.fastbus.store.ChannelPattern;
import dev.fastbus.store.LogMessage;

/**
 * Chooses a channel's mode: the first matching rule's, or else the default.
 *
 * @param rules the rules, in order
 * @param defaultMode the mode of all other channels
 */
public record ModeRules(List<Rule> rules, DeliveryMode defaultMode) {

	static ModeRules always(DeliveryMode mode) {
		return new ModeRules(List.of(), mode);
	}

	DeliveryMode modeOf(Unit unit) {
		if (this.rules.isEmpty()) {
			return this.defaultMode;
		}
		String first = unit.messages().get(0).channel();
		DeliveryMode mode = modeOf(first);
		for (LogMessage message : unit.messages().subList(1, unit.count())) {
			if (modeOf(message.channel()) != mode) {
				throw new IllegalArgumentException("A unit has one mode, but '" + first + "' is sent in " + mode.label()
						+ " and '" + message.channel() + "' in " + modeOf(message.channel()).label()
						+ ". Choose one with withMode.");
			}
		}
		return mode;
	}

	DeliveryMode modeOf(String channel) {
		for (Rule rule : this.rules) {
			if (rule.pattern().matches(channel)) {
				return rule.mode();
			}
		}
		return this.defaultMode;
	}

	/**
	 * A mode for some channels.
	 *
	 * @param pattern the channels
	 * @param mode their mode
	 */
	public record Rule(ChannelPattern pattern, DeliveryMode mode) {
	}

}
