package dev.fastbus.support;

import java.net.InetAddress;
import java.net.UnknownHostException;

/**
 * Names this process for operators. The first use looks up the host, which can be slow.
 */
public final class ThisProcess {

	/** The name of the host, in printable ASCII. */
	public static final String HOST = host().replaceAll("[^\\p{Graph}]", "?");

	/** The process's id and its host. */
	public static final String NAME = ProcessHandle.current().pid() + "@" + HOST;

	private ThisProcess() {
	}

	private static String host() {
		try {
			String name = System.getenv("HOSTNAME");
			return (name != null) ? name : InetAddress.getLocalHost().getHostName();
		}
		catch (UnknownHostException ex) {
			return "unknown";
		}
	}

}
