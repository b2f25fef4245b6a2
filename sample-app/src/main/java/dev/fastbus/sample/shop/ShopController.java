package dev.fastbus.sample.shop;

import java.util.List;
import java.util.Map;

import dev.fastbus.DeadLetter;
import dev.fastbus.DeadLetters;
import dev.fastbus.FastbusException;

import org.springframework.dao.DataAccessException;
import org.springframework.http.HttpStatus;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.transaction.TransactionException;
import org.springframework.util.Assert;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/**
 * The shop's routes, the same on every instance.
 */
@RestController
@RequestMapping("/api/shop")
final class ShopController {

	private static final int MAX_TEXT = 100;

	private static final int PAGE = 48;

	private final Prices prices;

	private final Orders orders;

	private final DeadLetters deadLetters;

	ShopController(Prices prices, Orders orders, DeadLetters deadLetters) {
		this.prices = prices;
		this.orders = orders;
		this.deadLetters = deadLetters;
	}

	@GetMapping("/price")
	Prices.Price price() {
		return this.prices.current();
	}

	@PostMapping("/price/raise")
	@ResponseStatus(HttpStatus.NO_CONTENT)
	void raise() {
		this.prices.raise();
	}

	@GetMapping("/orders")
	List<Orders.Order> orders() {
		return this.orders.recent(PAGE);
	}

	@PostMapping("/orders")
	Map<String, Long> place(@RequestParam String customer, @RequestParam(defaultValue = "") String address) {
		Assert.hasText(customer, "'customer' must not be blank");
		return Map.of("id", this.orders.place(text("customer", customer), text("address", address)));
	}

	@PostMapping("/orders/{id}")
	ResponseEntity<Void> changeAddress(@PathVariable long id, @RequestParam String address) {
		return doneIf(this.orders.changeAddress(id, text("address", address)));
	}

	@GetMapping("/dead-letters")
	List<Letter> deadLetters() {
		return this.deadLetters.list(Shipping.LISTENER, PAGE).stream().map(Letter::of).toList();
	}

	@PostMapping("/dead-letters/{sequence}/retry")
	ResponseEntity<Void> retry(@PathVariable long sequence) {
		return doneIf(this.deadLetters.retry(Shipping.LISTENER, sequence));
	}

	@ExceptionHandler({ DataAccessException.class, TransactionException.class, FastbusException.class })
	ProblemDetail unavailable(RuntimeException ex) {
		return ProblemDetail.forStatusAndDetail(HttpStatus.SERVICE_UNAVAILABLE, ex.getMessage());
	}

	private static String text(String name, String value) {
		Assert.isTrue(value.length() <= MAX_TEXT && value.chars().noneMatch(Character::isISOControl),
				"'" + name + "' must be one line of at most " + MAX_TEXT + " characters");
		return value.strip();
	}

	private static ResponseEntity<Void> doneIf(boolean found) {
		return ResponseEntity.status(found ? HttpStatus.NO_CONTENT : HttpStatus.NOT_FOUND).build();
	}

	record Letter(long sequence, String payload, int attempts, String error) {

		static Letter of(DeadLetter letter) {
			return new Letter(letter.message().sequence(), letter.message().text(), letter.attempts(), letter.error());
		}

	}

}
