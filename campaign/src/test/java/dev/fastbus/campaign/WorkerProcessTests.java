package dev.fastbus.campaign;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Set;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.DisabledOnOs;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

import dev.fastbus.campaign.check.Violations;
import dev.fastbus.campaign.check.Violations.Rule;
import dev.fastbus.campaign.history.LifeFiles;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.contentOf;

@DisabledOnOs(OS.WINDOWS)
class WorkerProcessTests {

	@TempDir
	Path directory;

	@Test
	void workerThatHangsHasStalled() {
		assertThat(brokenBy("read command; read never", Duration.ofMillis(50))).containsExactly(Rule.STALLED);
	}

	@Test
	void workerThatEndsByItselfHasDied() {
		assertThat(brokenBy("read command; exit 1", Waits.LONGEST)).containsExactly(Rule.DIED);
	}

	@Test
	@EnabledOnOs(OS.LINUX)
	void frozenWorkerStandsStillAndThenGoesOn() throws IOException {
		Path pid = this.directory.resolve("pid");
		WorkerProcess worker = new WorkerProcess(
				List.of("sh", "-c", "echo $$ >$0; echo ready; while read command; do echo true; done", pid.toString()),
				new LifeFiles(this.directory, 1), Waits.LONGEST);
		try {
			assertThat(worker.starts()).isTrue();
			File status = new File("/proc/" + Files.readString(pid).strip() + "/status");

			assertThat(worker.whileFrozen(() -> Waits.happens(() -> contentOf(status).contains("(stopped)")))).isTrue();

			assertThat(worker.tell("go")).isTrue();
		}
		finally {
			worker.kill();
		}
	}

	private Set<Rule> brokenBy(String script, Duration patience) {
		WorkerProcess worker = new WorkerProcess(List.of("sh", "-c", script), new LifeFiles(this.directory, 1),
				patience);
		Violations violations = new Violations();
		catchThrowableOfType(WorkerProcess.Failure.class, () -> worker.tell("quiesce")).addTo(violations);
		return violations.counts().keySet();
	}

}
