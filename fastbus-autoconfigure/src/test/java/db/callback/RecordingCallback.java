package db.callback;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

import org.flywaydb.core.api.callback.BaseCallback;
import org.flywaydb.core.api.callback.Context;
import org.flywaydb.core.api.callback.Event;

/**
 * An application's callback, in the package where every Flyway looks for them.
 */
public class RecordingCallback extends BaseCallback {

	/** The history table of each Flyway that has called. */
	public static final Set<String> CALLERS = ConcurrentHashMap.newKeySet();

	@Override
	public void handle(Event event, Context context) {
		CALLERS.add(context.getConfiguration().getTable());
	}

}
