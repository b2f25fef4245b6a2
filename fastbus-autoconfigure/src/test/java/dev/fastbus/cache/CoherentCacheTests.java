package dev.fastbus.cache;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;

import dev.fastbus.Cluster;
import dev.fastbus.receive.Instances;
import jakarta.persistence.EntityManager;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestInstance.Lifecycle;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.mock.web.MockHttpServletResponse;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.TransactionStatus;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionTemplate;

import static dev.fastbus.TestInstance.TIMEOUT;
import static dev.fastbus.receive.Inbox.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatException;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.junit.jupiter.params.provider.Arguments.argumentSet;
import static org.mockito.Mockito.mock;

/**
 * Two instances, one with Caffeine and one with the simple manager, each as the writer.
 */
@TestInstance(Lifecycle.PER_CLASS)
class CoherentCacheTests {

	private final Instances instances = new Instances();

	private Shop caffeine;

	private Shop simple;

	@BeforeAll
	void start() {
		this.caffeine = Shop.start(this.instances, "spring.cache.type=caffeine");
		this.simple = Shop.start(this.instances, "spring.cache.type=simple");
	}

	@BeforeEach
	void reset() {
		this.instances.database().execute("UPDATE price SET price = nullif('old', CASE id WHEN 3 THEN 'old' END)");
		this.caffeine.cache().clear();
		this.caffeine.reach(this.simple);
	}

	@AfterAll
	void stop() throws Exception {
		this.instances.afterEach(null);
	}

	Stream<Arguments> pairs() {
		return Stream.of(argumentSet("from Caffeine", this.caffeine, this.simple),
				argumentSet("to Caffeine", this.simple, this.caffeine));
	}

	Stream<Arguments> reads() {
		Map<String, BiFunction<Shop, Integer, String>> reads = new LinkedHashMap<>();
		reads.put("plain", (shop, id) -> shop.prices().get(id));
		reads.put("sync", (shop, id) -> shop.prices().getSync(id));
		reads.put("future", (shop, id) -> shop.prices().getLater(id).join());
		reads.put("sync future", (shop, id) -> shop.prices().getLaterSync(id).join());
		return reads.entrySet()
			.stream()
			.flatMap((read) -> Stream.of(
					argumentSet(read.getKey() + " from Caffeine", this.caffeine, this.simple, read.getValue()),
					argumentSet(read.getKey() + " to Caffeine", this.simple, this.caffeine, read.getValue())));
	}

	@ParameterizedTest
	@MethodSource("reads")
	void evictionReachesOnlyItsKeyAndALoadSendsNothing(Shop writer, Shop reader,
			BiFunction<Shop, Integer, String> read) {
		long head = reader.instance().bus().history().range().head().sequence();
		int loads = reader.prices().loads();
		for (int i = 0; i < 6; i++) {
			read.apply(reader, 1 + i % 3);
		}
		assertThat(read.apply(writer, 1)).isEqualTo("old");
		assertThat(reader.instance().bean(Cluster.class).mark(TIMEOUT).sequence()).isEqualTo(head);

		writer.prices().set(1, "new");

		assertThat(read.apply(writer, 1)).isEqualTo("new");
		writer.reach(reader);
		assertThat(Stream.of(1, 2, 3).map((id) -> read.apply(reader, id))).containsExactly("new", "old", null);
		assertThat(reader.prices().loads() - loads).isEqualTo(4);
	}

	@ParameterizedTest
	@MethodSource("reads")
	void loadThatAnEvictionOvertookIsNeitherKeptNorShared(Shop writer, Shop reader,
			BiFunction<Shop, Integer, String> read) {
		AtomicReference<String> meanwhile = new AtomicReference<>();
		reader.prices().afterNextRead(() -> elsewhere(() -> {
			writer.prices().set(1, "new");
			writer.reach(reader);
			meanwhile.set(read.apply(reader, 1));
		}));

		assertThat(read.apply(reader, 1)).isEqualTo("old");

		assertThat(meanwhile).hasValue("new");
		assertThat(read.apply(reader, 1)).isEqualTo("new");
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void syncCallersShareOneLoadAndTheNextTriesIfItFails(Shop shop, Shop other) throws Exception {
		int loads = shop.prices().loads();
		List<FutureTask<String>> waiting = new ArrayList<>();
		shop.prices().afterNextRead(() -> {
			for (int i = 0; i < 3; i++) {
				waiting.add(new FutureTask<>(() -> shop.prices().getSync(1)));
				Thread thread = new Thread(waiting.get(i));
				thread.start();
				eventually().until(() -> thread.getState() == Thread.State.WAITING);
			}
			throw new IllegalStateException("the first load");
		});

		assertThatIllegalStateException().isThrownBy(() -> shop.prices().getSync(1)).withMessage("the first load");

		assertThat(waiting).allSatisfy((task) -> assertThat(task).succeedsWithin(TIMEOUT).isEqualTo("old"));
		assertThat(shop.prices().loads() - loads).isEqualTo(2);
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void putStaysHereAndEvictsElsewhere(Shop writer, Shop reader) {
		reader.prices().get(1);
		reader.prices().get(2);

		writer.prices().put(1, "new");
		writer.inTransaction(() -> writer.prices().put(2, "new"));
		writer.reach(writer, reader);

		assertThat(reader.cache().get(1)).isNull();
		assertThat(reader.cache().get(2)).isNull();
		assertThat(writer.cache().get(1, String.class)).isEqualTo("new");
		assertThat(writer.cache().get(2, String.class)).isEqualTo("new");
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void putThatALaterWriteOvertookIsNotKept(Shop slow, Shop quick) {
		slow.prices().afterNextRead(() -> {
			quick.prices().put(1, "second");
			quick.reach(slow);
		});

		slow.prices().put(1, "first");

		assertThat(slow.prices().get(1)).isEqualTo("second");
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void allEntriesAndBeforeInvocationReachTheOthers(Shop writer, Shop reader) {
		long clears = reader.instance().count("cache.clears", "cause", "remote");
		long evictions = reader.instance().count("cache.evictions", "cause", "remote");
		reader.prices().get(1);
		writer.prices().setAll("all");
		writer.reach(reader);
		assertThat(reader.prices().get(1)).isEqualTo("all");

		assertThatIllegalStateException().isThrownBy(() -> writer.prices().setAndFail(1, "failed"));
		writer.reach(reader);

		assertThat(reader.prices().get(1)).isEqualTo("failed");
		assertThat(reader.instance().count("cache.clears", "cause", "remote")).isEqualTo(clears + 1);
		assertThat(reader.instance().count("cache.evictions", "cause", "remote")).isEqualTo(evictions + 2);
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void directUseIsCoherentToo(Shop writer, Shop reader) {
		Cache kept = reader.cache();
		assertThat(kept.get("k", () -> "loaded")).isEqualTo("loaded");
		assertThat(kept.putIfAbsent("k", "other").get()).isEqualTo("loaded");

		Cache fresh = writer.cache();
		assertThat(fresh.get("k")).isNull();
		fresh.put("k", "written");
		writer.reach(reader);
		assertThat(kept.get("k")).isNull();

		assertThat(fresh.evictIfPresent("k")).isTrue();
		writer.reach(reader);
		kept.put("k", "loaded before that eviction");
		assertThat(kept.get("k")).isNull();
		kept.put("k", "loaded after it");
		assertThat(kept.get("k", String.class)).isEqualTo("loaded after it");

		writer.instance().bean(CacheManager.class).resetCaches();
		writer.reach(reader);
		assertThat(kept.get("k")).isNull();
		reader.reach(writer);
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void keyWithNoFormClearsTheOthersButNotItsOwnCache(Shop writer, Shop reader) {
		writer.prices().get(1);
		reader.prices().get(1);

		writer.cache().evict(new StringBuilder("no form"));
		writer.reach(writer, reader);

		assertThat(reader.cache().get(1)).isNull();
		assertThat(writer.cache().get(1)).isNotNull();
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void transactionSeesItsOwnWriteAndNobodyElseDoesBeforeTheCommit(Shop writer, Shop reader) {
		reader.prices().get(1);
		writer.prices().get(1);

		writer.inTransaction(() -> {
			writer.prices().set(1, "new");
			assertThat(writer.prices().get(1)).isEqualTo("new");
			int loads = writer.prices().loads();
			assertThat(writer.prices().getSync(1)).isEqualTo("new");
			assertThat(writer.prices().loads()).isEqualTo(loads);
			elsewhere(() -> assertThat(writer.prices().get(1)).isEqualTo("old"));
		});

		assertThat(writer.cache().get(1, String.class)).isEqualTo("new");
		writer.reach(reader);
		assertThat(reader.prices().get(1)).isEqualTo("new");
		assertThat(this.instances.database()
			.queryStrings("SELECT (writer IS NULL)::text FROM fastbus_log.batch ORDER BY last_sequence DESC LIMIT 1"))
			.as("staged")
			.containsExactly("true");
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void valuesOfWorkThatIsUndoneAreNeverKept(Shop shop, Shop other) {
		TransactionTemplate nested = new TransactionTemplate(shop.transactions().getTransactionManager());
		nested.setPropagationBehavior(TransactionDefinition.PROPAGATION_NESTED);
		Consumer<TransactionStatus> undone = (status) -> {
			shop.prices().put(1, "undone");
			shop.prices().write(2, "undone");
			shop.prices().get(2);
			status.setRollbackOnly();
		};

		shop.transactions().executeWithoutResult(undone);
		assertThat(Stream.of(1, 2).map(shop.cache()::get)).containsOnlyNulls();

		shop.inTransaction(() -> nested.executeWithoutResult(undone));
		assertThat(Stream.of(1, 2).map(shop.cache()::get)).containsOnlyNulls();

		shop.inTransaction(() -> {
			shop.prices().put(1, "aborted");
			assertThatException().isThrownBy(() -> shop.instance().bean(JdbcTemplate.class).execute("SELECT 1/0"));
		});
		assertThat(shop.prices().get(1)).isEqualTo("old");
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void loadInATransactionCountsAsBegunWithIt(Shop writer, Shop reader) {
		TransactionTemplate snapshot = new TransactionTemplate(reader.transactions().getTransactionManager());
		snapshot.setIsolationLevel(TransactionDefinition.ISOLATION_REPEATABLE_READ);

		snapshot.executeWithoutResult((status) -> {
			reader.prices().get(2);
			elsewhere(() -> {
				writer.prices().set(1, "new");
				writer.reach(reader);
			});
			assertThat(reader.prices().get(1)).isEqualTo("old");
		});

		assertThat(reader.prices().get(1)).isEqualTo("new");
		assertThat(reader.cache().get(2, String.class)).isEqualTo("old");
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void evictionAfterAnInnerTransactionDoesNotWaitForTheOuter(Shop writer, Shop reader) {
		TransactionTemplate inner = new TransactionTemplate(writer.transactions().getTransactionManager());
		inner.setPropagationBehavior(TransactionDefinition.PROPAGATION_REQUIRES_NEW);
		reader.prices().get(1);

		writer.inTransaction(() -> {
			inner.executeWithoutResult((status) -> writer.prices().write(1, "new"));
			writer.cache().evict(1);
			elsewhere(() -> {
				writer.reach(reader);
				assertThat(reader.prices().get(1)).isEqualTo("new");
			});
		});
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void evictionInAReadOnlyTransactionIsSentAfterIt(Shop writer, Shop reader) {
		TransactionTemplate readOnly = new TransactionTemplate(writer.transactions().getTransactionManager());
		readOnly.setReadOnly(true);
		reader.prices().get(1);

		readOnly.executeWithoutResult((status) -> writer.cache().evict(1));
		writer.reach(reader);

		assertThat(reader.cache().get(1)).isNull();
	}

	@ParameterizedTest
	@MethodSource("pairs")
	void whatIsLoadedBetweenAnEarlyEvictionAndItsWriteIsEvictedToo(Shop writer, Shop reader) {
		writer.prices().evictAndThen(1, () -> {
			writer.reach(reader);
			reader.prices().get(1);
			writer.prices().get(1);
			writer.prices().write(1, "new");
		});

		assertThat(writer.prices().get(1)).isEqualTo("new");
		writer.reach(reader);
		assertThat(reader.prices().get(1)).isEqualTo("new");
	}

	@ParameterizedTest
	@ValueSource(ints = { 1, 1000 })
	void directLoadIsCheckedHoweverManyOtherKeysWereMissedSince(int others) {
		Cache cache = this.simple.cache();
		elsewhere(() -> {
			IntStream.rangeClosed(1, 1 + others).forEach(cache::get);
			elsewhere(() -> this.caffeine.prices().set(1, "new"));
			this.caffeine.reach(this.simple);
			cache.put(1, "old");
		});

		assertThat(cache.get(1)).isNull();
		this.simple.reach(this.caffeine);
	}

	@Test
	void evictionInATransactionThatJoinsACommittedOneIsSentNotStaged() {
		this.simple.prices().get(1);

		this.caffeine.inTransaction(
				() -> TransactionSynchronizationManager.registerSynchronization(new TransactionSynchronization() {
					@Override
					public void afterCompletion(int status) {
						CoherentCacheTests.this.caffeine
							.inTransaction(() -> CoherentCacheTests.this.caffeine.cache().evict(1));
					}
				}));

		eventually().until(() -> this.simple.cache().get(1) == null);
		assertThat(this.instances.database()
			.queryStrings("SELECT (writer IS NULL)::text FROM fastbus_log.batch ORDER BY last_sequence DESC LIMIT 1"))
			.containsExactly("false");
	}

	@Test
	void loadThroughAnOpenPersistenceContextCountsAsBegunWithItsRequest() throws Exception {
		TransactionSynchronizationManager.bindResource(this, new EntityManagerHolder(mock(EntityManager.class)));
		try {
			new PersistenceContexts.RequestFilter().doFilter(new MockHttpServletRequest(),
					new MockHttpServletResponse(), (request, response) -> {
						elsewhere(() -> this.simple.cache().evict(1));
						Stream.of(1, 2).forEach(this.simple.prices()::get);
					});
			this.simple.prices().get(3);
		}
		finally {
			TransactionSynchronizationManager.unbindResource(this);
		}

		assertThat(Stream.of(1, 2, 3).filter((id) -> this.simple.cache().get(id) != null)).containsExactly(2);
		this.simple.reach(this.caffeine);
	}

	@Test
	void putThroughAnOpenPersistenceContextCountsAsBegunWithItsRequest() throws Exception {
		TransactionSynchronizationManager.bindResource(this, new EntityManagerHolder(mock(EntityManager.class)));
		try {
			new PersistenceContexts.RequestFilter().doFilter(new MockHttpServletRequest(),
					new MockHttpServletResponse(), (request, response) -> {
						elsewhere(() -> this.simple.cache().evict(1));
						Stream.of(1, 2).forEach((id) -> this.simple.prices().put(id, "new"));
					});
		}
		finally {
			TransactionSynchronizationManager.unbindResource(this);
		}

		assertThat(Stream.of(1, 2).filter((id) -> this.simple.cache().get(id) != null)).containsExactly(2);
		this.simple.reach(this.caffeine);
	}

	@Test
	void earlyEvictionIsRepeatedWhenItsMonoHasEnded() {
		this.simple.prices().evictAndLater(1, () -> {
			elsewhere(() -> this.simple.prices().get(1));
			this.simple.prices().write(1, "new");
		}).block();

		assertThat(this.simple.prices().get(1)).isEqualTo("new");
		this.simple.reach(this.caffeine);
	}

	// Another thread that is linking the caches clears them, and this one waits for it.
	@Test
	void putIfAbsentWaitsForTheLinkWithoutTheCachesLock() {
		EvictionTimes times = new EvictionTimes();
		LocalCache local = new LocalCache(new ConcurrentMapCache("early"), times);
		CoherentCache cache = new CoherentCache(new CacheAccess(local, times, () -> {
			elsewhere(() -> local.evict(KeyForms.NONE));
			throw new IllegalStateException("Cleared");
		}));

		assertThatIllegalStateException().isThrownBy(() -> cache.putIfAbsent(1, "a")).withMessage("Cleared");
	}

	private static void elsewhere(Runnable work) {
		CompletableFuture.runAsync(work, (task) -> new Thread(task).start()).orTimeout(30, TimeUnit.SECONDS).join();
	}

}
