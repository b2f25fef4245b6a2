package dev.fastbus.autoconfigure;

import org.springframework.beans.factory.DisposableBean;
import org.springframework.context.SmartLifecycle;

/**
 * Starts and stops a part that knows nothing of Spring, in a phase of the context's life.
 * Spring creates lifecycle beans even under lazy initialization.
 */
final class PhasedLifecycle implements SmartLifecycle, DisposableBean {

	private final int phase;

	private final Runnable start;

	private final Runnable stop;

	private volatile boolean running;

	PhasedLifecycle(int phase, Runnable start, Runnable stop) {
		this.phase = phase;
		this.start = start;
		this.stop = stop;
	}

	/** For a part that something else stops. */
	static PhasedLifecycle starting(int phase, Runnable start) {
		return new PhasedLifecycle(phase, start, () -> {
		});
	}

	/** For a part that the application doesn't use. */
	static PhasedLifecycle idle() {
		return starting(0, () -> {
		});
	}

	@Override
	public void start() {
		this.start.run();
		this.running = true;
	}

	@Override
	public void stop() {
		this.running = false;
		this.stop.run();
	}

	@Override
	public boolean isRunning() {
		return this.running;
	}

	@Override
	public int getPhase() {
		return this.phase;
	}

	@Override
	public void destroy() {
		if (this.running) {
			stop();
		}
	}

}
