package dev.fastbus.sample;

import jakarta.servlet.http.HttpServletRequest;

import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/**
 * Answers a bad argument with a 400 that names the cause.
 */
@RestControllerAdvice
final class BadInput {

	static int requireRange(String name, int value, int max) {
		if (value < 1 || value > max) {
			throw new IllegalArgumentException("'" + name + "' must be from 1 to " + max + ", not " + value);
		}
		return value;
	}

	// Spring would cut the name at the semicolon, and so pick another channel.
	@SuppressWarnings("OrphanedFormatString")
	static void requireWholePath(HttpServletRequest request) {
		if (request.getRequestURI().contains(";")) {
			throw new IllegalArgumentException("Write a semicolon in a channel as %3B");
		}
	}

	@ExceptionHandler
	ResponseEntity<ProblemDetail> explain(IllegalArgumentException ex) {
		// The type is fixed because a client of a stream accepts only events.
		return ResponseEntity.badRequest()
			.contentType(MediaType.APPLICATION_PROBLEM_JSON)
			.body(ProblemDetail.forStatusAndDetail(HttpStatus.BAD_REQUEST, ex.getMessage()));
	}

}
