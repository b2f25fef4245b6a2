package dev.fastbus.testbed;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.Socket;
import java.util.function.Consumer;

import dev.fastbus.testbed.Dialogue.Request;
import org.jspecify.annotations.Nullable;

/** One client's connection through the proxy, with a thread for each direction. */
final class Link {

	private final Socket client;

	private final Socket server = new Socket();

	private final Traps traps;

	private final Consumer<Link> onClose;

	private final Valve valve = new Valve();

	// Set once the client is to hear nothing more.
	private volatile @Nullable Fault fault;

	private volatile boolean holding;

	Link(Socket client, Traps traps, Consumer<Link> onClose) {
		this.client = client;
		this.traps = traps;
		this.onClose = onClose;
	}

	void start(Target target, Dialogue.Protocol protocol) {
		spawn("requests", () -> {
			this.valve.pass();
			this.client.setTcpNoDelay(true);
			this.server.setTcpNoDelay(true);
			target.connect(this.server);
			Dialogue dialogue = protocol.open(this.client.getInputStream(), this.valve);
			spawn("replies", () -> forwardReplies(dialogue));
			forwardRequests(dialogue);
		});
	}

	Valve valve() {
		return this.valve;
	}

	/** Returns whether the client has been cut off, leaving only a held statement. */
	boolean isHolding() {
		return this.holding;
	}

	void close() {
		this.onClose.accept(this);
		this.valve.breakOff();
		closeQuietly(this.client);
		closeQuietly(this.server);
		Fault unfinished = this.fault;
		if (unfinished != null) {
			unfinished.fail(new IOException("The server connection ended before the answer"));
		}
	}

	private void forwardRequests(Dialogue dialogue) throws IOException {
		OutputStream out = this.server.getOutputStream();
		while (true) {
			Request request = dialogue.next();
			this.valve.passAfterDelay();
			dialogue.expectAnswer();
			Traps.Trap trap = this.traps.spring(request.statements());
			if (trap == null) {
				request.writeTo(out);
			}
			else if (trap.action() == Traps.Action.SILENCE_PARTWAY) {
				silencePartway(trap, request, out);
				this.valve.pass();
				request.writeTail(out, trap.point());
			}
			else {
				apply(trap, request, out);
				return;
			}
		}
	}

	private void silencePartway(Traps.Trap trap, Request request, OutputStream out) throws IOException {
		// First, so that no answer to the head gets out.
		this.valve.silence(true);
		try {
			request.writeHead(out, trap.point());
		}
		finally {
			trap.fault().complete();
		}
	}

	private void apply(Traps.Trap trap, Request request, OutputStream out) throws IOException {
		if (trap.action() == Traps.Action.CUT_PARTWAY) {
			closeQuietly(this.client);
			try {
				request.writeHead(out, trap.point());
			}
			finally {
				close();
				trap.fault().complete();
			}
			return;
		}
		this.fault = trap.fault();
		// A close that came too early to see the fault makes this throw and close again.
		this.valve.pass();
		if (trap.fault() instanceof Held held) {
			this.holding = true;
			closeQuietly(this.client);
			held.complete();
			if (!held.released().join()) {
				return;
			}
		}
		request.writeTo(out);
	}

	private void forwardReplies(Dialogue dialogue) throws IOException {
		InputStream in = this.server.getInputStream();
		byte[] buffer = new byte[64 * 1024];
		while (true) {
			int read = in.read(buffer);
			this.valve.pass();
			if (read < 0) {
				throw new EOFException();
			}
			dialogue.scanReplies(buffer, read);
			Fault current = this.fault;
			if (current == null) {
				this.client.getOutputStream().write(buffer, 0, read);
			}
			else if (dialogue.isAnswered()) {
				finish(current);
				return;
			}
		}
	}

	private void finish(Fault answered) {
		this.fault = null;
		close();
		answered.complete();
		if (answered instanceof Held held) {
			held.answer();
		}
	}

	private void spawn(String direction, Pump pump) {
		Thread thread = new Thread(() -> {
			try {
				pump.run();
			}
			catch (IOException ex) {
				// A silent link mustn't reveal that its other end has gone.
				awaitValve();
				close();
			}
		}, "proxy-" + direction + "-" + this.client.getPort());
		thread.setDaemon(true);
		thread.start();
	}

	private void awaitValve() {
		try {
			this.valve.pass();
		}
		catch (IOException ex) {
			// The link is cut, so there is nothing left to hide.
		}
	}

	static void closeQuietly(Closeable socket) {
		try {
			socket.close();
		}
		catch (IOException ex) {
			// The socket is unusable either way.
		}
	}

	/** Where a link leads once it is no longer silent. */
	interface Target {

		void connect(Socket socket) throws IOException;

	}

	private interface Pump {

		void run() throws IOException;

	}

}
