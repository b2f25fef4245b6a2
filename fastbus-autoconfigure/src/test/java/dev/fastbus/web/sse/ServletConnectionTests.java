package dev.fastbus.web.sse;

import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ScheduledExecutorService;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ServletOutputStream;
import org.junit.jupiter.api.Test;

import static dev.fastbus.TestInstance.TIMEOUT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.mockito.BDDMockito.given;
import static org.mockito.BDDMockito.willAnswer;
import static org.mockito.Mockito.RETURNS_DEEP_STUBS;
import static org.mockito.Mockito.mock;

class ServletConnectionTests {

	@Test
	void containersCallbackOutlastsAWriteThatIsFailingOnAnotherThread() throws Exception {
		AsyncContext context = mock(AsyncContext.class, RETURNS_DEEP_STUBS);
		ServletOutputStream out = context.getResponse().getOutputStream();
		Connection.Listener listener = mock(Connection.Listener.class);
		ServletConnection connection = new ServletConnection(context, listener, mock(ScheduledExecutorService.class));
		CompletableFuture<Void> writing = new CompletableFuture<>();
		CompletableFuture<Void> fail = new CompletableFuture<>();
		given(out.isReady()).willReturn(true);
		willAnswer((call) -> {
			writing.complete(null);
			fail.join();
			throw new IOException("Broken pipe");
		}).given(out).flush();
		willAnswer((call) -> {
			new Thread(() -> connection.update((buffer) -> buffer.add(Event.of(null, new byte[1], null)))).start();
			return writing.join();
		}).given(listener).drained();
		FutureTask<Void> callback = new FutureTask<>(() -> {
			connection.onWritePossible();
			return null;
		});
		Thread container = new Thread(callback);

		container.start();
		try {
			await().atMost(TIMEOUT)
				.until(() -> callback.isDone() || container.getState() == Thread.State.TIMED_WAITING);
			assertThat(callback).isNotDone();
		}
		finally {
			fail.complete(null);
		}
		assertThat(callback).succeedsWithin(TIMEOUT);
	}

}
