package dev.fastbus.broadcast;

import java.time.Duration;
import java.util.List;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.memory.MemoryLog;
import dev.fastbus.store.Append;
import dev.fastbus.store.AppendResult;
import dev.fastbus.store.Fence;
import dev.fastbus.store.LogAppender;
import dev.fastbus.store.LogException;
import dev.fastbus.support.Deadline;

/** The log in memory, behind a network that a test breaks. */
final class ScriptedLog implements LogAppender {

	static final String POISON = "poison";

	private final List<Call> calls = new CopyOnWriteArrayList<>();

	private final List<String> stored = new CopyOnWriteArrayList<>();

	private final MemoryLog log = new MemoryLog(1 << 20, (batch) -> {
	});

	private long head;

	private volatile boolean down;

	private boolean goesDown;

	private boolean losesReply;

	private boolean delaysRequest;

	private Append delayed;

	void setDown(boolean down) {
		this.down = down;
	}

	void setDownAfterNextCall() {
		this.goesDown = true;
	}

	void loseNextReply() {
		this.losesReply = true;
	}

	/**
	 * Leaves the next append unanswered and on its way, until {@link #deliverDelayed}.
	 */
	void delayNextRequest() {
		this.delaysRequest = true;
	}

	AppendResult deliverDelayed() {
		return store(this.delayed);
	}

	List<Call> calls() {
		return this.calls;
	}

	/** Lists the log: each message by its channel, and each notice by its channels. */
	List<String> stored() {
		return this.stored;
	}

	@Override
	public synchronized AppendResult append(Append append, Deadline deadline) {
		arrive((append.notice() != null) ? Call.NOTICE : Call.APPEND);
		if (this.delaysRequest) {
			this.delaysRequest = false;
			this.delayed = append;
			throw new LogException(LogException.Kind.UNANSWERED, "no answer", null);
		}
		if (append.messages().stream().anyMatch((message) -> message.channel().equals(POISON))) {
			throw new LogException(LogException.Kind.CONTENT, "refused", null);
		}
		AppendResult result = store(append);
		if (this.losesReply) {
			this.losesReply = false;
			throw new LogException(LogException.Kind.UNANSWERED, "no answer", null);
		}
		return result;
	}

	@Override
	public synchronized Fence fence(UUID writer, long generation, boolean permanent, Deadline deadline) {
		arrive(Call.FENCE);
		return this.log.fence(writer, generation, permanent, deadline);
	}

	private void arrive(Call call) {
		this.calls.add(call);
		if (this.down) {
			throw new LogException(LogException.Kind.TRANSIENT, "connection refused", null);
		}
		if (this.goesDown) {
			this.goesDown = false;
			this.down = true;
		}
	}

	private AppendResult store(Append append) {
		AppendResult result = this.log.append(append, Deadline.after(Duration.ofMinutes(1)));
		if (this.log.head().sequence() > this.head) {
			this.head = this.log.head().sequence();
			append.messages().forEach((message) -> this.stored.add(message.channel()));
			if (append.notice() != null) {
				this.stored.add("lost " + new TreeSet<>(append.notice().channels()));
			}
		}
		return result;
	}

	enum Call {

		APPEND, NOTICE, FENCE

	}

}
