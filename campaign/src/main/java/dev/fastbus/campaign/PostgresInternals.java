package dev.fastbus.campaign;

import java.util.List;

import dev.fastbus.testbed.Partway;

/**
 * All that the campaign knows of fastbus's schema. It must hold for every release that a
 * campaign is to run against. Workers use the public API alone.
 */
final class PostgresInternals {

	static final Requests REQUESTS = new Requests(".append", ".fence", ".read", List.of(".fence", ".read", "COMMIT",
			"COMMIT", ".trim", ".advance_", ".renew_listener", ".renew_member", "_staged"),
			(random) -> switch (random.nextInt(6)) {
				case 0 -> Partway.beforeLast('E');
				case 1, 2 -> Partway.fraction(random.nextDouble());
				// The statement has run and has its locks, but isn't committed.
				default -> Partway.beforeLast('S');
			});

	static final String HEAD = "SELECT sequence FROM fastbus_log.head";

	static final String DURABLE_POSITION = "SELECT min(sequence) FROM fastbus_log.listener";

	static final String KEYED_LISTENERS = "SELECT count(*) FROM fastbus_log.listener WHERE name = 'keyed'";

	/** Needs a release that has partitions. */
	static final String KEYED_SHARES = "SELECT count(*) FROM fastbus_log.listener_partition WHERE name = 'keyed' AND owned GROUP BY owner";

	static final String ADVANCE_SOURCE = "SELECT pg_get_functiondef('fastbus_log.advance_partitions_at'::regproc)";

	/**
	 * The condition in that source by which only a partition's owner moves it, and only
	 * once.
	 */
	static final String IS_CURRENT = "token = p_tokens[i]\n              AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]";

	static final String STAGED_COUNT = "SELECT count(*) FROM fastbus_log.staged";

	static final String LOCK_LOG = "SELECT FROM fastbus_log.bus FOR UPDATE";

	static final String APPEND_SOURCE = "SELECT pg_get_functiondef('fastbus_log.append'::regproc)";

	/** The conditions in the append by which it turns an attempt down. */
	static final String IS_FENCED = "p_generation < number";

	static final String IS_REPEAT = "p_first_ticket <= last_ticket";

	/** Copies the ids of each new batch, from its payloads or else from its headers. */
	static final String COPY_BATCHES = """
			CREATE FUNCTION campaign.copy() RETURNS trigger LANGUAGE plpgsql AS $$
			DECLARE
			    body bytea := NEW.body || ''::bytea;
			    ids bytea := body;
			    names text[] := string_to_array(btrim(NEW.channels, chr(10)), chr(10));
			BEGIN
			    IF NEW.headers IS NOT NULL OR NEW.lifetimes IS NOT NULL OR octet_length(body) <> 8 * cardinality(NEW.ends) THEN
			        SELECT string_agg(CASE WHEN starts_with(names[m.channel], '.') THEN int8send(-1)
			            WHEN m.stop - m.start >= 8 THEN substring(body FROM m.start + 1 FOR 8)
			            ELSE int8send((m.headers::jsonb ->> 'id')::bigint) END, ''::bytea ORDER BY m.number) INTO ids
			        FROM unnest(0 || NEW.ends[:cardinality(NEW.ends) - 1], NEW.ends, NEW.headers, NEW.channel_indexes)
			            WITH ORDINALITY AS m (start, stop, headers, channel, number);
			    END IF;
			    INSERT INTO campaign.audit VALUES (NEW.first_sequence, NEW.id, coalesce(ids, ''), NEW.notice);
			    RETURN NULL;
			END $$;
			CREATE TRIGGER audit AFTER INSERT ON fastbus_log.batch FOR EACH ROW EXECUTE FUNCTION campaign.copy()""";

	private PostgresInternals() {
	}

}
