package dev.fastbus.testbed;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;

/**
 * A loopback proxy in front of a server that breaks links on demand. It reads the
 * protocol, without TLS, so that a fault can hit one statement: the next one executed
 * whose SQL contains a marker, even if it was prepared earlier. Faults armed with the
 * same marker hit successive statements.
 */
public final class FaultProxy implements AutoCloseable {

	private final ServerSocket listener;

	private final Set<Link> links = ConcurrentHashMap.newKeySet();

	private final Traps traps = new Traps();

	private final Dialogue.Protocol protocol;

	private int targetPort;

	private boolean refusing;

	private boolean silent;

	private Duration delay = Duration.ZERO;

	private FaultProxy(int targetPort, Dialogue.Protocol protocol) throws IOException {
		this.protocol = protocol;
		this.targetPort = targetPort;
		this.listener = new ServerSocket();
		// Left to itself the kernel would absorb many megabytes sent to a silent link.
		this.listener.setReceiveBufferSize(128 * 1024);
		this.listener.bind(Loopback.address(0), 512);
	}

	/** Starts a proxy in front of PostgreSQL on a loopback port. */
	public static FaultProxy start(int targetPort) {
		return start(targetPort, PostgresDialogue::new);
	}

	/** Starts a proxy in front of MySQL or MariaDB on a loopback port. */
	public static FaultProxy startForMySql(int targetPort) {
		return start(targetPort, MySqlDialogue::new);
	}

	static FaultProxy start(int targetPort, Dialogue.Protocol protocol) {
		try {
			FaultProxy proxy = new FaultProxy(targetPort, protocol);
			Thread acceptor = new Thread(proxy::accept, "proxy-acceptor-" + proxy.port());
			acceptor.setDaemon(true);
			acceptor.start();
			return proxy;
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
	}

	/** Returns the port to pass to {@link TestDatabase#url(int)}. */
	public int port() {
		return this.listener.getLocalPort();
	}

	/**
	 * Counts client links. A silent link counts until it is restored or cut, even if its
	 * client has left.
	 */
	public int openConnections() {
		return (int) clientLinks().count();
	}

	/**
	 * Sends new connections to another port, also those that are waiting in a silence.
	 * Links that have reached a server stay as they are.
	 */
	public synchronized void retarget(int port) {
		this.targetPort = port;
	}

	/** Cuts every client link. Held statements stay held. */
	public synchronized void cutAll() {
		clientLinks().forEach(Link::close);
	}

	/** Cuts every client link, and each new one at once, until {@link #restore()}. */
	public synchronized void refuse() {
		this.refusing = true;
		cutAll();
	}

	/**
	 * Keeps existing and new links open but moves no data until {@link #restore()}. A
	 * write blocks once it has filled the sender's socket buffer, which is up to 4 MB on
	 * Linux.
	 */
	public synchronized void silence() {
		this.silent = true;
		silenceExisting();
	}

	/** Silences existing links, while new ones work. */
	public synchronized void silenceExisting() {
		clientLinks().forEach((link) -> link.valve().silence(true));
	}

	/** Delays each request, on existing and new links, until {@link #restore()}. */
	public synchronized void delay(Duration delay) {
		this.delay = delay;
		this.links.forEach((link) -> link.valve().delay(delay));
	}

	/**
	 * Ends refusal, silence and delay. As when a network heals, what was sent into the
	 * silence now arrives, even if its sender has left; call {@link #cutAll()} first to
	 * lose it.
	 */
	public synchronized void restore() {
		this.refusing = false;
		this.silent = false;
		delay(Duration.ZERO);
		this.links.forEach((link) -> link.valve().silence(false));
	}

	/** Cuts the link of the next matching statement, which never reaches the server. */
	public Fault cutBefore(String marker) {
		return cutPartway(marker, Partway.bytes(0));
	}

	/**
	 * Forwards the request of the next matching statement up to a point, then cuts its
	 * link. The client hears no answer.
	 */
	public Fault cutPartway(String marker, Partway point) {
		return this.traps.arm(Traps.Action.CUT_PARTWAY, new Fault(marker), point);
	}

	/**
	 * Forwards the request of the next matching statement up to a point, then silences
	 * that link alone. The server keeps its session even if the client leaves, until
	 * {@link #restore()} delivers the rest or {@link #cutAll()} loses it.
	 */
	public Fault silencePartway(String marker, Partway point) {
		return this.traps.arm(Traps.Action.SILENCE_PARTWAY, new Fault(marker), point);
	}

	/**
	 * Lets the next matching statement finish, and so commit if it is autocommitted, then
	 * drops the reply and cuts the link.
	 */
	public Fault cutAfterCommit(String marker) {
		return this.traps.arm(Traps.Action.CUT_AFTER, new Fault(marker));
	}

	/**
	 * Captures the next matching statement and cuts its client off, keeping the server
	 * connection for {@link Held#release()}.
	 */
	public Held holdNext(String marker) {
		return this.traps.arm(Traps.Action.HOLD, new Held(marker));
	}

	/** Withdraws the one-shot faults that haven't met a statement. */
	public void disarm() {
		this.traps.disarm();
	}

	@Override
	public synchronized void close() {
		this.refusing = true;
		Link.closeQuietly(this.listener);
		this.links.forEach(Link::close);
		disarm();
	}

	private Stream<Link> clientLinks() {
		return this.links.stream().filter((link) -> !link.isHolding());
	}

	private void accept() {
		try {
			while (true) {
				admit(this.listener.accept());
			}
		}
		catch (IOException ex) {
			if (!this.listener.isClosed()) {
				throw new UncheckedIOException(ex);
			}
		}
	}

	private synchronized void admit(Socket client) {
		if (this.refusing) {
			// The listener stays open, so that nothing else can take its port meanwhile.
			Link.closeQuietly(client);
			return;
		}
		Link link = new Link(client, this.traps, this.links::remove);
		link.valve().silence(this.silent);
		link.valve().delay(this.delay);
		this.links.add(link);
		link.start(this::connectToTarget, this.protocol);
	}

	// Under the lock, so that nothing new reaches the old port once retarget has
	// returned.
	private synchronized void connectToTarget(Socket socket) throws IOException {
		socket.connect(Loopback.address(this.targetPort), 5000);
	}

}
