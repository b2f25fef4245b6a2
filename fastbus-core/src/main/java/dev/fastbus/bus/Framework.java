package dev.fastbus.bus;

import java.util.List;

import dev.fastbus.BroadcastErrorHandler;
import dev.fastbus.BroadcastHandler;
import dev.fastbus.broadcast.Outboxes;
import dev.fastbus.broadcast.SendContext;
import dev.fastbus.broadcast.SendTracer;
import dev.fastbus.broadcast.Transactions;
import dev.fastbus.receive.HandlerDecorator;
import dev.fastbus.receive.ListenerTransactions;
import dev.fastbus.staging.StagingOutbox;
import dev.fastbus.store.Store;
import org.jspecify.annotations.Nullable;

/**
 * What an application framework adds to a bus. Plain Java adds nothing.
 */
public interface Framework {

	/** Knows of no transactions and no traces. */
	Framework NONE = new Framework() {
	};

	/**
	 * Chooses the error handlers. It is asked at each failure, so that they may depend on
	 * the bus.
	 * @param given those of the builder
	 * @return those to call
	 */
	default List<BroadcastErrorHandler> errorHandlers(List<BroadcastErrorHandler> given) {
		return given;
	}

	/**
	 * Ties a bus's broadcasts to the framework's transactions.
	 * @param store the bus's store
	 * @param context what its outboxes share
	 * @param outboxes its outboxes
	 * @param staging moves staged messages, if the store can stage
	 * @return what holds broadcasts back
	 */
	default Transactions transactions(Store store, SendContext context, Outboxes outboxes,
			@Nullable StagingOutbox staging) {
		return Transactions.NONE;
	}

	default ListenerTransactions listenerTransactions(Store store) {
		return ListenerTransactions.NONE;
	}

	/**
	 * Checks a handler that is to be durable.
	 * @param handler the handler
	 * @throws IllegalArgumentException if the framework would make it return before its
	 * work is done
	 */
	default void checkDurable(BroadcastHandler handler) {
	}

	default @Nullable SendTracer sendTracer(String bus) {
		return null;
	}

	default @Nullable HandlerDecorator handlerDecorator(String bus) {
		return null;
	}

}
