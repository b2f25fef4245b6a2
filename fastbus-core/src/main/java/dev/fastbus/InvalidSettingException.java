package dev.fastbus;

import org.jspecify.annotations.Nullable;

/**
 * Says which setting of a bus or a store has a value that cannot work, and why.
 *
 * @since 0.2.0
 */
public final class InvalidSettingException extends IllegalArgumentException {

	private static final long serialVersionUID = 1L;

	private final String setting;

	private final String value;

	private final String reason;

	public InvalidSettingException(String setting, @Nullable Object value, String reason) {
		super("The setting " + setting + " cannot be '" + value + "'. " + reason);
		this.setting = setting;
		this.value = String.valueOf(value);
		this.reason = reason;
	}

	/**
	 * Returns the setting's name, which is that of its property without {@code fastbus.}.
	 * @return the name
	 */
	public String setting() {
		return this.setting;
	}

	public String value() {
		return this.value;
	}

	public String reason() {
		return this.reason;
	}

}
