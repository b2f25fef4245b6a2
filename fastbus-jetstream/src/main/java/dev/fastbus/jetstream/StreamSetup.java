package dev.fastbus.jetstream;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

import dev.fastbus.store.DatabaseSetupException;
import dev.fastbus.store.LogException;
import dev.fastbus.store.SchemaMode;
import dev.fastbus.support.Deadline;
import io.nats.client.api.ServerInfo;

/**
 * Creates one of a bus's two streams, or checks that the one that exists cannot lose
 * messages by its own settings.
 *
 * @param stream the stream
 * @param subjects what it must store
 * @param bucket whether it is the bucket's
 * @param mode whether it may be created
 */
record StreamSetup(RemoteStream stream, String subjects, boolean bucket, SchemaMode mode) {

	private static final int CLUSTER_REPLICAS = 3;

	private static final long LEAST_CAPACITY = 127 * 1024;

	/** Returns the stream's {@code config} and {@code state}, once it exists. */
	Reply ensure(ServerInfo server, Deadline deadline) {
		Reply info = this.stream.find(deadline);
		if (info == null && this.mode != SchemaMode.MIGRATE) {
			throw new DatabaseSetupException("JetStream has no stream " + this.stream.name() + ".",
					"Set fastbus.schema.mode to migrate, or create it with this configuration: " + config(server),
					null);
		}
		if (info == null) {
			create(server, deadline);
			info = this.stream.find(deadline);
		}
		if (info == null) {
			throw Failures.unsent("the stream " + this.stream.name() + " is being created");
		}
		return info;
	}

	private void create(ServerInfo server, Deadline deadline) {
		try {
			this.stream.create(config(server), deadline);
		}
		catch (LogException ex) {
			if (ex.kind().isRetryable()) {
				throw ex;
			}
			throw new DatabaseSetupException(ex.getMessage() + ".",
					"Mend that, or create the stream yourself, starting from this configuration: " + config(server),
					ex);
		}
	}

	LeaderWatch newLeaderWatch() {
		return new LeaderWatch(this.stream, this.subjects.replace(">", "probe"));
	}

	static boolean isClustered(ServerInfo server) {
		return server.getCluster() != null && !server.getCluster().isEmpty();
	}

	private String config(ServerInfo server) {
		return String.format(Locale.ROOT,
				"{\"name\":\"%s\",\"subjects\":[\"%s\"],\"storage\":\"file\",\"retention\":\"limits\","
						+ "\"discard\":\"new\",\"deny_delete\":true,\"num_replicas\":%d%s}",
				this.stream.name(), this.subjects, isClustered(server) ? CLUSTER_REPLICAS : 1,
				this.bucket ? ",\"max_msgs_per_subject\":1,\"allow_rollup_hdrs\":true" : "");
	}

	void check(Reply info) {
		Reply config = info.object("config");
		List<String> faults = new ArrayList<>();
		Map<String, Boolean> rules = new LinkedHashMap<>();
		rules.put("subjects must be " + this.subjects, config.texts("subjects").equals(List.of(this.subjects)));
		rules.put("storage must be file", config.text("storage").equals("file"));
		rules.put("retention must be limits", config.text("retention").equals("limits"));
		rules.put("max_age must be unlimited", config.number("max_age") <= 0);
		rules.put("max_msgs must be unlimited", config.number("max_msgs") <= 0);
		rules.put("max_msgs_per_subject must be unlimited", this.bucket || config.number("max_msgs_per_subject") <= 0);
		rules.put("max_bytes needs discard new",
				config.number("max_bytes") <= 0 || config.text("discard").equals("new"));
		for (String flag : List.of("no_ack", "sealed", "deny_purge", "discard_new_per_subject")) {
			rules.put(flag + " must be off", !config.flag(flag));
		}
		for (String field : List.of("mirror", "sources", "subject_transform")) {
			rules.put(field + " must not be set", !config.has(field));
		}
		rules.put("persist_mode must not be async", !config.text("persist_mode").equals("async"));
		rules.put("max_msg_size and the server's max_payload must be 128KB or more",
				this.stream.capacity() >= LEAST_CAPACITY);
		rules.forEach((rule, kept) -> {
			if (!kept) {
				faults.add(rule);
			}
		});
		if (!faults.isEmpty()) {
			throw new DatabaseSetupException(
					"The JetStream stream " + this.stream.name() + " has settings with which fastbus cannot keep its "
							+ "promise: " + String.join("; ", faults) + ".",
					"Change them, or choose another fastbus.schema.name. To limit the log, use fastbus.retention.",
					null);
		}
	}

}
