package dev.fastbus.event.shop;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;

import com.fasterxml.jackson.annotation.JsonSubTypes;
import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.fastbus.BroadcastEvent;
import dev.fastbus.Gap;
import reactor.core.publisher.Mono;

import org.springframework.boot.autoconfigure.AutoConfigurationPackage;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.context.event.EventListener;
import org.springframework.transaction.event.TransactionPhase;
import org.springframework.transaction.event.TransactionalEventListener;

/**
 * An application that notes each call of a listener.
 */
@AutoConfigurationPackage
public class Shop {

	public final List<String> heard = new CopyOnWriteArrayList<>();

	public final CompletableFuture<String> answer = new CompletableFuture<>();

	private final ApplicationEventPublisher events;

	public Shop(ApplicationEventPublisher events) {
		this.events = events;
	}

	@EventListener
	void plain(Shipped event) {
		if (event.id().equals("poison")) {
			throw new IllegalStateException("Poison");
		}
		this.heard.add("plain " + event.id());
	}

	@TransactionalEventListener(phase = TransactionPhase.BEFORE_COMMIT)
	void before(Shipped event) {
		this.heard.add("before " + event.id());
	}

	@TransactionalEventListener
	void after(Shipped event) {
		this.heard.add("after " + event.id());
	}

	@TransactionalEventListener(phase = TransactionPhase.AFTER_ROLLBACK)
	Noted rolledBack(Shipped event) {
		return event.id().equals("regretted") ? new Noted("rollback") : null;
	}

	@EventListener
	Noted returnsAnother(Placed event) {
		this.events.publishEvent(new Unmarked());
		return new Noted("returned");
	}

	@TransactionalEventListener
	void publishesAnother(Placed event) {
		this.events.publishEvent(new Noted("published"));
	}

	@TransactionalEventListener
	void publishesAnotherIndirectly(Unmarked event) {
		this.events.publishEvent(new Noted("indirect"));
	}

	@EventListener
	CompletableFuture<Noted> returnsAFuture(Asked event) {
		return this.answer.thenApply((text) -> new Noted("future " + text));
	}

	@TransactionalEventListener
	Mono<Noted> returnsAMono(Asked event) {
		return Mono.fromFuture(this.answer).map((text) -> new Noted("mono " + text));
	}

	@EventListener
	void noted(Noted event) {
		this.heard.add("noted " + event.text);
	}

	@EventListener
	void paid(Card event) {
		this.heard.add("paid " + event.last4());
	}

	@EventListener
	void missed(Gap gap) {
		this.heard.add("gap " + gap.reason());
	}

	@BroadcastEvent("shop.shipped")
	public record Shipped(String id) {
	}

	@BroadcastEvent("shop.placed")
	public record Placed() {
	}

	@BroadcastEvent("shop.asked")
	public record Asked() {
	}

	@BroadcastEvent("shop.notes.added")
	public static class Noted {

		public String text;

		public Noted(String text) {
			this.text = text;
		}

	}

	@BroadcastEvent("shop.paid")
	@JsonTypeInfo(use = JsonTypeInfo.Id.NAME)
	@JsonSubTypes(@JsonSubTypes.Type(value = Card.class, name = "card"))
	interface Paid {

	}

	public record Card(String last4) implements Paid {
	}

	record Unmarked() {
	}

}
