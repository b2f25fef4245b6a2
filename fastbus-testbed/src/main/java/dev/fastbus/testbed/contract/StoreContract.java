package dev.fastbus.testbed.contract;

import java.util.List;

import dev.fastbus.store.LogMessage;
import dev.fastbus.store.Staging;
import dev.fastbus.store.Store;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Nested;

/**
 * What every {@link Store} must do. A store's test extends this class, and runs against
 * the real server.
 */
public abstract class StoreContract {

	/**
	 * Makes a store whose log is new and shared with no other. The suite starts and
	 * closes it.
	 * @return the store
	 */
	protected abstract Store createStore();

	/**
	 * Tells whether watchers hear of appends.
	 * @return {@code false} for a store that leaves that to polling
	 */
	protected boolean givesHints() {
		return true;
	}

	/**
	 * Stages a unit as an application's transaction would, and commits. Only a store that
	 * has {@link Store#staging()} is asked.
	 * @param store the store
	 * @param messages the unit
	 * @param key its idempotency key, if it has one
	 * @return the unit's name
	 * @throws Exception if that fails
	 */
	protected Staging.Ref stage(Store store, List<LogMessage> messages, @Nullable String key) throws Exception {
		throw new UnsupportedOperationException("The test of a store that has staging must override stage");
	}

	@Nested
	class Lifecycle extends LifecycleContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

	@Nested
	class Log extends MessageLogContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

	@Nested
	class History extends LogHistoryContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

	@Nested
	class Trimmer extends TrimmerContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

	@Nested
	class Durable extends DurableStoreContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

	@Nested
	class Members extends MemberStoreContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

	@Nested
	class Staged extends StagingContract {

		@Override
		StoreContract suite() {
			return StoreContract.this;
		}

	}

}
