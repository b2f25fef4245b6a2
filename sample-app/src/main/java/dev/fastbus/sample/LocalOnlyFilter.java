package dev.fastbus.sample;

import java.io.IOException;
import java.util.Locale;
import java.util.Set;

import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;

import org.springframework.http.MediaType;
import org.springframework.stereotype.Component;
import org.springframework.web.filter.OncePerRequestFilter;

/**
 * The sample has no login, and binding to loopback doesn't keep out other sites that are
 * open in the same browser. They could post a form here, or point a name of their own at
 * 127.0.0.1.
 */
@Component
final class LocalOnlyFilter extends OncePerRequestFilter {

	private static final Set<String> HOSTS = Set.of("localhost", "127.0.0.1", "[::1]");

	private static final Set<String> READING = Set.of("GET", "HEAD");

	@Override
	protected void doFilterInternal(HttpServletRequest request, HttpServletResponse response, FilterChain chain)
			throws ServletException, IOException {
		response.setHeader("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'");
		response.setHeader("X-Content-Type-Options", "nosniff");
		if (!HOSTS.contains(request.getServerName().toLowerCase(Locale.ROOT))) {
			refuse(response, "The sample answers only as localhost or 127.0.0.1");
		}
		else if (!READING.contains(request.getMethod()) && isCrossSite(request)) {
			refuse(response, "The sample refuses requests from other sites");
		}
		else {
			chain.doFilter(request, response);
		}
	}

	// Browsers send one of these headers or both. Clients such as curl send neither.
	private static boolean isCrossSite(HttpServletRequest request) {
		String site = request.getHeader("Sec-Fetch-Site");
		String origin = request.getHeader("Origin");
		return (site != null && !site.equals("same-origin"))
				|| (origin != null && !origin.equalsIgnoreCase("http://" + request.getHeader("Host")));
	}

	private static void refuse(HttpServletResponse response, String detail) throws IOException {
		response.setStatus(HttpServletResponse.SC_FORBIDDEN);
		response.setContentType(MediaType.APPLICATION_PROBLEM_JSON_VALUE);
		response.getWriter().write("{\"title\":\"Forbidden\",\"status\":403,\"detail\":\"" + detail + "\"}");
	}

}
