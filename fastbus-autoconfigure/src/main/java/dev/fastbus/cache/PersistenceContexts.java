package dev.fastbus.cache;

import java.io.IOException;
import java.util.OptionalLong;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.jspecify.annotations.Nullable;

import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import org.springframework.web.filter.OncePerRequestFilter;

/**
 * Knows how old the calling thread's JPA persistence context can be. With open-in-view it
 * is older than any transaction.
 */
public final class PersistenceContexts {

	private static final boolean JPA = ClassUtils.isPresent("org.springframework.orm.jpa.EntityManagerHolder",
			PersistenceContexts.class.getClassLoader());

	private static final ThreadLocal<@Nullable Long> REQUEST_BEGAN_AT = new ThreadLocal<>();

	private PersistenceContexts() {
	}

	static boolean isOpen() {
		return JPA && TransactionSynchronizationManager.getResourceMap().values().stream().anyMatch(Jpa::isHolder);
	}

	static OptionalLong requestBeganAt() {
		Long nanoTime = REQUEST_BEGAN_AT.get();
		return (nanoTime != null) ? OptionalLong.of(nanoTime) : OptionalLong.empty();
	}

	/**
	 * Notes when each request begins.
	 */
	public static final class RequestFilter extends OncePerRequestFilter {

		@Override
		protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
				throws ServletException, IOException {
			REQUEST_BEGAN_AT.set(System.nanoTime());
			try {
				chain.doFilter(request, response);
			}
			finally {
				REQUEST_BEGAN_AT.remove();
			}
		}

	}

	private static final class Jpa {

		static boolean isHolder(Object resource) {
			return resource instanceof EntityManagerHolder;
		}

	}

}
