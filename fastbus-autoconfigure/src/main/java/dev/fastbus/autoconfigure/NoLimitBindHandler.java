package dev.fastbus.autoconfigure;

import dev.fastbus.BusSetting;
import org.jspecify.annotations.Nullable;

import org.springframework.boot.context.properties.bind.AbstractBindHandler;
import org.springframework.boot.context.properties.bind.BindContext;
import org.springframework.boot.context.properties.bind.BindHandler;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.util.unit.DataSize;

/**
 * Binds {@code none} for the limits of retention. A converter would let it through for
 * every duration and size of the application.
 */
final class NoLimitBindHandler extends AbstractBindHandler {

	NoLimitBindHandler(BindHandler parent) {
		super(parent);
	}

	@Override
	public @Nullable Object onFailure(ConfigurationPropertyName name, Bindable<?> target, BindContext context,
			Exception error) throws Exception {
		String key = name.toString();
		boolean age = key.endsWith("." + BusSetting.RETENTION_MAX_AGE);
		if (key.startsWith("fastbus.") && (age || key.endsWith("." + BusSetting.RETENTION_MAX_SIZE))
				&& context.getBinder()
					.bind(name, Bindable.of(String.class))
					.orElseGet(() -> "")
					.strip()
					.equalsIgnoreCase("none")) {
			return age ? BusSetting.ANY_AGE : DataSize.ofBytes(BusSetting.ANY_SIZE);
		}
		return super.onFailure(name, target, context, error);
	}

}
