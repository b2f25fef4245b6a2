package dev.fastbus.campaign.worker;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;

import dev.fastbus.BroadcastHistory;
import dev.fastbus.Broadcaster;
import dev.fastbus.Receiver;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.campaign.history.LifeFiles;
import dev.fastbus.campaign.history.Listener;
import dev.fastbus.campaign.history.Sender;
import org.slf4j.LoggerFactory;

import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.transaction.support.TransactionTemplate;

/**
 * A worker process. It reads one command a line, answers each with a line, and ends with
 * its input.
 */
public final class Worker {

	private static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

	private static final Set<Sender> ONE_OF_EACH_WAY = Set.of(Sender.SYNC, Sender.RETRY, Sender.REPORT_AND_DISCARD,
			Sender.STORE_AND_FORWARD, Sender.BULK, Sender.SYNC_TX);

	private final ConfigurableApplicationContext context;

	private final LifeFiles files;

	private final Broadcaster broadcaster;

	private final Meters meters;

	private final Lull lull = new Lull();

	private final Listeners.Everything everything;

	private final Listeners.Slow slow;

	private final Subscription slowSubscription;

	private final Replayer replayer;

	private final List<Load> loads;

	// A release before 0.2.0 has no coherent caches.
	private final List<CacheLoad> cacheLoads;

	private Worker(ConfigurableApplicationContext context) {
		this.context = context;
		this.files = context.getBean(LifeFiles.class);
		this.broadcaster = context.getBean(Broadcaster.class);
		this.meters = context.getBean(Meters.class);
		this.everything = context.getBean(Listeners.Everything.class);
		this.slow = new Listeners.Slow(this.files);
		this.slowSubscription = context.getBean(Receiver.class)
			.subscribe(Listener.SLOW_PATTERN, StartPosition.earliest(), this.slow);
		this.replayer = new Replayer(context.getBean(BroadcastHistory.class), this.files);
		this.cacheLoads = context.getBeanProvider(CacheLoad.class).stream().toList();
		this.loads = Stream.of(Sender.values()).map(this::createLoad).toList();
	}

	public static void main(String[] args) throws IOException, InterruptedException {
		PrintStream answers = System.out;
		System.setOut(System.err);
		// An exception that no contract allows must fail the campaign, not end one
		// thread.
		Thread.setDefaultUncaughtExceptionHandler((thread, ex) -> {
			LoggerFactory.getLogger(Worker.class).error("{} failed", thread.getName(), ex);
			// A thread that an injected error ends shows as a stall, if it was needed.
			if (!InjectedErrors.isOnFastbusThread() || !InjectedErrors.caused(ex)) {
				Runtime.getRuntime().halt(1);
			}
		});
		Worker worker = new Worker(SpringApplication.run(WorkerConfiguration.class, args));
		answers.println("ready");
		BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
		for (String command = commands.readLine(); command != null; command = commands.readLine()) {
			answers.println(worker.execute(command.split(" ", -1)));
		}
		Runtime.getRuntime().halt(0);
	}

	private boolean execute(String[] command) throws IOException, InterruptedException {
		switch (command[0]) {
			case "go" -> {
				this.loads.forEach(Load::start);
				this.cacheLoads.forEach(CacheLoad::start);
				this.replayer.start();
			}
			case "quiesce" -> {
				this.slow.stopNapping();
				stopSending();
				return this.broadcaster.flush(LONGEST_WAIT).pending() == 0;
			}
			case "catch-up" -> {
				return catchUp(Long.parseLong(command[1]), Long.parseLong(command[2]));
			}
			case "throw" -> {
				return this.context.getBean(InjectedErrors.class)
					.inject(InjectedErrors.Site.valueOf(command[1]), Integer.parseInt(command[2]));
			}
			case "go-on" -> {
				return goesOn();
			}
			case "stop" -> stop();
			default -> throw new IllegalArgumentException("Unknown command " + command[0]);
		}
		return true;
	}

	private Load createLoad(Sender sender) {
		long seed = this.context.getEnvironment().getRequiredProperty("campaign.seed", Long.class);
		int rate = this.context.getEnvironment().getRequiredProperty("campaign.rate", Integer.class);
		int fifth = (int) Math.max(1, rate * PlainLoad.TICK.toMillis() / 1000 / 5);
		return switch (sender) {
			case SYNC -> plainLoad(sender, seed, Math.max(1, fifth / 2));
			case RETRY -> plainLoad(sender, seed, fifth * 3 / 2);
			case REPORT_AND_DISCARD, STORE_AND_FORWARD -> plainLoad(sender, seed, fifth);
			case SYNC_OPTIONS, RETRY_OPTIONS, REPORT_AND_DISCARD_OPTIONS, STORE_AND_FORWARD_OPTIONS ->
				new OptionsLoad(sender, this.files, seed, this.broadcaster, this.lull, this.everything);
			case BULK -> new BulkLoad(this.files, seed, this.broadcaster, fifth);
			default -> new TransactionLoad(sender, this.files, seed, this.broadcaster,
					this.context.getBean(TransactionTemplate.class), this.context.getBean(JdbcTemplate.class));
		};
	}

	private Load plainLoad(Sender sender, long seed, int burst) {
		return new PlainLoad(sender, this.files, seed, this.broadcaster, this.lull, PlainLoad.TICK, burst);
	}

	private boolean catchUp(long head, long lastToArrive) {
		if (!this.slowSubscription.awaitCaughtUp(LONGEST_WAIT)) {
			return false;
		}
		this.slow.caughtUp(head);
		return await(() -> this.everything.sequence() >= lastToArrive && this.replayer.reached() >= head, LONGEST_WAIT);
	}

	// Each way of sending must bring a new message back to this worker.
	private boolean goesOn() {
		// JetStream rejects every sync broadcast in a transaction.
		boolean stages = !"jetstream".equals(this.context.getEnvironment().getProperty("fastbus.store"));
		List<Long> ids = this.loads.stream()
			.filter((load) -> stages || load.sender != Sender.SYNC_TX)
			.filter((load) -> ONE_OF_EACH_WAY.contains(load.sender))
			.map(Load::nextId)
			.toList();
		return await(() -> ids.stream().allMatch(this.everything::hasReached), LONGEST_WAIT);
	}

	// The senders go on during the shutdown, as requests in flight would.
	private void stop() throws IOException, InterruptedException {
		this.slow.stopNapping();
		this.replayer.askToStop();
		this.context.close();
		stopSending();
		await(this.meters::handlerIsUpToDate, Duration.ofSeconds(5));
		for (Load load : this.loads) {
			load.finish();
		}
		this.files.writeMeters(this.meters.read());
	}

	private void stopSending() throws InterruptedException {
		this.loads.forEach(Load::askToStop);
		for (Load load : this.loads) {
			load.awaitStop();
		}
		for (CacheLoad load : this.cacheLoads) {
			load.stop();
		}
	}

	static boolean await(BooleanSupplier condition, Duration timeout) {
		long start = System.nanoTime();
		while (!condition.getAsBoolean() && System.nanoTime() - start < timeout.toNanos()) {
			Load.pause(Duration.ofMillis(20).toNanos());
		}
		return condition.getAsBoolean();
	}

}
