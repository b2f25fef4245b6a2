package dev.fastbus.cache;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.time.MonthDay;
import java.time.OffsetDateTime;
import java.time.OffsetTime;
import java.time.Period;
import java.time.Year;
import java.time.YearMonth;
import java.time.ZoneId;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.Collection;
import java.util.Currency;
import java.util.Date;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.stream.LongStream;

import org.jspecify.annotations.Nullable;

import org.springframework.beans.DirectFieldAccessor;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.util.ObjectUtils;

/**
 * Gives a key a number that equal keys have in every JVM and version. Different keys may
 * share one, which only evicts too much. Instances of different versions compare these
 * numbers, so the way of computing them must never change.
 */
final class KeyForms {

	/** The form of a key whose equality is not known. It stands for every key. */
	static final long NONE = 0;

	private static final int MAX_DEPTH = 16;

	// Their equal values have the same, specified text.
	private static final Set<Class<?>> AS_TEXT = Set.of(String.class, Character.class, Boolean.class, Byte.class,
			Short.class, Integer.class, Long.class, BigInteger.class, BigDecimal.class, UUID.class, Currency.class,
			Instant.class, LocalDate.class, LocalTime.class, LocalDateTime.class, OffsetTime.class,
			OffsetDateTime.class, ZonedDateTime.class, Period.class, Year.class, YearMonth.class, MonthDay.class);

	private KeyForms() {
	}

	static long of(Object key) {
		return of(key, 0);
	}

	private static long of(@Nullable Object value, int depth) {
		if (value == null) {
			return ofText("");
		}
		String text = textOf(value);
		if (text != null) {
			return ofText(text);
		}
		if (depth == MAX_DEPTH) {
			return NONE;
		}
		if (value instanceof SimpleKey) {
			return ofParameter(new DirectFieldAccessor(value).getPropertyValue("params"), depth);
		}
		boolean unordered = value instanceof Set || value instanceof Map;
		Collection<?> parts = partsOf(value);
		if (parts == null) {
			return NONE;
		}
		LongStream forms = parts.stream().mapToLong((part) -> of(part, depth + 1));
		return combine(unordered ? forms.sorted() : forms);
	}

	// Only in a SimpleKey are arrays equal by their elements.
	private static long ofParameter(@Nullable Object value, int depth) {
		if (!ObjectUtils.isArray(value) || depth == MAX_DEPTH) {
			return of(value, depth);
		}
		return combine(
				Arrays.stream(ObjectUtils.toObjectArray(value)).mapToLong((part) -> ofParameter(part, depth + 1)));
	}

	private static @Nullable String textOf(Object value) {
		if (AS_TEXT.contains(value.getClass()) || value instanceof ZoneId) {
			return value.toString();
		}
		if (value instanceof Enum<?> constant) {
			return constant.name();
		}
		if (value instanceof Double || value instanceof Float) {
			return Double.toHexString(((Number) value).doubleValue());
		}
		if (value instanceof Duration duration) {
			return duration.getSeconds() + "s" + duration.getNano();
		}
		if (value instanceof Date date) {
			return millisOf(date);
		}
		if (value instanceof Locale locale) {
			return locale.toLanguageTag();
		}
		return (value instanceof Class<?> type) ? type.getName() : null;
	}

	@SuppressWarnings("JavaUtilDate")
	private static String millisOf(Date date) {
		return Long.toString(date.getTime());
	}

	private static @Nullable Collection<?> partsOf(Object value) {
		if (value instanceof List || value instanceof Set) {
			return (Collection<?>) value;
		}
		if (value instanceof Map<?, ?> map) {
			return map.entrySet();
		}
		if (value instanceof Map.Entry<?, ?> entry) {
			return Arrays.asList(entry.getKey(), entry.getValue());
		}
		if (value instanceof Optional<?> optional) {
			return optional.stream().toList();
		}
		return (value instanceof Record) ? RecordKeys.componentsOf(value) : null;
	}

	private static long combine(LongStream forms) {
		long[] parts = forms.toArray();
		if (LongStream.of(parts).anyMatch((part) -> part == NONE)) {
			return NONE;
		}
		ByteBuffer bytes = ByteBuffer.allocate(parts.length * Long.BYTES + 1);
		bytes.asLongBuffer().put(parts);
		return digest(bytes.array());
	}

	private static long ofText(String text) {
		return digest(text.getBytes(StandardCharsets.UTF_8));
	}

	private static long digest(byte[] bytes) {
		try {
			return ByteBuffer.wrap(MessageDigest.getInstance("SHA-256").digest(bytes)).getLong() | 1;
		}
		catch (NoSuchAlgorithmException ex) {
			throw new IllegalStateException("Every JVM has SHA-256", ex);
		}
	}

}
