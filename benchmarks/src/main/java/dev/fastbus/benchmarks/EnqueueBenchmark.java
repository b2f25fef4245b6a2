package dev.fastbus.benchmarks;

import java.util.Locale;
import java.util.concurrent.TimeUnit;

import dev.fastbus.Broadcaster;
import dev.fastbus.Receipt;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.TearDown;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

import org.springframework.context.ConfigurableApplicationContext;

/**
 * What a {@code retry} broadcast costs its caller: validating, copying, queueing and
 * counting. The in-memory store keeps the database out of it.
 */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 3, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(1)
@SuppressWarnings("NullAway.Init")
public class EnqueueBenchmark {

	private final Workload workload = Workload.base();

	private ConfigurableApplicationContext context;

	private Broadcaster broadcaster;

	private long sent;

	static void run() throws RunnerException {
		RunResult result = new Runner(new OptionsBuilder().include(EnqueueBenchmark.class.getName())
			.shouldFailOnError(true)
			.verbosity(VerboseMode.SILENT)
			.build()).runSingle();
		System.out.printf(Locale.ROOT, "One `retry` broadcast of 256 bytes (JMH): %.0f ± %.0f ns%n%n",
				result.getPrimaryResult().getScore(), result.getPrimaryResult().getScoreError());
	}

	@Setup
	public void start() {
		this.context = Instance.application().properties("fastbus.store=memory").run();
		this.broadcaster = this.context.getBean(Broadcaster.class);
	}

	@Benchmark
	public Receipt broadcast() {
		this.sent++;
		return this.broadcaster.broadcast(this.workload.channel(this.sent), this.workload.payload(this.sent));
	}

	@TearDown
	public void stop() {
		this.context.close();
	}

}
