package dev.fastbus.receive;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

import dev.fastbus.DeliveryMode;
import dev.fastbus.OutgoingMessage;
import dev.fastbus.ReceivedMessage;
import dev.fastbus.StartPosition;
import dev.fastbus.Subscription;
import dev.fastbus.TestInstance;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

import org.springframework.transaction.support.TransactionTemplate;

import static org.assertj.core.api.Assertions.assertThat;

class LocalMessageTests {

	@RegisterExtension
	private final Instances instances = new Instances();

	@TempDir
	private Path spool;

	@Test
	void onlyTheSenderFindsAMessageLocalInEveryModeInAndOutsideTransactions() {
		TestInstance sender = this.instances.start("fastbus.spool.directory=" + this.spool);
		TestInstance other = this.instances.start();
		List<ReceivedMessage> here = follow(sender);
		List<ReceivedMessage> there = follow(other);

		for (DeliveryMode mode : DeliveryMode.values()) {
			Runnable send = () -> sender.broadcaster()
				.withMode(mode)
				.broadcast(OutgoingMessage.of("a." + mode.label(), "x").withHeader("h", "v"));
			send.run();
			sender.bean(TransactionTemplate.class).executeWithoutResult((status) -> send.run());
		}

		Inbox.eventually().until(() -> here.size() == 8 && there.size() == 8);
		assertThat(here).allMatch(ReceivedMessage::isLocal).allMatch((each) -> each.headers().equals(Map.of("h", "v")));
		assertThat(there).noneMatch(ReceivedMessage::isLocal).allMatch((each) -> each.headers().size() == 1);
		assertThat(sender.bus().history().latest("a.*", 10).byChannel().values()).allMatch(ReceivedMessage::isLocal);
		assertThat(other.bus().history().latest("a.*", 10).byChannel().values()).noneMatch(ReceivedMessage::isLocal);
		assertThat(this.instances.database().queryStrings("SELECT DISTINCT headers::text FROM fastbus_log.message"))
			.containsExactly("{\"h\": \"v\"}");
	}

	@Test
	void messageStaysLocalAcrossARestartOfTheContextAndOneFromSqlNeverIs() {
		TestInstance instance = this.instances.start();
		Instances.send(instance, "before", "x");
		instance.context().stop();
		instance.context().start();
		this.instances.database().execute("SELECT fastbus_log.broadcast('sql', 'x')");

		Inbox.eventually().until(() -> instance.bus().history().latest("sql").isPresent());
		assertThat(instance.bus().history().latest("before").orElseThrow().isLocal()).isTrue();
		assertThat(instance.bus().history().latest("sql").orElseThrow().isLocal()).isFalse();
	}

	@Test
	void internalMessagesReachOnlyTheirFollowersInTheSameApplication() {
		TestInstance sender = this.instances.start("spring.application.name=shop");
		TestInstance other = this.instances.start("spring.application.name=billing");
		Inbox everything = new Inbox();
		Inbox follower = new Inbox();
		Inbox foreign = new Inbox();
		Subscription all = sender.receiver().subscribe("**", StartPosition.earliest(), everything);
		sender.bus().internalChannel("test").follow(follower);
		Subscription foreigner = other.bus().internalChannel("test").follow(foreign).toCompletableFuture().join();

		sender.bus().internalChannel("test").send("own".getBytes(StandardCharsets.UTF_8));

		follower.expect("own");
		Instances.catchUp(all);
		Instances.catchUp(foreigner);
		assertThat(everything.entries()).isEmpty();
		assertThat(foreign.entries()).isEmpty();
		assertThat(sender.bus().history().page("**", StartPosition.earliest(), 10, 1000).messages()).isEmpty();
		assertThat(this.instances.database().queryLong("SELECT count(*) FROM fastbus_log.message")).isZero();
		assertThat(sender.count("messages.accepted") + sender.count("receive.messages")).isZero();
	}

	@Test
	void lostInternalMessageIsAGapForItsFollowersAlone() {
		TestInstance instance = this.instances.start();
		Inbox everything = new Inbox();
		Inbox follower = new Inbox();
		Subscription all = instance.receiver().subscribe("**", StartPosition.earliest(), everything);
		instance.bus().internalChannel("test").follow(follower);

		instance.context().stop();
		instance.bus().internalChannel("test").send(new byte[1]);
		instance.context().start();

		Inbox.eventually().until(() -> !follower.entries().isEmpty());
		assertThat(follower.entries()).singleElement().asString().contains("DISCARDED_BY_SENDER");
		Instances.catchUp(all);
		assertThat(everything.entries()).isEmpty();
		assertThat(this.instances.database().queryLong("SELECT count(notice) FROM fastbus_log.batch")).isZero();
		assertThat(instance.failures()).isEmpty();
	}

	private static List<ReceivedMessage> follow(TestInstance instance) {
		List<ReceivedMessage> messages = new CopyOnWriteArrayList<>();
		instance.receiver().subscribe("**", StartPosition.earliest(), new Inbox() {
			@Override
			public void onMessage(ReceivedMessage message) {
				messages.add(message);
			}
		});
		return messages;
	}

}
