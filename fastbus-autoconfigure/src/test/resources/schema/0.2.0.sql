-- Written by SchemaFixtureWriter. Never edit it: every later release must open it.


SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

CREATE SCHEMA fastbus_log;

CREATE SCHEMA fastbus_work;

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE fastbus_log.durable_lease (
    name text NOT NULL COLLATE pg_catalog."C",
    token uuid,
    expires_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    failure text,
    partitions integer DEFAULT 1 NOT NULL,
    declared integer DEFAULT 1 NOT NULL,
    paused boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE fastbus_log.durable_listener (
    name text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL,
    token uuid DEFAULT gen_random_uuid() NOT NULL,
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE fastbus_log.durable_member (
    name text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    label text NOT NULL,
    since bigint NOT NULL,
    accepting boolean NOT NULL,
    renewed_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE fastbus_log.durable_partition (
    name text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    token uuid NOT NULL,
    sequence bigint,
    batch_id bigint,
    owner uuid,
    marked_sequence bigint NOT NULL,
    marked_batch_id bigint NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    failure text,
    gap_reason text,
    gap_missed bigint,
    obstacle_sequence bigint,
    obstacle_batch_id bigint
)
WITH (fillfactor='20');

CREATE VIEW fastbus_log.listener_partition AS
 SELECT d.name,
    d.pattern,
    l.partitions,
    l.declared,
    l.paused,
    COALESCE(p.number, 0) AS number,
    COALESCE(p.sequence, d.sequence) AS sequence,
    COALESCE(p.batch_id, d.batch_id) AS batch_id,
    COALESCE(p.token, d.token) AS token,
    p.owner,
    COALESCE((
        CASE
            WHEN (l.partitions = 1) THEN l.expires_at
            ELSE m.expires_at
        END > clock_timestamp()), false) AS owned,
        CASE
            WHEN mark.holds THEN p.crashes
            ELSE 0
        END AS crashes,
        CASE
            WHEN mark.holds THEN p.failure
            ELSE l.failure
        END AS failure,
        CASE
            WHEN mark.holds THEN p.gap_reason
            ELSE NULL::text
        END AS gap_reason,
        CASE
            WHEN mark.holds THEN p.gap_missed
            ELSE NULL::bigint
        END AS gap_missed,
        CASE
            WHEN mark.holds THEN p.obstacle_sequence
            ELSE NULL::bigint
        END AS obstacle_sequence,
        CASE
            WHEN mark.holds THEN p.obstacle_batch_id
            ELSE NULL::bigint
        END AS obstacle_batch_id
   FROM ((((fastbus_log.durable_listener d
     JOIN fastbus_log.durable_lease l ON ((l.name = d.name)))
     LEFT JOIN fastbus_log.durable_partition p ON (((p.name = d.name) AND ((l.partitions > 1) OR (p.token = d.token)))))
     LEFT JOIN fastbus_log.durable_member m ON (((m.name = p.name) AND (m.id = p.owner))))
     CROSS JOIN LATERAL ( SELECT ((p.marked_sequence = COALESCE(p.sequence, d.sequence)) AND (p.marked_batch_id = COALESCE(p.batch_id, d.batch_id))) AS "?column?") mark(holds));

CREATE VIEW fastbus_log.listener AS
 SELECT DISTINCT ON (v.name) v.name,
    v.pattern,
    v.sequence,
    v.batch_id,
    v.token,
    bool_or(v.owned) OVER same AS owned,
    min(v.failure) OVER same AS failure
   FROM fastbus_log.listener_partition v
  WINDOW same AS (PARTITION BY v.name)
  ORDER BY v.name, v.sequence;

COMMENT ON VIEW fastbus_log.listener IS 'One row per durable listener, at the position of its slowest partition.';

CREATE FUNCTION fastbus_log.acquire_listener(p_name text, p_token uuid, p_lease_ms bigint, p_pattern text) RETURNS SETOF fastbus_log.listener
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM "fastbus_log".shorten_leases(ARRAY[p_name], p_lease_ms);
    PERFORM FROM "fastbus_log".durable_listener d JOIN "fastbus_log".durable_lease l USING (name)
    WHERE name = p_name AND l.expires_at <= clock_timestamp() AND l.partitions = 1 AND l.declared = 1 AND NOT l.paused
    FOR NO KEY UPDATE SKIP LOCKED;
    IF FOUND THEN
        UPDATE "fastbus_log".durable_listener SET token = p_token, pattern = p_pattern WHERE name = p_name;
        UPDATE "fastbus_log".durable_lease
        SET token = p_token, expires_at = clock_timestamp() + p_lease_ms * interval '1 ms', failure = NULL
        WHERE name = p_name;
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_log".listener WHERE name = p_name;
END $$;

CREATE FUNCTION fastbus_log.add_dead_letter(p_name text, p_lease_ms bigint, p_number integer, p_token uuid, p_from_sequence bigint, p_from_batch_id bigint, p_sequence bigint, p_batch_id bigint, p_limit integer, p_channel text, p_payload bytea, p_headers text, p_key_hash bigint, p_created_at timestamp with time zone, p_attempts integer, p_error_type text, p_error bytea) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- The foreign key would take this last, and deadlock with the listener's deletion.
    PERFORM FROM "fastbus_log".durable_listener WHERE name = p_name FOR KEY SHARE;
    IF "fastbus_log".advance_partitions(p_name, p_lease_ms, ARRAY[p_number], ARRAY[p_token], ARRAY[p_from_sequence],
            ARRAY[p_from_batch_id], ARRAY[p_from_sequence], ARRAY[p_from_batch_id], NULL, NULL) = '{}' THEN
        RETURN 'FENCED';
    END IF;
    -- Partitions count one after another.
    PERFORM FROM "fastbus_log".durable_lease WHERE name = p_name FOR UPDATE;
    DELETE FROM "fastbus_log".dead_letter WHERE name = p_name AND sequence = p_sequence AND batch_id = p_batch_id;
    IF NOT FOUND AND (SELECT count(*) FROM "fastbus_log".dead_letter WHERE name = p_name) >= p_limit THEN
        RETURN 'FULL';
    END IF;
    INSERT INTO "fastbus_log".dead_letter VALUES (p_name, p_sequence, p_batch_id, p_channel, p_payload, p_headers, p_key_hash,
        p_created_at, p_attempts, p_error_type, p_error);
    PERFORM "fastbus_log".advance_partitions(p_name, p_lease_ms, ARRAY[p_number], ARRAY[p_token], ARRAY[p_from_sequence],
        ARRAY[p_from_batch_id], ARRAY[p_sequence], ARRAY[p_batch_id], NULL, NULL);
    RETURN 'KEPT';
END $$;

CREATE FUNCTION fastbus_log.advance_listener(p_name text, p_token uuid, p_lease_ms bigint, p_from_sequence bigint, p_from_batch_id bigint, p_to_sequence bigint, p_to_batch_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', p_lease_ms::text, true);
    UPDATE "fastbus_log".durable_listener SET sequence = p_to_sequence, batch_id = p_to_batch_id
    WHERE name = p_name AND token = p_token AND sequence = p_from_sequence AND batch_id = p_from_batch_id;
    RETURN FOUND;
END $$;

CREATE FUNCTION fastbus_log.advance_partitions(p_name text, p_lease_ms bigint, p_numbers integer[], p_tokens uuid[], p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[], p_to_batch_ids bigint[], p_letter_sequence bigint, p_letter_batch_id bigint) RETURNS integer[]
    LANGUAGE sql
    AS $$
    SELECT moved FROM "fastbus_log".advance_partitions_at(p_name, p_lease_ms, p_numbers, p_tokens, p_from_sequences,
        p_from_batch_ids, p_to_sequences, p_to_batch_ids, p_letter_sequence, p_letter_batch_id, NULL)
$$;

CREATE FUNCTION fastbus_log.advance_partitions_at(p_name text, p_lease_ms bigint, p_numbers integer[], p_tokens uuid[], p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[], p_to_batch_ids bigint[], p_letter_sequence bigint, p_letter_batch_id bigint, p_rows text[], OUT moved integer[], OUT rows text[]) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET enable_tidscan TO 'on'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    caller CONSTANT name := coalesce(nullif(current_setting('role'), 'none')::name, session_user);
    hint tid;
    left_at tid;
BEGIN
    IF NOT has_table_privilege(caller, '"fastbus_log".durable_listener'::regclass, 'UPDATE') THEN
        RAISE 'permission denied for table durable_listener' USING ERRCODE = 'insufficient_privilege';
    END IF;
    PERFORM set_config('idle_in_transaction_session_timeout', p_lease_ms::text, true);
    moved := '{}';
    rows := '{}';
    FOR i IN 1 .. cardinality(p_numbers) LOOP
        hint := p_rows[i];
        left_at := NULL;
        -- No index can serve IS TRUE, so these two go by the hint.
        IF hint IS NOT NULL AND p_numbers[i] = 0 THEN
            UPDATE "fastbus_log".durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE ctid = hint AND ((name, token, sequence, batch_id)
                = (p_name, p_tokens[i], p_from_sequences[i], p_from_batch_ids[i])) IS TRUE
            RETURNING ctid INTO left_at;
        END IF;
        IF hint IS NOT NULL AND left_at IS NULL THEN
            UPDATE "fastbus_log".durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE ctid = hint AND ((name, number, token, sequence, batch_id)
                = (p_name, p_numbers[i], p_tokens[i], p_from_sequences[i], p_from_batch_ids[i])) IS TRUE
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NULL THEN
            UPDATE "fastbus_log".durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND number = p_numbers[i] AND token = p_tokens[i]
              AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NULL AND p_numbers[i] = 0 THEN
            UPDATE "fastbus_log".durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND token = p_tokens[i] AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NOT NULL THEN
            moved := moved || p_numbers[i];
            rows := rows || left_at::text;
        END IF;
    END LOOP;
    IF p_letter_sequence IS NOT NULL AND moved <> '{}' THEN
        DELETE FROM "fastbus_log".dead_letter WHERE name = p_name AND sequence = p_letter_sequence AND batch_id = p_letter_batch_id;
        IF NOT FOUND THEN
            moved := '{}';
        END IF;
    END IF;
END $$;

CREATE FUNCTION fastbus_log.age_sparing(p_max_age_ms bigint, p_sequence bigint) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT greatest(p_max_age_ms, (
        SELECT ceil(extract(epoch FROM now() - b.created_at) * 1000)::bigint + 1 FROM "fastbus_log".batch b
        WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT 1))
    WHERE p_max_age_ms IS NOT NULL
$$;

CREATE FUNCTION fastbus_log.append(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea, p_headers text[] DEFAULT NULL::text[], p_lifetimes bigint[] DEFAULT NULL::bigint[], p_notice text DEFAULT NULL::text, p_keys text[] DEFAULT NULL::text[], p_key_indexes integer[] DEFAULT NULL::integer[], p_key_windows_ms bigint[] DEFAULT NULL::bigint[], p_expected_channels text[] DEFAULT NULL::text[], p_expected_sequences bigint[] DEFAULT NULL::bigint[]) RETURNS TABLE(result text, first_ticket bigint, last_ticket bigint, sequence bigint, batch_id bigint, number bigint, key text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    scanned bigint;
    seen bigint[];
    waited_ms bigint;
    stored record;
    -- Takes the result of a call: unlike a query or PERFORM, an assignment starts no executor.
    done text;
BEGIN
    -- A quiet channel's last message may be far back, so the long search happens before others have to wait.
    IF cardinality(p_expected_sequences) > 0 THEN
        PERFORM "fastbus_log".prepare_to_lock(p_timeout_ms);
        SELECT h.sequence INTO scanned FROM "fastbus_log".head h;
        FOR i IN 1 .. cardinality(p_expected_sequences) LOOP
            IF p_expected_channels[i] IS NOT NULL THEN
                seen[i] := "fastbus_log".last_on_channel(p_expected_channels[i], 0);
            END IF;
        END LOOP;
    END IF;

    done := "fastbus_log".lock_log(p_timeout_ms);

    -- The usual case first, because its plan is quicker to start.
    SELECT b.first_ticket, b.last_ticket, b.first_sequence, b.id INTO first_ticket, last_ticket, sequence, batch_id
    FROM "fastbus_log".batch b WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1;
    IF NOT FOUND THEN
        SELECT s.first_ticket, s.last_ticket, s.sequence, s.batch_id INTO first_ticket, last_ticket, sequence, batch_id
        FROM "fastbus_log".last_stored(p_writer) s;
    END IF;
    IF p_first_ticket <= last_ticket THEN
        result := 'stored';
        RETURN NEXT;
        RETURN;
    END IF;

    SELECT w.generation INTO number FROM "fastbus_log".writer w WHERE w.id = p_writer;
    IF p_generation < number THEN
        result := 'fenced';
        RETURN NEXT;
        RETURN;
    END IF;

    IF cardinality(p_keys) > 0 THEN
        RETURN QUERY
        SELECT 'repeated', NULL::bigint, NULL::bigint, t.sequence, t.batch_id, NULL::bigint, t.key
        FROM "fastbus_log".taken_keys(p_keys) t;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    FOR i IN 1 .. coalesce(cardinality(p_expected_sequences), 0) LOOP
        IF p_expected_channels[i] IS NULL THEN
            SELECT h.sequence INTO sequence FROM "fastbus_log".head h;
        ELSE
            SELECT coalesce("fastbus_log".last_on_channel(p_expected_channels[i], scanned),
                            CASE WHEN seen[i] > f.sequence THEN seen[i] ELSE 0 END)
            INTO sequence FROM "fastbus_log".floor f;
        END IF;
        IF sequence <> p_expected_sequences[i] THEN
            result := 'unexpected';
            number := i;
            RETURN NEXT;
            RETURN;
        END IF;
    END LOOP;

    IF p_lifetimes IS NOT NULL THEN
        waited_ms := extract(epoch FROM clock_timestamp() - statement_timestamp()) * 1000;
        p_lifetimes := ARRAY(SELECT lifetime - waited_ms FROM unnest(p_lifetimes) lifetime);
    END IF;

    stored := "fastbus_log".store_batch(p_writer, p_first_ticket, p_last_ticket, p_channels, p_channel_indexes, p_ends,
        p_body, p_headers, p_lifetimes, p_notice);
    sequence := stored.sequence;
    batch_id := stored.batch_id;
    IF cardinality(p_keys) > 0 THEN
        PERFORM "fastbus_log".claim_keys(p_keys, p_key_indexes, p_key_windows_ms, sequence, batch_id);
    END IF;
    result := 'stored';
    first_ticket := p_first_ticket;
    last_ticket := p_last_ticket;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_log.append_plain(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea) RETURNS bigint[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- As store_batch() counts them.
    bytes CONSTANT bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends);
    new_id CONSTANT bigint := uuid_hash_extended(gen_random_uuid(), 0);
    done text := CASE WHEN current_setting('lock_timeout') = '0'
                       AND current_setting('transaction_isolation') = 'read committed'
                      THEN set_config('lock_timeout', p_timeout_ms::text, true)
                      ELSE "fastbus_log".prepare_to_lock(p_timeout_ms)::text END;
    head record;
BEGIN
    PERFORM FROM "fastbus_log".bus FOR UPDATE;
    IF FOUND THEN
        SELECT b.last_sequence, b.total_size, b.created_at, clock_timestamp() AS moment,
               CASE WHEN b.writer = p_writer THEN b.last_ticket END AS last_ticket,
               (SELECT w.generation FROM "fastbus_log".writer w WHERE w.id = p_writer) AS generation
        INTO head FROM "fastbus_log".batch b ORDER BY b.last_sequence DESC LIMIT 1;
        IF head.last_ticket IS NULL THEN
            SELECT b.last_ticket INTO head.last_ticket FROM "fastbus_log".batch b
            WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1;
        END IF;
        IF p_first_ticket > head.last_ticket AND p_generation >= coalesce(head.generation, 0)
                AND head.created_at <= head.moment THEN
            INSERT INTO "fastbus_log".batch (last_sequence, first_sequence, id, created_at, size, total_size,
                first_ticket, last_ticket, writer, channels, channel_indexes, ends, body)
            VALUES (head.last_sequence + cardinality(p_ends), head.last_sequence + 1, new_id, head.moment, bytes,
                head.total_size + bytes, p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends,
                p_body);
            NOTIFY "fastbus_log";
            RETURN ARRAY[p_first_ticket, p_last_ticket, head.last_sequence + 1, new_id];
        END IF;
    END IF;
    RETURN (
        SELECT CASE a.result WHEN 'stored' THEN ARRAY[a.first_ticket, a.last_ticket, a.sequence, a.batch_id]
                             WHEN 'fenced' THEN ARRAY[a.number] END
        FROM "fastbus_log".append(p_timeout_ms, p_writer, p_generation, p_first_ticket, p_last_ticket,
            p_channels, p_channel_indexes, p_ends, p_body) a);
END $$;

CREATE FUNCTION fastbus_log.broadcast(channel text, payload bytea) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    max_bytes CONSTANT integer := 4 * 1024 * 1024;
    utf8 CONSTANT bytea := convert_to(channel, 'UTF8');
    problem text := CASE
        WHEN length(utf8, 'UTF8') NOT BETWEEN 1 AND 255
            THEN format('The channel must have 1 to 255 characters, not %s', length(utf8, 'UTF8'))
        WHEN encode(utf8, 'hex') COLLATE "C" ~ '^(?:..)*(?:[01].|7f|c2[89].)'
            THEN 'The channel has a control character'
        WHEN '' = ANY (string_to_array(channel COLLATE "C", '.'))
            THEN format('The channel %L has an empty segment: a ''.'' goes only between segments', channel)
        WHEN string_to_array(channel COLLATE "C", '.') && ARRAY['*', '**']
            THEN format('The channel %L has a segment * or **, which only a pattern may have', channel)
        WHEN octet_length(payload) > max_bytes
            THEN format('The message on %L has %s bytes, and the most is %s', channel, octet_length(payload), max_bytes)
    END;
BEGIN
    IF channel IS NULL OR payload IS NULL THEN
        RAISE 'The % must not be null', CASE WHEN channel IS NULL THEN 'channel' ELSE 'payload' END
            USING ERRCODE = 'null_value_not_allowed';
    ELSIF problem IS NOT NULL THEN
        RAISE '%', problem USING ERRCODE = 'invalid_parameter_value';
    END IF;
    INSERT INTO "fastbus_log".staged (channels, ends, body) VALUES (ARRAY[channel], ARRAY[octet_length(payload)], payload);
END $$;

COMMENT ON FUNCTION fastbus_log.broadcast(channel text, payload bytea) IS 'Broadcasts bytes if the transaction commits.';

CREATE FUNCTION fastbus_log.broadcast(channel text, payload text) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT "fastbus_log".broadcast(channel, convert_to(payload, 'UTF8'))
$$;

COMMENT ON FUNCTION fastbus_log.broadcast(channel text, payload text) IS 'Broadcasts text, as UTF-8, if the transaction commits.';

CREATE FUNCTION fastbus_log.broadcast(channel text, payload bytea, key text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    max_key_bytes CONSTANT integer := 1024;
    header CONSTANT text := json_build_object('fastbus-key', key);
    staged_id bigint;
BEGIN
    IF key IS NULL THEN
        RAISE 'The key must not be null' USING ERRCODE = 'null_value_not_allowed';
    -- The conversion also refuses bytes that no reader could decode.
    ELSIF octet_length(convert_to(key, 'UTF8')) > max_key_bytes THEN
        RAISE 'The key must have at most % bytes', max_key_bytes USING ERRCODE = 'invalid_parameter_value';
    END IF;
    PERFORM "fastbus_log".broadcast(channel, payload);
    staged_id := currval('"fastbus_log".staged_id_seq');
    UPDATE "fastbus_log".staged s SET headers = ARRAY[header] WHERE s.id = staged_id;
END $$;

COMMENT ON FUNCTION fastbus_log.broadcast(channel text, payload bytea, key text) IS 'Broadcasts bytes with a key if the transaction commits.';

CREATE FUNCTION fastbus_log.broadcast(channel text, payload text, key text) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT "fastbus_log".broadcast(channel, convert_to(payload, 'UTF8'), key)
$$;

COMMENT ON FUNCTION fastbus_log.broadcast(channel text, payload text, key text) IS 'Broadcasts text with a key if the transaction commits.';

CREATE FUNCTION fastbus_log.claim_keys(p_keys text[], p_indexes integer[], p_windows_ms bigint[], p_first_sequence bigint, p_batch_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO "fastbus_log".idempotency_key (key, sequence, batch_id, expires_at)
    SELECT k.key, p_first_sequence + k.index, p_batch_id, clock_timestamp() + k.window_ms * interval '1 ms'
    FROM unnest(p_keys, p_indexes, p_windows_ms) AS k (key, index, window_ms)
    ON CONFLICT (key) DO UPDATE
    SET sequence = excluded.sequence, batch_id = excluded.batch_id, expires_at = excluded.expires_at;
END $$;

CREATE FUNCTION fastbus_log.claim_partitions(p_name text, p_pattern text, p_member uuid, p_token uuid, p_head bigint, p_numbers integer[], p_tokens uuid[]) RETURNS SETOF fastbus_log.listener_partition
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    p "fastbus_log".listener_partition;
BEGIN
    -- Keeps an only partition's owner from renewing between the look at its lease and the claim.
    PERFORM FROM "fastbus_log".durable_lease l WHERE l.name = p_name AND l.partitions = 1 FOR UPDATE SKIP LOCKED;
    IF FOUND OR (SELECT l.partitions > 1 FROM "fastbus_log".durable_lease l WHERE l.name = p_name) THEN
        FOR p IN SELECT * FROM "fastbus_log".lock_partitions(p_name, p_numbers, p_tokens) v WHERE NOT (v.owned OR v.paused) LOOP
            IF p.owner <> p_member AND p.sequence <> p_head THEN
                p.crashes := p.crashes + 1;
            END IF;
            p.owner := p_member;
            p.token := p_token;
            PERFORM "fastbus_log".put_partition(p);
            IF p.pattern <> p_pattern THEN
                UPDATE "fastbus_log".durable_listener SET pattern = p_pattern WHERE name = (
                    SELECT d.name FROM "fastbus_log".durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE SKIP LOCKED);
            END IF;
        END LOOP;
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_log".listener_partition v WHERE v.name = p_name AND v.number = ANY (p_numbers);
END $$;

CREATE FUNCTION fastbus_log.create_listener(p_name text, p_pattern text, p_sequence bigint, p_batch_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- ON CONFLICT alone would wait for an owner's open transaction.
    INSERT INTO "fastbus_log".durable_listener (name, pattern, sequence, batch_id)
    SELECT p_name, p_pattern, p_sequence, p_batch_id
    WHERE NOT EXISTS (SELECT FROM "fastbus_log".durable_listener WHERE name = p_name)
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        INSERT INTO "fastbus_log".durable_lease (name) VALUES (p_name);
    END IF;
END $$;

CREATE FUNCTION fastbus_log.extend_grants(p_known regclass, p_added regclass) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT a.privilege_type AS privilege, 'TABLE ' || p_added::text AS object, a.grantee
        FROM pg_catalog.pg_class c
        CROSS JOIN pg_catalog.aclexplode(coalesce(c.relacl, pg_catalog.acldefault('r', c.relowner))) a
        WHERE c.oid = p_known
        UNION
        SELECT 'EXECUTE', 'FUNCTION ' || f.oid::regprocedure::text, a.grantee
        FROM pg_catalog.pg_proc known
        CROSS JOIN pg_catalog.aclexplode(coalesce(known.proacl, pg_catalog.acldefault('f', known.proowner))) a
        JOIN pg_catalog.pg_proc f ON f.pronamespace = known.pronamespace AND f.prokind = 'f' AND NOT f.prosecdef
        WHERE known.oid = '"fastbus_log".range()'::regprocedure AND pg_catalog.pg_has_role(f.proowner, 'USAGE')
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', missing.privilege, missing.object,
            CASE WHEN missing.grantee = 0 THEN 'PUBLIC' ELSE missing.grantee::regrole::text END);
    END LOOP;
END $$;

CREATE FUNCTION fastbus_log.fence(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_permanent boolean, OUT generation bigint, OUT first_ticket bigint, OUT last_ticket bigint, OUT sequence bigint, OUT batch_id bigint) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM "fastbus_log".lock_log(p_timeout_ms);
    INSERT INTO "fastbus_log".writer AS w (id, generation, permanent) VALUES (p_writer, p_generation + 1, p_permanent)
    ON CONFLICT (id) DO UPDATE
    SET generation = greatest(w.generation, p_generation) + 1, permanent = w.permanent OR p_permanent,
        touched_at = now()
    RETURNING w.generation INTO generation;
    SELECT s.first_ticket, s.last_ticket, s.sequence, s.batch_id INTO first_ticket, last_ticket, sequence, batch_id
    FROM "fastbus_log".last_stored(p_writer) s;
END $$;

CREATE FUNCTION fastbus_log.footprint(OUT disk_bytes bigint, OUT retained_bytes bigint, OUT trimmed_bytes bigint, OUT horizon text, OUT holder text) RETURNS record
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET jit TO 'off'
    AS $$
BEGIN
    SELECT sum(pg_total_relation_size(c.oid)) INTO disk_bytes FROM pg_catalog.pg_class c
    WHERE c.relnamespace = '"fastbus_log"'::regnamespace AND c.relkind = 'r';
    SELECT h.total_size - f.total_size, f.total_size INTO retained_bytes, trimmed_bytes
    FROM "fastbus_log".floor f, "fastbus_log".head h;
    WITH session AS (
        SELECT a.*, 'pid ' || a.pid || ' (' || concat_ws(', ', a.usename, nullif(a.application_name, '')) || ')' AS label
        FROM pg_catalog.pg_stat_activity a
        WHERE a.pid <> pg_backend_pid() AND a.usename IS NOT NULL
          AND a.pid NOT IN (SELECT v.pid FROM pg_catalog.pg_stat_progress_vacuum v))
    SELECT h.id::text, h.label INTO horizon, holder
    FROM (SELECT s.backend_xid, 1, s.xact_start, s.pid, s.label FROM session s
          UNION ALL
          SELECT p.transaction, 1, p.prepared, 0, 'prepared transaction ' || p.gid FROM pg_catalog.pg_prepared_xacts p
          UNION ALL
          SELECT r.xmin, 2, NULL, 0, 'replication slot ' || r.slot_name FROM pg_catalog.pg_replication_slots r
          UNION ALL
          SELECT s.backend_xmin, 3, s.xact_start, s.pid, s.label FROM session s
          WHERE s.datname IS NULL OR s.datname = current_database()) h (id, rank, since, pid, label)
    WHERE h.id IS NOT NULL ORDER BY age(h.id) DESC, h.rank, h.since, h.pid LIMIT 1;
END $$;

CREATE FUNCTION fastbus_log.headers_weight(p_json text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT 184::bigint + octet_length(p_json)
        + 136::bigint * (octet_length(p_json) - octet_length(replace(p_json, '":"', ''))) / 3
$$;

CREATE FUNCTION fastbus_log.index_channels() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    span_batches CONSTANT integer := 512;
    -- Past these, the index would cost about as much as the log.
    max_names CONSTANT integer := 2048;
    max_name_bytes CONSTANT integer := 2 * 1024 * 1024;
    max_added CONSTANT integer := 4;
    max_dropped CONSTANT integer := 256;
    trimmed bigint;
    indexed bigint;
    dropped integer;
    run record;
    names text[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(x'66627378'::integer, '"fastbus_log".span'::regclass::oid::integer) THEN
        RETURN false;
    END IF;
    PERFORM set_config('synchronous_commit', 'off', true);
    indexed := "fastbus_log".indexed_through();
    SELECT f.sequence INTO STRICT trimmed FROM "fastbus_log".floor f;
    DELETE FROM "fastbus_log".span WHERE last_sequence = ANY (ARRAY(
        SELECT s.last_sequence FROM "fastbus_log".span s
        WHERE s.last_sequence <= CASE WHEN indexed > 0 THEN trimmed ELSE 9223372036854775807 END
        ORDER BY s.last_sequence LIMIT max_dropped));
    GET DIAGNOSTICS dropped = ROW_COUNT;
    IF dropped = max_dropped THEN
        RETURN true;
    END IF;

    indexed := greatest(indexed, trimmed);
    FOR added IN 1 .. max_added LOOP
        SELECT count(*) AS batches, max(b.last_sequence) AS last_sequence,
               bool_or(b.is_notice) OR sum(b.name_bytes) > max_name_bytes AS opaque
        INTO run
        FROM (SELECT x.last_sequence, x.notice IS NOT NULL AS is_notice, octet_length(x.channels) AS name_bytes
              FROM "fastbus_log".batch x WHERE x.last_sequence > indexed ORDER BY x.last_sequence LIMIT span_batches) b;
        IF run.batches < span_batches THEN
            RETURN false;
        END IF;
        names := CASE WHEN NOT run.opaque THEN ARRAY(
            SELECT DISTINCT unnest(string_to_array(btrim(b.channels, E'\n'), E'\n')) FROM "fastbus_log".batch b
            WHERE b.last_sequence > indexed AND b.last_sequence <= run.last_sequence) END;
        -- If a trim has taken the batch meanwhile, there is no row, and the next span begins below the floor.
        INSERT INTO "fastbus_log".span (last_sequence, batch_id, after, keys)
        SELECT b.last_sequence, b.id, indexed,
               CASE WHEN cardinality(names) <= max_names
                    THEN ARRAY(SELECT "fastbus_log".key_of(t.term) FROM (
                        SELECT DISTINCT term FROM unnest(names) name, "fastbus_log".terms(name) term) t)
                    ELSE '{-1}' END
        FROM "fastbus_log".batch b WHERE b.last_sequence = run.last_sequence;
        indexed := run.last_sequence;
    END LOOP;
    RETURN true;
END $$;

CREATE FUNCTION fastbus_log.indexed_through() RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce((
        SELECT s.last_sequence
        FROM (SELECT x.last_sequence, x.batch_id FROM "fastbus_log".span x ORDER BY x.last_sequence DESC LIMIT 1) s
        WHERE s.batch_id = (SELECT b.id FROM "fastbus_log".batch b WHERE b.last_sequence = s.last_sequence)), 0);
END $$;

CREATE TABLE fastbus_log.member (
    id uuid NOT NULL,
    application bytea NOT NULL,
    version bytea NOT NULL,
    host bytea NOT NULL,
    started_at timestamp with time zone NOT NULL,
    renewed_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    lag bigint NOT NULL,
    will text COLLATE pg_catalog."C",
    due_at timestamp with time zone NOT NULL
)
WITH (fillfactor='20');

CREATE FUNCTION fastbus_log.is_live(m fastbus_log.member, p_now timestamp with time zone) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT p_now < m.expires_at AND m.renewed_at < p_now + interval '1 second'
$$;

CREATE FUNCTION fastbus_log.key_of(p_term text) RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    SELECT ('x' || encode(sha256(convert_to(p_term, 'UTF8')), 'hex'))::bit(20)::integer
$$;

CREATE FUNCTION fastbus_log.last_batch_with(p_channel text, p_after bigint, p_through bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    -- A busy channel is found here, without listing all of its spans.
    recent CONSTANT integer := 64;
    needle CONSTANT text := E'\n' || p_channel || E'\n';
    latest record;
    stretch record;
    result bigint;
BEGIN
    SELECT max(b.last_sequence) FILTER (WHERE strpos(b.channels, needle COLLATE "C") > 0) AS hit,
           min(b.last_sequence) AS oldest, count(*) AS batches
    INTO latest
    FROM (SELECT x.last_sequence, x.channels FROM "fastbus_log".batch x
          WHERE x.last_sequence > p_after AND x.last_sequence <= p_through
          ORDER BY x.last_sequence DESC LIMIT recent) b;
    IF latest.hit IS NOT NULL OR latest.batches < recent THEN
        RETURN latest.hit;
    END IF;
    FOR stretch IN SELECT * FROM "fastbus_log".stretches(ARRAY[p_channel], p_after, false) s ORDER BY s.after DESC LOOP
        SELECT b.last_sequence INTO result FROM "fastbus_log".batch b
        WHERE b.last_sequence > stretch.after AND b.last_sequence <= least(stretch.through, latest.oldest - 1)
          AND strpos(b.channels, needle COLLATE "C") > 0
        ORDER BY b.last_sequence DESC LIMIT 1;
        EXIT WHEN FOUND;
    END LOOP;
    RETURN result;
END $$;

CREATE TABLE fastbus_log.staged_mark (
    id bigint NOT NULL,
    emptied bigint NOT NULL,
    pending bigint NOT NULL,
    holders text[] NOT NULL,
    server timestamp with time zone DEFAULT pg_postmaster_start_time() NOT NULL,
    file oid NOT NULL
)
WITH (vacuum_truncate='false');

CREATE FUNCTION fastbus_log.last_mark() RETURNS SETOF fastbus_log.staged_mark
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM (SELECT * FROM "fastbus_log".staged_mark ORDER BY id DESC LIMIT 1) m
    WHERE m.server = pg_postmaster_start_time() AND m.file = pg_relation_filenode('"fastbus_log".staged_id_seq')
$$;

CREATE FUNCTION fastbus_log.last_on_channel(p_channel text, p_after bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    holder CONSTANT bigint := "fastbus_log".last_batch_with(p_channel,
        greatest(p_after, (SELECT f.sequence FROM "fastbus_log".floor f)), 9223372036854775807);
BEGIN
    RETURN (
        SELECT b.first_sequence - 1 + (
            SELECT max(place) FROM unnest(array_positions(b.channel_indexes,
                array_position(string_to_array(btrim(b.channels, E'\n'), E'\n'), p_channel COLLATE "C"))) place)
        FROM "fastbus_log".batch b WHERE b.last_sequence = holder);
END $$;

CREATE FUNCTION fastbus_log.last_stored(p_writer uuid) RETURNS TABLE(first_ticket bigint, last_ticket bigint, sequence bigint, batch_id bigint)
    LANGUAGE sql STABLE
    AS $$
    (SELECT b.first_ticket, b.last_ticket, b.first_sequence, b.id FROM "fastbus_log".batch b
     WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1)
    UNION ALL
    SELECT w.first_ticket, w.last_ticket, w.first_sequence, w.batch_id FROM "fastbus_log".writer w
    WHERE w.id = p_writer AND w.last_ticket IS NOT NULL
    LIMIT 1
$$;

CREATE FUNCTION fastbus_log.latest(p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text, p_max_channels integer, p_max_bytes bigint) RETURNS TABLE(continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamp with time zone, channel text, payload bytea, headers text, remaining_ms bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT l.continuity, l.too_large, l.sequence, l.batch_id, l.created_at, l.channel, l.payload, l.headers, l.remaining_ms
    FROM "fastbus_log".latest_messages(p_sequence, p_batch_id, p_needle, p_regex, NULL, p_max_channels, p_max_bytes) l
$$;

CREATE FUNCTION fastbus_log.latest_messages(p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text, p_patterns text[], p_max_channels integer, p_max_bytes bigint) RETURNS TABLE(continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamp with time zone, channel text, payload bytea, headers text, remaining_ms bigint, writer uuid)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- Past so many channels in one batch, going through all of it once is less work than a search for each.
    few CONSTANT integer := 8;
    batches_after bigint;
    batches_end bigint;
    -- The batch that holds the position, and its channel indexes as far as that if it goes on.
    final_first bigint;
    divided integer[];
    slot bigint;
    channel_count integer := 0;
    bytes bigint := 0;
    overhead bigint := 0;
    places integer[];
    place integer;
    payload_start integer;
    -- The batch in hand.
    b_first bigint;
    b_last bigint := 0;
    b_channels integer;
    b_indexes integer[];
    b_ends integer[];
    b_body bytea;
    b_headers text[];
    b_lifetimes bigint[];
    b_last_places integer[];
BEGIN
    IF p_sequence IS NULL THEN
        SELECT h.sequence, h.batch_id INTO STRICT p_sequence, p_batch_id FROM "fastbus_log".head h;
    END IF;
    SELECT r.continuity, false, p_sequence, p_batch_id, r.floor_sequence
    INTO STRICT continuity, too_large, sequence, batch_id, batches_after
    FROM "fastbus_log".read(p_sequence, p_batch_id, 0, NULL, NULL, 1) r;
    RETURN NEXT;
    IF continuity <> 'INTACT' OR p_sequence = batches_after THEN
        RETURN;
    END IF;

    SELECT b.first_sequence, b.last_sequence,
           CASE WHEN b.last_sequence > p_sequence THEN b.channel_indexes[:p_sequence - b.first_sequence + 1] END
    INTO final_first, batches_end, divided FROM "fastbus_log".batch b
    WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    IF p_needle IS NOT NULL AND p_regex IS NULL THEN
        -- A batch that the position divides may have the channel only in its later part.
        batches_after := coalesce("fastbus_log".last_batch_with(btrim(p_needle, E'\n'), batches_after,
            CASE WHEN divided IS NULL THEN batches_end ELSE final_first - 1 END), batches_end) - 1;
        batches_end := CASE WHEN divided IS NULL THEN batches_after + 1 ELSE batches_end END;
    END IF;

    -- A batch has no more channels than sequences, so one number, the slot, names a batch and a channel's index in it.
    FOR channel, slot IN
        SELECT c.name, c.slot FROM (
            SELECT n.name, max(b.first_sequence + n.index - 1) AS slot
            FROM "fastbus_log".stretches(CASE WHEN batches_end > batches_after + 1 THEN p_patterns END, batches_after, false) s,
                 LATERAL (SELECT x.first_sequence, x.last_sequence, x.channels FROM "fastbus_log".batch x
                          WHERE x.last_sequence > s.after AND x.last_sequence <= least(s.through, batches_end)
                            AND x.notice IS NULL AND (p_needle IS NULL OR strpos(x.channels, p_needle COLLATE "C") > 0)
                            AND (p_regex IS NULL OR x.channels ~ p_regex COLLATE "C") OFFSET 0) b,
                 unnest(string_to_array(btrim(b.channels, E'\n'), E'\n')) WITH ORDINALITY AS n (name, index)
            WHERE (p_needle IS NULL OR starts_with(E'\n' || n.name || E'\n', p_needle COLLATE "C"))
              AND (b.last_sequence <= p_sequence OR n.index IN (SELECT unnest(divided)::bigint))
            -- OFFSET 0 has the expression below matched once a channel instead of once a batch and channel.
            GROUP BY n.name OFFSET 0) c
        WHERE p_regex IS NULL OR (E'\n' || c.name || E'\n') ~ p_regex COLLATE "C"
        ORDER BY c.slot
    LOOP
        IF slot > b_last THEN
            SELECT b.first_sequence, b.last_sequence, b.id, b.created_at, b.writer, 0,
                   b.channel_indexes[:least(p_sequence, b.last_sequence) - b.first_sequence + 1],
                   b.ends, b.body, b.headers, b.lifetimes
            INTO STRICT b_first, b_last, batch_id, created_at, writer, b_channels, b_indexes,
                b_ends, b_body, b_headers, b_lifetimes
            FROM "fastbus_log".batch b WHERE b.last_sequence >= slot ORDER BY b.last_sequence LIMIT 1;
        END IF;
        b_channels := b_channels + 1;
        IF b_channels = few THEN
            -- So far this was only a pointer.
            b_body := b_body || ''::bytea;
            b_last_places := array_fill(0, ARRAY[(b_last - b_first + 1)::integer]);
            FOR i IN 1 .. cardinality(b_indexes) LOOP
                b_last_places[b_indexes[i]] := i;
            END LOOP;
        END IF;
        IF b_channels < few THEN
            places := array_positions(b_indexes, (slot - b_first + 1)::integer);
            place := places[cardinality(places)];
        ELSE
            place := b_last_places[slot - b_first + 1];
        END IF;
        remaining_ms := b_lifetimes[place] - greatest(0, "fastbus_log".millis_since(created_at));
        CONTINUE WHEN remaining_ms <= 0;

        sequence := b_first + place - 1;
        headers := b_headers[place];
        payload_start := coalesce(b_ends[place - 1], 0);
        channel_count := channel_count + 1;
        bytes := bytes + b_ends[place] - payload_start + coalesce(octet_length(headers), 0);
        overhead := overhead + 64 + 112 + octet_length(channel)
            + coalesce("fastbus_log".headers_weight(headers) - octet_length(headers), 0);
        too_large := channel_count > p_max_channels OR greatest(bytes, overhead) > p_max_bytes;
        payload := CASE WHEN NOT too_large
                        THEN substring(b_body FROM payload_start + 1 FOR b_ends[place] - payload_start) END;
        RETURN NEXT;
        EXIT WHEN too_large;
    END LOOP;
END $$;

CREATE TABLE fastbus_log.batch (
    last_sequence bigint NOT NULL,
    first_sequence bigint NOT NULL,
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    size bigint NOT NULL,
    total_size bigint NOT NULL,
    first_ticket bigint,
    last_ticket bigint,
    writer uuid,
    channels text NOT NULL COLLATE pg_catalog."C",
    channel_indexes integer[] NOT NULL,
    ends integer[] NOT NULL,
    body bytea NOT NULL,
    headers text[],
    lifetimes bigint[],
    notice text
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_cost_delay='0', toast_tuple_target='8000', toast.vacuum_truncate='false', toast.autovacuum_vacuum_scale_factor='0.02', toast.autovacuum_vacuum_cost_delay='0');
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN channels SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN channel_indexes SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN channel_indexes SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN ends SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN ends SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN body SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN headers SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN headers SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN lifetimes SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN lifetimes SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN notice SET STORAGE EXTERNAL;

CREATE TABLE fastbus_log.floor (
    singleton boolean DEFAULT true NOT NULL,
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    total_size bigint NOT NULL,
    CONSTRAINT floor_singleton_check CHECK (singleton)
);

CREATE VIEW fastbus_log.head AS
( SELECT batch.last_sequence AS sequence,
    batch.id AS batch_id,
    batch.created_at,
    batch.total_size
   FROM fastbus_log.batch
  ORDER BY batch.last_sequence DESC
 LIMIT 1)
UNION ALL
 SELECT floor.sequence,
    floor.batch_id,
    floor.created_at,
    floor.total_size
   FROM fastbus_log.floor
 LIMIT 1;

CREATE VIEW fastbus_log.listener_backlog AS
 SELECT l.name,
    l.sequence,
    GREATEST((r.head_sequence - l.sequence), (0)::bigint) AS entries,
    COALESCE((r.total_size - (b.total_size - b.size)), (0)::bigint) AS bytes,
    (GREATEST((EXTRACT(epoch FROM (now() - b.created_at)) * (1000)::numeric), (0)::numeric))::bigint AS age_ms,
    (l.sequence < f.sequence) AS overtaken
   FROM (((fastbus_log.listener l
     CROSS JOIN fastbus_log.floor f)
     CROSS JOIN ( SELECT h.sequence,
            h.total_size
           FROM fastbus_log.head h) r(head_sequence, total_size))
     LEFT JOIN LATERAL ( SELECT x.created_at,
            x.size,
            x.total_size
           FROM fastbus_log.batch x
          WHERE (x.last_sequence > l.sequence)
          ORDER BY x.last_sequence
         LIMIT 1) b ON (true));

CREATE FUNCTION fastbus_log.listener_backlogs() RETURNS SETOF fastbus_log.listener_backlog
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM "fastbus_log".listener_backlog;
END $$;

CREATE TABLE fastbus_log.dead_letter (
    name text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    channel text NOT NULL,
    payload bytea NOT NULL,
    headers text NOT NULL,
    key_hash bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    attempts integer NOT NULL,
    error_type text NOT NULL,
    error bytea NOT NULL,
    failed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    retrying boolean DEFAULT false NOT NULL,
    retry_calls integer DEFAULT 0 NOT NULL
);

CREATE VIEW fastbus_log.listener_state AS
 SELECT v.name,
    v.pattern,
    v.partitions,
    v.declared,
    v.paused,
    v.number,
    v.sequence,
    v.batch_id,
    v.token,
    v.owner,
    v.owned,
    v.crashes,
    v.failure,
    v.gap_reason,
    v.gap_missed,
    v.obstacle_sequence,
    v.obstacle_batch_id,
    m.member_ids,
    m.member_labels,
    m.member_accepting,
    r.retry_sequences,
    r.retry_batch_ids,
    r.retry_hashes,
    ( SELECT count(*) AS count
           FROM fastbus_log.dead_letter x
          WHERE ((v.number = 0) AND (x.name = v.name))) AS dead_letters
   FROM ((fastbus_log.listener_partition v
     CROSS JOIN LATERAL ( SELECT array_agg(x.id ORDER BY x.since, x.id) AS array_agg,
            array_agg(x.label ORDER BY x.since, x.id) AS array_agg,
            array_agg(x.accepting ORDER BY x.since, x.id) AS array_agg
           FROM fastbus_log.durable_member x
          WHERE ((v.number = 0) AND (x.name = v.name) AND (x.expires_at > clock_timestamp()))) m(member_ids, member_labels, member_accepting))
     CROSS JOIN LATERAL ( SELECT array_agg(x.sequence ORDER BY x.sequence, x.batch_id) AS array_agg,
            array_agg(x.batch_id ORDER BY x.sequence, x.batch_id) AS array_agg,
            array_agg(x.key_hash ORDER BY x.sequence, x.batch_id) AS array_agg
           FROM fastbus_log.dead_letter x
          WHERE ((v.number = 0) AND (x.name = v.name) AND x.retrying)) r(retry_sequences, retry_batch_ids, retry_hashes));

CREATE FUNCTION fastbus_log.listener_states(p_name text) RETURNS SETOF fastbus_log.listener_state
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM "fastbus_log".listener_state s WHERE p_name IS NULL OR s.name = p_name;
END $$;

CREATE FUNCTION fastbus_log.lock_listener(p_timeout_ms integer, p_name text) RETURNS SETOF fastbus_log.listener_partition
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM "fastbus_log".prepare_to_lock(p_timeout_ms);
    PERFORM FROM "fastbus_log".durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE;
    PERFORM FROM "fastbus_log".durable_partition p WHERE p.name = p_name ORDER BY p.number FOR NO KEY UPDATE;
    RETURN QUERY SELECT * FROM "fastbus_log".listener_partition v WHERE v.name = p_name;
END $$;

CREATE FUNCTION fastbus_log.lock_log(p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    done text := "fastbus_log".prepare_to_lock(p_timeout_ms);
BEGIN
    PERFORM FROM "fastbus_log".bus FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'The row of "fastbus_log".bus has been deleted' USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
END $$;

CREATE FUNCTION fastbus_log.lock_partitions(p_name text, p_numbers integer[], p_tokens uuid[]) RETURNS SETOF fastbus_log.listener_partition
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    locked integer[];
BEGIN
    IF (SELECT l.partitions = 1 FROM "fastbus_log".durable_lease l WHERE l.name = p_name) THEN
        locked := ARRAY(SELECT 0 FROM "fastbus_log".durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE SKIP LOCKED);
    ELSE
        locked := ARRAY(
            SELECT p.number FROM "fastbus_log".durable_partition p
            WHERE p.name = p_name AND p.token = p_tokens[array_position(p_numbers, p.number)]
            FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_log".listener_partition v
    WHERE v.name = p_name AND v.number = ANY (locked) AND v.token = p_tokens[array_position(p_numbers, v.number)]
    ORDER BY v.number;
END $$;

CREATE FUNCTION fastbus_log.mark_staged(p_moved bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    mark "fastbus_log".staged_mark;
    open_now text[];
    prepared boolean;
BEGIN
    SELECT * INTO mark FROM "fastbus_log".last_mark();
    IF NOT FOUND THEN
        DELETE FROM "fastbus_log".staged_mark m WHERE m.id > 0;
        SELECT 0, 0, 0, '{}' INTO mark.id, mark.emptied, mark.pending, mark.holders;
    END IF;
    SELECT coalesce(array_agg(l.virtualtransaction), '{}'), bool_or(l.pid IS NULL) INTO open_now, prepared
    FROM pg_catalog.pg_locks l
    WHERE l.relation = '"fastbus_log".staged'::regclass AND l.mode = 'RowExclusiveLock'
      AND l.database = (SELECT d.oid FROM pg_catalog.pg_database d WHERE d.datname = current_database())
      AND l.pid IS DISTINCT FROM pg_backend_pid();
    -- A transaction gets another virtual id when it is prepared.
    IF NOT (mark.holders && open_now) AND prepared IS NOT TRUE THEN
        mark.emptied := greatest(mark.emptied, least(CASE WHEN open_now = '{}' THEN p_moved ELSE mark.pending END,
            (SELECT s.id - 1 FROM "fastbus_log".staged s WHERE s.id > mark.emptied ORDER BY s.id LIMIT 1)));
        mark.pending := p_moved;
        mark.holders := open_now;
    END IF;
    DELETE FROM "fastbus_log".staged_mark m WHERE m.id = mark.id;
    INSERT INTO "fastbus_log".staged_mark (id, emptied, pending, holders, file)
    VALUES (greatest(p_moved, mark.id), mark.emptied, mark.pending, mark.holders,
        pg_relation_filenode('"fastbus_log".staged_id_seq'));
END $$;

CREATE FUNCTION fastbus_log.millis_since(p_time timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (extract(epoch FROM statement_timestamp() - p_time) * 1000)::bigint
$$;

CREATE FUNCTION fastbus_log.move_listener(p_timeout_ms integer, p_name text, p_sequence bigint, p_batch_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM "fastbus_log".reset_partition(p_name, v.partitions, v.number, p_sequence, p_batch_id)
    FROM "fastbus_log".lock_listener(p_timeout_ms, p_name) v;
    RETURN FOUND;
END $$;

CREATE FUNCTION fastbus_log.move_staged(p_timeout_ms integer, p_max_messages integer, p_max_bytes bigint, p_read_ids bigint[], p_read_tokens bigint[], OUT more boolean, OUT refused integer, OUT refusal text) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- Each is a subtransaction, and past 64 of those every other session's snapshots get slower.
    max_attempts CONSTANT integer := 24;
    ids_between_marks CONSTANT integer := 512;
    mark "fastbus_log".staged_mark;
    emptied bigint;
    newest bigint;
    candidate record;
    ids bigint[] := '{}';
    messages bigint := 0;
    bytes bigint := 0;
    width integer;
    culprit text;
BEGIN
    more := false;
    refused := 0;
    IF cardinality(p_read_ids) > 0 THEN
        DELETE FROM "fastbus_log".staged_receipt r USING unnest(p_read_ids, p_read_tokens) AS seen (id, token)
        WHERE r.id = seen.id AND r.token = seen.token;
    END IF;
    SELECT * INTO mark FROM "fastbus_log".last_mark();
    emptied := coalesce(mark.emptied, 0);
    PERFORM FROM "fastbus_log".staged s WHERE s.id > emptied ORDER BY s.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM "fastbus_log".lock_log(p_timeout_ms);
    SET CONSTRAINTS ALL IMMEDIATE;
    FOR candidate IN
        SELECT s.id, cardinality(s.ends) AS messages,
               octet_length(s.body) + coalesce(pg_column_size(s.headers), 0) AS bytes
        FROM "fastbus_log".staged s WHERE s.id > emptied ORDER BY s.id
    LOOP
        more := messages > 0 AND (messages + candidate.messages > p_max_messages OR bytes + candidate.bytes > p_max_bytes);
        EXIT WHEN more;
        ids := ids || candidate.id;
        messages := messages + candidate.messages;
        bytes := bytes + candidate.bytes;
    END LOOP;

    newest := ids[cardinality(ids)];

    -- A refused batch is halved until the unit to blame stands alone.
    width := cardinality(ids);
    FOR attempt IN 1 .. max_attempts LOOP
        width := least(width, cardinality(ids));
        EXIT WHEN width = 0;
        BEGIN
            PERFORM "fastbus_log".store_staged(ids[:width]);
            ids := ids[width + 1:];
        EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
            IF width > 1 THEN
                width := (width + 1) / 2;
            ELSE
                -- The error's own text may quote the payload.
                GET STACKED DIAGNOSTICS culprit = CONSTRAINT_NAME;
                refusal := SQLSTATE || coalesce(', constraint ' || nullif(culprit, ''), '');
                refused := refused + "fastbus_log".refuse_staged(ids[1], refusal);
                ids := ids[2:];
            END IF;
        END;
    END LOOP;
    more := more OR cardinality(ids) > 0;
    IF newest >= coalesce(mark.id, 0) + ids_between_marks THEN
        PERFORM "fastbus_log".mark_staged(newest);
    END IF;
END $$;

CREATE FUNCTION fastbus_log.pick(p_regex text, INOUT channels text, INOUT channel_indexes integer[], INOUT ends integer[], INOUT body bytea, INOUT headers text[], INOUT lifetimes bigint[], OUT places integer[]) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 1
    AS $$
DECLARE
    -- Up to so many channels, a search for each is quicker than a look at each message.
    few CONSTANT integer := 16;
    names text[];
    indexes integer[];
BEGIN
    -- An unwanted name is left empty, so the others keep their indexes.
    SELECT array_agg(CASE WHEN n.wanted THEN n.name ELSE '' END), array_agg(n.index) FILTER (WHERE n.wanted)
    INTO names, indexes
    FROM (SELECT x.name, x.index, (E'\n' || x.name || E'\n') ~ p_regex COLLATE "C" AS wanted
          FROM unnest(string_to_array(btrim(channels, E'\n'), E'\n')) WITH ORDINALITY AS x (name, index) OFFSET 0) n;
    IF cardinality(indexes) = cardinality(names) THEN
        RETURN;
    ELSIF cardinality(indexes) > few THEN
        places := ARRAY(SELECT i FROM generate_subscripts(ends, 1) i WHERE names[channel_indexes[i]] <> '');
    ELSE
        places := ARRAY(SELECT unnest(array_positions(channel_indexes, i)) FROM unnest(indexes) i ORDER BY 1);
    END IF;
    IF cardinality(places) > cardinality(ends) / 4 THEN
        RETURN;
    END IF;
    channels := E'\n' || array_to_string(names, E'\n') || E'\n';
    -- Fetches it, once.
    body := substring(body FROM 1);
    SELECT coalesce(array_agg(channel_indexes[m.place]), '{}'), coalesce(array_agg(m.stop::integer), '{}'),
           coalesce(string_agg(substring(body FROM m.start + 1 FOR ends[m.place] - m.start), ''::bytea), ''),
           array_agg(headers[m.place]) FILTER (WHERE headers IS NOT NULL),
           array_agg(lifetimes[m.place]) FILTER (WHERE lifetimes IS NOT NULL)
    INTO channel_indexes, ends, body, headers, lifetimes
    FROM (SELECT place, coalesce(ends[place - 1], 0) AS start,
                 sum(ends[place] - coalesce(ends[place - 1], 0)) OVER (ORDER BY place) AS stop
          FROM unnest(places) place ORDER BY place) m;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_log.prepare_to_lock(p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    configured text := current_setting('lock_timeout');
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'fastbus writes only at READ COMMITTED, not %', current_setting('transaction_isolation')
            USING ERRCODE = 'invalid_transaction_state';
    END IF;
    IF configured = '0' OR configured::interval > p_timeout_ms * interval '1 ms' THEN
        configured := set_config('lock_timeout', p_timeout_ms::text, true);
    END IF;
END $$;

CREATE FUNCTION fastbus_log.purge() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    keys integer;
    writers integer;
BEGIN
    DELETE FROM "fastbus_log".idempotency_key WHERE key = ANY (ARRAY(
        SELECT k.key FROM "fastbus_log".idempotency_key k WHERE k.expires_at <= now()
        ORDER BY k.expires_at LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS keys = ROW_COUNT;
    DELETE FROM "fastbus_log".writer WHERE id = ANY (ARRAY(
        SELECT w.id FROM "fastbus_log".writer w WHERE NOT w.permanent AND w.touched_at < now() - interval '30 days'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS writers = ROW_COUNT;
    RETURN max_rows IN (keys, writers);
END $$;

CREATE FUNCTION fastbus_log.purge_staged() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    receipts integer;
    refusals integer;
BEGIN
    -- Only ids that were set back with setval can get below a mark.
    DELETE FROM "fastbus_log".staged_mark m WHERE m.emptied >= (SELECT min(s.id) FROM "fastbus_log".staged s);
    DELETE FROM "fastbus_log".staged_receipt WHERE id = ANY (ARRAY(
        SELECT r.id FROM "fastbus_log".staged_receipt r WHERE r.created_at < now() - interval '1 day'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS receipts = ROW_COUNT;
    DELETE FROM "fastbus_log".refused_message WHERE id = ANY (ARRAY(
        SELECT m.id FROM "fastbus_log".refused_message m WHERE m.refused_at < now() - interval '30 days'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS refusals = ROW_COUNT;
    RETURN max_rows IN (receipts, refusals);
END $$;

CREATE FUNCTION fastbus_log.put_partition(p fastbus_log.listener_partition) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO "fastbus_log".durable_partition VALUES (p.name, p.number, p.token,
        CASE WHEN p.partitions > 1 THEN p.sequence END, CASE WHEN p.partitions > 1 THEN p.batch_id END, p.owner,
        p.sequence, p.batch_id, p.crashes, p.failure, p.gap_reason, p.gap_missed, p.obstacle_sequence, p.obstacle_batch_id)
    ON CONFLICT (name, number) DO UPDATE SET token = excluded.token, sequence = excluded.sequence,
        batch_id = excluded.batch_id, owner = excluded.owner, marked_sequence = p.sequence, marked_batch_id = p.batch_id,
        crashes = p.crashes, failure = p.failure, gap_reason = p.gap_reason, gap_missed = p.gap_missed,
        obstacle_sequence = p.obstacle_sequence, obstacle_batch_id = p.obstacle_batch_id;
    IF p.partitions = 1 THEN
        UPDATE "fastbus_log".durable_listener d SET token = p.token, sequence = p.sequence, batch_id = p.batch_id
        WHERE d.name = p.name AND d.token <> p.token;
        UPDATE "fastbus_log".durable_lease l
        SET token = CASE WHEN p.owner IS NOT NULL THEN p.token END, failure = NULL, expires_at = coalesce(
            (SELECT m.expires_at FROM "fastbus_log".durable_member m WHERE m.name = p.name AND m.id = p.owner), '-infinity')
        WHERE l.name = p.name;
    END IF;
END $$;

CREATE FUNCTION fastbus_log.range(OUT floor_sequence bigint, OUT floor_batch_id bigint, OUT head_sequence bigint, OUT head_batch_id bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM "fastbus_log".floor f, "fastbus_log".head h;
END $$;

CREATE FUNCTION fastbus_log.read(p_sequence bigint, p_batch_id bigint, p_through bigint, p_needle text, p_regex text, p_max_bytes bigint) RETURNS TABLE(floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint, continuity text, sequence bigint, batch_id bigint, created_at timestamp with time zone, age_ms bigint, size bigint, channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[], notice text)
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    max_batches CONSTANT integer := 4096;
    max_searched_bytes CONSTANT integer := 8 * 1024 * 1024;
    candidate record;
    wanted bigint[] := '{}';
    wanted_bytes bigint := 0;
    searched_bytes bigint := 0;
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM "fastbus_log".floor f, "fastbus_log".head h;

    IF p_sequence = head_sequence THEN
        batch_id := head_batch_id;
    ELSIF p_sequence = floor_sequence THEN
        batch_id := floor_batch_id;
    ELSE
        SELECT b.id INTO batch_id FROM "fastbus_log".batch b
        WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    END IF;
    continuity := CASE WHEN p_sequence < floor_sequence THEN 'EXPIRED'
                       WHEN batch_id = p_batch_id THEN 'INTACT'
                       ELSE 'RESET' END;
    IF continuity = 'RESET' AND p_sequence > head_sequence THEN
        PERFORM "fastbus_log".require_primary();
    END IF;
    IF continuity <> 'INTACT' THEN
        sequence := floor_sequence;
        batch_id := floor_batch_id;
        RETURN NEXT;
        RETURN;
    END IF;

    sequence := p_sequence;
    FOR candidate IN
        SELECT b.first_sequence, b.last_sequence, b.id, b.size, octet_length(b.channels) AS searched,
               b.notice IS NOT NULL OR ((p_needle IS NULL OR strpos(b.channels, p_needle COLLATE "C") > 0)
                                        AND (p_regex IS NULL OR b.channels ~ p_regex COLLATE "C")) AS matches
        FROM "fastbus_log".batch b WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT max_batches
    LOOP
        EXIT WHEN candidate.first_sequence > p_through;
        sequence := candidate.last_sequence;
        batch_id := candidate.id;
        IF candidate.matches THEN
            wanted := wanted || candidate.last_sequence;
            wanted_bytes := wanted_bytes + candidate.size;
            EXIT WHEN wanted_bytes >= p_max_bytes;
        END IF;
        searched_bytes := searched_bytes + candidate.searched;
        EXIT WHEN searched_bytes >= max_searched_bytes;
    END LOOP;
    RETURN NEXT;

    IF wanted_bytes > 0 THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text,
               b.first_sequence, b.id, b.created_at,
               CASE WHEN b.lifetimes IS NOT NULL
                    THEN (extract(epoch FROM statement_timestamp() - b.created_at) * 1000)::bigint END,
               b.size, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, b.notice
        FROM "fastbus_log".batch b WHERE b.last_sequence = ANY (wanted) ORDER BY b.last_sequence;
    END IF;
END $$;

CREATE FUNCTION fastbus_log.read_live(p_sequence bigint, p_batch_id bigint, p_wanted text, p_max_bytes bigint) RETURNS TABLE(floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint, continuity text, sequence bigint, batch_id bigint, created_at timestamp with time zone, age_ms bigint, size bigint, messages bigint, writer uuid, notice text, channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[], places integer[])
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY
    SELECT f.sequence, f.batch_id, b.last_sequence, b.id, 'INTACT', b.first_sequence, b.id, b.created_at,
           CASE WHEN b.lifetimes IS NOT NULL THEN "fastbus_log".millis_since(b.created_at) END, b.size, NULL::bigint,
           b.writer, NULL::text, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, NULL::integer[]
    FROM "fastbus_log".floor f, (SELECT * FROM "fastbus_log".batch x ORDER BY x.last_sequence DESC LIMIT 1) b
    WHERE b.first_sequence = p_sequence + 1
      AND p_batch_id = (SELECT x.id FROM "fastbus_log".batch x WHERE x.last_sequence = p_sequence)
      -- There is nothing to slice, to pick from or to leave out.
      AND (b.first_sequence = b.last_sequence OR b.size <= 2048) AND b.notice IS NULL
      AND (p_wanted IS NULL OR b.channels ~ p_wanted COLLATE "C");
    IF NOT FOUND THEN
        RETURN QUERY
        SELECT * FROM "fastbus_log".read_page(p_sequence, p_batch_id, 9223372036854775807, NULL, NULL, NULL, p_wanted, p_max_bytes);
    END IF;
END $$;

CREATE FUNCTION fastbus_log.read_page(p_sequence bigint, p_batch_id bigint, p_through bigint, p_needle text, p_regex text, p_patterns text[], p_wanted text, p_max_bytes bigint) RETURNS TABLE(floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint, continuity text, sequence bigint, batch_id bigint, created_at timestamp with time zone, age_ms bigint, size bigint, messages bigint, writer uuid, notice text, channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[], places integer[])
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    max_searched_bytes CONSTANT integer := 8 * 1024 * 1024;
    max_notice_bytes CONSTANT integer := 1024 * 1024;
    -- The index can't save more than it costs on fewer entries, nor picking on fewer bytes.
    few_entries CONSTANT integer := 512;
    few_bytes CONSTANT integer := 2048;
    -- Picking matches each name, which takes as long as sending a few kilobytes.
    many_name_bytes CONSTANT integer := 16 * 1024;
    slice_bytes CONSTANT integer := least(greatest(p_max_bytes, 16 * 1024), 128 * 1024 * 1024);
    batches_left integer := 4096;
    skip_to bigint;
    stretch_end bigint;
    candidate record;
    weight bigint;
    part record;
    whole bigint[] := '{}';
    unwanted bigint[] := '{}';
    page_bytes bigint := 0;
    searched_bytes bigint := 0;
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM "fastbus_log".floor f, "fastbus_log".head h;

    IF p_sequence = head_sequence THEN
        batch_id := head_batch_id;
    ELSIF p_sequence = floor_sequence THEN
        batch_id := floor_batch_id;
    ELSIF p_sequence > floor_sequence THEN
        SELECT b.id INTO batch_id FROM "fastbus_log".batch b
        WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    END IF;
    continuity := CASE WHEN p_sequence < floor_sequence THEN 'EXPIRED'
                       WHEN batch_id = p_batch_id THEN 'INTACT'
                       ELSE 'RESET' END;
    IF continuity <> 'INTACT' THEN
        sequence := floor_sequence;
        batch_id := floor_batch_id;
        RETURN NEXT;
        RETURN;
    END IF;

    sequence := p_sequence;
    <<page>>
    WHILE sequence < least(head_sequence, p_through) AND batches_left > 0 LOOP
        stretch_end := head_sequence;
        IF p_patterns IS NOT NULL AND least(head_sequence, p_through) - sequence > few_entries THEN
            SELECT s.after, s.through INTO STRICT skip_to, stretch_end
            FROM "fastbus_log".stretches(p_patterns, sequence, true) s ORDER BY s.after LIMIT 1;
            IF skip_to > sequence THEN
                SELECT b.last_sequence, b.id INTO STRICT sequence, batch_id FROM "fastbus_log".batch b
                WHERE b.last_sequence >= least(skip_to, p_through) ORDER BY b.last_sequence LIMIT 1;
            END IF;
        END IF;
        FOR candidate IN
            SELECT b.first_sequence, b.last_sequence, b.id, b.size, b.headers,
                   b.last_sequence - b.first_sequence + 1 AS messages, octet_length(b.channels) AS searched,
                   CASE WHEN b.notice IS NOT NULL THEN 'wanted'
                        WHEN strpos(b.channels, p_needle COLLATE "C") = 0 OR b.channels !~ p_regex COLLATE "C" THEN NULL
                        WHEN b.channels !~ p_wanted COLLATE "C" THEN 'unwanted'
                        ELSE 'wanted' END AS kind
            FROM "fastbus_log".batch b WHERE b.last_sequence > sequence AND b.last_sequence <= stretch_end
            ORDER BY b.last_sequence LIMIT batches_left
        LOOP
            EXIT page WHEN candidate.first_sequence > p_through;
            IF candidate.kind = 'unwanted' THEN
                unwanted := unwanted || candidate.last_sequence;
                page_bytes := page_bytes + 160 + 4 * candidate.messages;
            ELSIF candidate.kind = 'wanted' THEN
                weight := candidate.size + 64 * candidate.messages
                    + 112 * least(candidate.messages, candidate.searched / 2);
                IF candidate.headers IS NOT NULL AND weight <= 2 * slice_bytes THEN
                    -- The separator counts as a header, and so stands for each message's map.
                    weight := weight + "fastbus_log".headers_weight(array_to_string(candidate.headers, '":"'));
                END IF;
                IF weight > 2 * slice_bytes AND candidate.messages > 1 THEN
                    EXIT page WHEN page_bytes > 0;
                    -- Each slice decompresses the body from its start, so their number has a bound.
                    part := "fastbus_log".slice(candidate.last_sequence, (sequence + 2 - candidate.first_sequence)::integer,
                        greatest(slice_bytes, (
                            SELECT octet_length(b.body) / 32 FROM "fastbus_log".batch b
                            WHERE b.last_sequence = candidate.last_sequence AND pg_column_compression(b.body) IS NOT NULL)));
                    RETURN QUERY
                    SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, sequence + 1, b.id,
                           b.created_at, "fastbus_log".millis_since(b.created_at),
                           160::bigint + octet_length(part.body) + octet_length(part.channels)
                               + 8 * cardinality(part.ends) + coalesce(pg_column_size(part.headers), 0),
                           cardinality(part.ends)::bigint, b.writer, NULL::text, content.*
                    FROM "fastbus_log".batch b, (
                        (SELECT * FROM "fastbus_log".pick(p_wanted, part.channels, part.channel_indexes, part.ends,
                                                      part.body, part.headers, part.lifetimes)
                         WHERE p_wanted IS NOT NULL AND octet_length(part.channels) <= many_name_bytes)
                        UNION ALL
                        SELECT part.channels, part.channel_indexes, part.ends, part.body, part.headers, part.lifetimes, NULL
                        LIMIT 1) content
                    WHERE b.last_sequence = candidate.last_sequence;
                    sequence := sequence + cardinality(part.ends);
                    batch_id := candidate.id;
                    EXIT page;
                ELSIF p_wanted IS NOT NULL AND candidate.messages >= 4 AND candidate.size > few_bytes
                        AND candidate.searched <= many_name_bytes THEN
                    RETURN QUERY
                    SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id,
                           b.created_at, "fastbus_log".millis_since(b.created_at), b.size, candidate.messages, b.writer,
                           NULL::text, content.*
                    FROM "fastbus_log".batch b,
                         "fastbus_log".pick(p_wanted, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes) content
                    WHERE b.last_sequence = candidate.last_sequence;
                    IF NOT FOUND THEN
                        whole := whole || candidate.last_sequence;
                    END IF;
                ELSE
                    whole := whole || candidate.last_sequence;
                END IF;
                page_bytes := page_bytes + weight;
            END IF;
            sequence := candidate.last_sequence;
            batch_id := candidate.id;
            batches_left := batches_left - 1;
            searched_bytes := searched_bytes + candidate.searched;
            EXIT page WHEN page_bytes >= greatest(p_max_bytes, 1) OR searched_bytes >= max_searched_bytes;
        END LOOP;
        -- Batches are missing, and going round again would never end.
        EXIT WHEN NOT FOUND;
    END LOOP;

    IF whole <> '{}' THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id, b.created_at,
               CASE WHEN b.lifetimes IS NOT NULL THEN "fastbus_log".millis_since(b.created_at) END,
               b.size, b.last_sequence - b.first_sequence + 1, b.writer,
               CASE WHEN octet_length(b.notice) > max_notice_bytes THEN '' ELSE b.notice END,
               b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, NULL::integer[]
        FROM "fastbus_log".batch b WHERE b.last_sequence = ANY (whole);
    END IF;
    IF unwanted <> '{}' THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id, b.created_at,
               NULL::bigint, b.size, b.last_sequence - b.first_sequence + 1, NULL::uuid, NULL::text,
               NULL::text, NULL::integer[], NULL::integer[], NULL::bytea, NULL::text[], NULL::bigint[], '{}'::integer[]
        FROM "fastbus_log".batch b WHERE b.last_sequence = ANY (unwanted);
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_log.redate(p_max_batches integer, p_max_keys integer) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    ahead record;
BEGIN
    PERFORM FROM "fastbus_log".floor FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE "fastbus_log".floor SET created_at = moment WHERE created_at > moment;
    SELECT min(a.first_sequence) AS sequence, min(a.created_at) AS created_at, max(a.last_sequence) AS last_sequence,
           count(*) AS batches
    INTO ahead
    FROM (SELECT b.first_sequence, b.last_sequence, b.created_at FROM "fastbus_log".batch b
          WHERE b.last_sequence > (SELECT s.sequence FROM "fastbus_log".seek(moment) s)
          ORDER BY b.last_sequence LIMIT p_max_batches) a;

    -- A key that expires before its batch's time was taken after the clock had come back.
    UPDATE "fastbus_log".idempotency_key k SET expires_at = k.expires_at - (taken.created_at - moment)
    FROM (SELECT c.key, b.created_at
          FROM (SELECT i.key, i.sequence, i.expires_at FROM "fastbus_log".idempotency_key i
                WHERE i.expires_at > ahead.created_at ORDER BY i.expires_at DESC LIMIT p_max_keys) c,
               LATERAL (SELECT b.created_at FROM "fastbus_log".batch b
                        WHERE b.last_sequence >= c.sequence ORDER BY b.last_sequence LIMIT 1) b
          WHERE c.sequence BETWEEN ahead.sequence AND ahead.last_sequence AND c.expires_at > b.created_at) taken
    WHERE k.key = taken.key;

    UPDATE "fastbus_log".batch SET created_at = moment WHERE last_sequence BETWEEN ahead.sequence AND ahead.last_sequence;
    RETURN ahead.batches = p_max_batches;
END $$;

CREATE FUNCTION fastbus_log.redate_if_ahead() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    IF (SELECT h.created_at FROM "fastbus_log".head h) > clock_timestamp() + interval '1 minute' THEN
        RETURN "fastbus_log".redate(10000, 100000);
    END IF;
    RETURN false;
END $$;

CREATE FUNCTION fastbus_log.refuse_staged(p_id bigint, p_reason text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    unit "fastbus_log".staged;
BEGIN
    DELETE FROM "fastbus_log".staged s WHERE s.id = p_id RETURNING s.* INTO STRICT unit;
    INSERT INTO "fastbus_log".refused_message (channel, payload, headers, reason)
    SELECT m.channel, substring(unit.body FROM m.start + 1 FOR m.stop - m.start), m.headers, p_reason
    FROM unnest(unit.channels, 0 || unit.ends[:cardinality(unit.ends) - 1], unit.ends, unit.headers)
        AS m (channel, start, stop, headers);
    IF unit.token IS NOT NULL THEN
        INSERT INTO "fastbus_log".staged_receipt (id, token, refusal) VALUES (unit.id, unit.token, p_reason);
    END IF;
    BEGIN
        PERFORM "fastbus_log".store_batch(NULL, NULL, NULL, E'\n', '{}', '{}', '', NULL, NULL,
            (SELECT string_agg(DISTINCT channel, E'\n') FROM unnest(unit.channels) channel));
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
        -- What was refused may be the channel's name. If this fails too, everything stays staged.
        PERFORM "fastbus_log".store_batch(NULL, NULL, NULL, E'\n', '{}', '{}', '', NULL, NULL, '');
    END;
    RETURN cardinality(unit.ends);
END $$;

CREATE FUNCTION fastbus_log.release_partitions(p_name text, p_numbers integer[], p_tokens uuid[], p_failure text, p_gap_reason text, p_gap_missed bigint, p_sequence bigint, p_batch_id bigint, p_saved_numbers integer[], p_saved_sequences bigint[], p_saved_batch_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    p "fastbus_log".listener_partition;
BEGIN
    FOR p IN SELECT * FROM "fastbus_log".lock_partitions(p_name, p_numbers, p_tokens) LOOP
        p.owner := NULL;
        IF (p_failure IS NOT NULL OR p_gap_reason IS NOT NULL) AND (p.number, p.sequence, p.batch_id) IN (
                SELECT * FROM unnest(p_saved_numbers, p_saved_sequences, p_saved_batch_ids)) THEN
            SELECT p_failure, p_gap_reason, p_gap_missed, p_sequence, p_batch_id
            INTO p.failure, p.gap_reason, p.gap_missed, p.obstacle_sequence, p.obstacle_batch_id;
        END IF;
        PERFORM "fastbus_log".put_partition(p);
    END LOOP;
END $$;

CREATE FUNCTION fastbus_log.renew_listeners(p_member uuid, p_label text, p_since bigint, p_lease_ms bigint, p_names text[], p_accepting boolean[]) RETURNS SETOF fastbus_log.listener_state
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    expiry CONSTANT timestamptz := moment + p_lease_ms * interval '1 ms';
BEGIN
    PERFORM "fastbus_log".shorten_leases(p_names, p_lease_ms);
    UPDATE "fastbus_log".durable_lease l SET expires_at = expiry FROM "fastbus_log".durable_partition p
    WHERE l.name = ANY (p_names) AND p.name = l.name AND p.owner = p_member AND p.token = l.token;
    INSERT INTO "fastbus_log".durable_member
    SELECT d.name, p_member, p_label, p_since, p_accepting[array_position(p_names, d.name::text COLLATE "default")],
           moment, expiry
    FROM "fastbus_log".durable_listener d WHERE d.name = ANY (p_names)
    ON CONFLICT (name, id) DO UPDATE SET accepting = excluded.accepting, renewed_at = moment, expires_at = expiry;
    DELETE FROM "fastbus_log".durable_member WHERE (name, id) IN (
        SELECT m.name, m.id FROM "fastbus_log".durable_member m
        WHERE m.name = ANY (p_names) AND (m.expires_at < moment OR m.renewed_at > moment + interval '10 minutes')
        FOR UPDATE SKIP LOCKED);
    RETURN QUERY SELECT * FROM "fastbus_log".listener_state s WHERE s.name = ANY (p_names);
END $$;

CREATE FUNCTION fastbus_log.renew_member(p_id uuid, p_application bytea, p_version bytea, p_host bytea, p_started_at timestamp with time zone, p_lease_ms bigint, p_sequence bigint, p_batch_id bigint, p_will text, p_unsent_ms bigint, p_sent_through timestamp with time zone, p_max_lapsed integer) RETURNS TABLE(id uuid, renewed_at timestamp with time zone, will text, lag bigint, members integer, overdue_ms bigint)
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    lease CONSTANT interval := p_lease_ms * interval '1 ms';
BEGIN
    INSERT INTO "fastbus_log".member AS m
    SELECT p_id, p_application, p_version, p_host, p_started_at, moment, moment + lease,
           coalesce(p_sequence, h.sequence), coalesce(p_batch_id, h.batch_id), greatest(h.sequence - p_sequence, 0),
           p_will, least(moment - p_unsent_ms * interval '1 ms', p_sent_through, moment) + lease
    FROM "fastbus_log".head h
    ON CONFLICT ON CONSTRAINT member_pkey DO UPDATE
    SET (renewed_at, expires_at, sequence, batch_id, lag, will, due_at) = (excluded.renewed_at, excluded.expires_at,
        excluded.sequence, excluded.batch_id, excluded.lag, excluded.will, excluded.due_at)
    RETURNING m.id, m.renewed_at, m.lag INTO STRICT id, renewed_at, lag;

    SELECT count(*) FILTER (WHERE "fastbus_log".is_live(m, clock_timestamp())),
           greatest(ceil(1000 * extract(epoch FROM
               moment - min(m.due_at) FILTER (WHERE m.will = p_will AND m.id <> p_id))), 0)
    INTO members, overdue_ms FROM "fastbus_log".member m;
    RETURN NEXT;

    RETURN QUERY
    SELECT m.id, m.renewed_at, m.will COLLATE "default", NULL::bigint, NULL::integer, NULL::bigint
    FROM "fastbus_log".member m WHERE NOT "fastbus_log".is_live(m, clock_timestamp()) LIMIT p_max_lapsed;
END $$;

CREATE FUNCTION fastbus_log.repartition_listener(p_name text) RETURNS boolean
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    lease "fastbus_log".durable_lease;
    p "fastbus_log".listener_partition;
BEGIN
    SELECT l.* INTO lease FROM "fastbus_log".durable_listener d JOIN "fastbus_log".durable_lease l USING (name)
    WHERE name = p_name AND l.declared <> l.partitions FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND OR lease.partitions > 1 AND lease.partitions <> cardinality(ARRAY(
            SELECT 1 FROM "fastbus_log".durable_partition x WHERE x.name = p_name FOR UPDATE SKIP LOCKED)) THEN
        RETURN false;
    END IF;
    SELECT * INTO p FROM "fastbus_log".listener_partition v WHERE v.name = p_name AND v.number = 0;
    IF EXISTS (SELECT FROM "fastbus_log".listener_partition v
               WHERE v.name = p_name AND (v.owned OR (v.sequence, v.batch_id) <> (p.sequence, p.batch_id))) THEN
        RETURN false;
    END IF;
    DELETE FROM "fastbus_log".durable_partition WHERE name = p_name;
    UPDATE "fastbus_log".durable_listener SET token = DEFAULT WHERE name = p_name;
    UPDATE "fastbus_log".durable_lease SET partitions = declared, token = NULL, expires_at = DEFAULT, failure = NULL
    WHERE name = p_name;
    PERFORM "fastbus_log".reset_partition(p_name, lease.declared, n, p.sequence, p.batch_id)
    FROM generate_series(0, lease.declared - 1) n;
    RETURN true;
END $$;

CREATE FUNCTION fastbus_log.require_primary() RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the server is a standby, whose answers may be behind; connect fastbus to the primary'
            USING ERRCODE = '25F01';
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION fastbus_log.reset_partition(p_name text, p_partitions integer, p_number integer, p_sequence bigint, p_batch_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    p "fastbus_log".listener_partition;
BEGIN
    SELECT p_name, p_partitions, p_number, p_sequence, p_batch_id, gen_random_uuid(), 0
    INTO p.name, p.partitions, p.number, p.sequence, p.batch_id, p.token, p.crashes;
    PERFORM "fastbus_log".put_partition(p);
END $$;

CREATE FUNCTION fastbus_log.restart_listener(p_timeout_ms integer, p_name text, p_skip bigint) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    restarted integer;
BEGIN
    PERFORM "fastbus_log".reset_partition(p_name, v.partitions, v.number, coalesce(p_skip, v.sequence),
        CASE WHEN p_skip IS NULL THEN v.batch_id ELSE v.obstacle_batch_id END)
    FROM "fastbus_log".lock_listener(p_timeout_ms, p_name) v
    WHERE v.failure IS NOT NULL AND (p_skip IS NULL OR v.obstacle_sequence = p_skip);
    GET DIAGNOSTICS restarted = ROW_COUNT;
    UPDATE "fastbus_log".durable_partition SET crashes = 0 WHERE name = p_name AND crashes > 0 AND owner IS NULL AND restarted > 0;
    RETURN restarted;
END $$;

CREATE FUNCTION fastbus_log.seek(p_time timestamp with time zone, OUT sequence bigint, OUT batch_id bigint, OUT expired boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    high bigint;
    middle record;
BEGIN
    SELECT f.sequence, f.batch_id, f.sequence > 0 AND f.created_at >= p_time, h.sequence
    INTO STRICT sequence, batch_id, expired, high
    FROM "fastbus_log".floor f, "fastbus_log".head h;
    WHILE sequence < high LOOP
        SELECT b.first_sequence, b.last_sequence, b.id, b.created_at INTO STRICT middle FROM "fastbus_log".batch b
        WHERE b.last_sequence > (sequence + high) / 2 ORDER BY b.last_sequence LIMIT 1;
        IF middle.created_at < p_time THEN
            sequence := middle.last_sequence;
            batch_id := middle.id;
        ELSE
            high := least(middle.first_sequence - 1, (sequence + high) / 2);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION fastbus_log.shorten_leases(p_names text[], p_lease_ms bigint) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE "fastbus_log".durable_lease SET expires_at = clock_timestamp() + p_lease_ms * interval '1 ms'
    WHERE name = ANY (ARRAY(
        SELECT l.name FROM "fastbus_log".durable_lease l
        WHERE l.name = ANY (p_names)
          AND l.expires_at > clock_timestamp() + p_lease_ms * interval '1 ms' + interval '10 minutes'
        FOR UPDATE SKIP LOCKED))
$$;

CREATE FUNCTION fastbus_log.slice(p_last_sequence bigint, p_place integer, p_max_bytes integer, OUT channels text, OUT channel_indexes integer[], OUT ends integer[], OUT body bytea, OUT headers text[], OUT lifetimes bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    last_place CONSTANT integer := p_place + p_max_bytes / 64;
    body_start integer;
    names text[];
    many_names boolean;
    messages integer;
    weight bigint := 0;
BEGIN
    SELECT b.channels, b.channel_indexes[p_place:last_place], b.ends[p_place:last_place],
           b.headers[p_place:last_place], b.lifetimes[p_place:last_place], coalesce(b.ends[p_place - 1], 0)
    INTO STRICT channels, channel_indexes, ends, headers, lifetimes, body_start
    FROM "fastbus_log".batch b WHERE b.last_sequence = p_last_sequence;
    names := string_to_array(btrim(channels, E'\n'), E'\n');
    many_names := octet_length(channels) + 112::bigint * cardinality(names) > p_max_bytes / 2;

    messages := greatest(width_bucket(body_start + p_max_bytes, ends), 1);
    IF many_names OR headers IS NOT NULL THEN
        FOR i IN 1 .. messages LOOP
            weight := weight + 64 + coalesce("fastbus_log".headers_weight(headers[i]), 0)
                + CASE WHEN many_names THEN 112 + octet_length(names[channel_indexes[i]]) ELSE 0 END;
            IF weight > p_max_bytes THEN
                messages := greatest(i - 1, 1);
                EXIT;
            END IF;
        END LOOP;
    END IF;

    channel_indexes := channel_indexes[:messages];
    IF many_names THEN
        channels := E'\n' || array_to_string(ARRAY(SELECT names[i] FROM unnest(channel_indexes) i), E'\n') || E'\n';
        channel_indexes := ARRAY(SELECT generate_series(1, messages));
    END IF;
    ends := ARRAY(SELECT unnest(ends[:messages]) - body_start);
    headers := headers[:messages];
    lifetimes := lifetimes[:messages];
    SELECT substring(b.body FROM body_start + 1 FOR slice.ends[messages]) INTO STRICT body
    FROM "fastbus_log".batch b WHERE b.last_sequence = p_last_sequence;
END $$;

CREATE FUNCTION fastbus_log.staged_fates(p_ids bigint[], p_tokens bigint[]) RETURNS TABLE(place bigint, sequence bigint, batch_id bigint, duplicate boolean, refusal text)
    LANGUAGE sql STABLE
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
    SELECT u.place, r.sequence, r.batch_id, r.duplicate, r.refusal
    FROM unnest(p_ids, p_tokens) WITH ORDINALITY AS u (id, token, place)
    LEFT JOIN "fastbus_log".staged_receipt r ON r.id = u.id AND r.token = u.token
    WHERE NOT EXISTS (SELECT FROM "fastbus_log".staged s WHERE s.id = u.id AND s.token = u.token)
$$;

CREATE FUNCTION fastbus_log.steer_listener(p_name text, p_declared integer, p_paused boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE "fastbus_log".durable_lease l SET declared = coalesce(p_declared, l.declared), paused = coalesce(p_paused, l.paused)
    WHERE l.name = p_name AND (l.declared <> p_declared OR l.paused <> p_paused);
    IF FOUND THEN
        UPDATE "fastbus_log".durable_lease l SET token = NULL
        WHERE l.name = p_name AND (l.declared > 1 OR l.paused)
          AND NOT EXISTS (SELECT FROM "fastbus_log".durable_partition p WHERE p.name = l.name AND p.token = l.token);
    END IF;
    RETURN EXISTS (SELECT FROM "fastbus_log".durable_lease l WHERE l.name = p_name);
END $$;

CREATE FUNCTION fastbus_log.store_batch(p_writer uuid, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea, p_headers text[], p_lifetimes bigint[], p_notice text, OUT sequence bigint, OUT batch_id bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- 160 is about what the row's fixed part and its index entries take.
    bytes bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends)
        + coalesce(pg_column_size(p_headers), 0) + coalesce(pg_column_size(p_lifetimes), 0)
        + coalesce(octet_length(p_notice), 0);
    max_redated CONSTANT integer := 100;
    stored_at timestamptz;
BEGIN
    INSERT INTO "fastbus_log".batch AS b (last_sequence, first_sequence, id, created_at, size, total_size,
        first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice)
    SELECT h.sequence + greatest(cardinality(p_ends), 1), h.sequence + 1, uuid_hash_extended(gen_random_uuid(), 0),
        greatest(clock_timestamp(), h.created_at), bytes, h.total_size + bytes,
        p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends, p_body,
        p_headers, p_lifetimes, p_notice
    FROM "fastbus_log".head h
    RETURNING b.first_sequence, b.id, b.created_at INTO STRICT sequence, batch_id, stored_at;
    IF stored_at > clock_timestamp() + interval '1 minute' THEN
        -- If only the last few batches are dated ahead, the clock was wrong then. If more are, it may be wrong now,
        -- and redating would age the log: that is left to upkeep, which has a second clock to ask.
        IF coalesce((SELECT b.created_at FROM "fastbus_log".batch b ORDER BY b.last_sequence DESC OFFSET max_redated LIMIT 1),
                    (SELECT f.created_at FROM "fastbus_log".floor f)) <= clock_timestamp() THEN
            PERFORM "fastbus_log".redate(max_redated, 10000);
        END IF;
    END IF;
    NOTIFY "fastbus_log";
END $$;

CREATE FUNCTION fastbus_log.store_staged(p_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    fresh bigint[];
    merged record;
    stored record;
    keyed record;
BEGIN
    fresh := ARRAY(
        SELECT u.id FROM (
            SELECT s.id, s.key, row_number() OVER (PARTITION BY s.key ORDER BY s.id) AS turn
            FROM "fastbus_log".staged s WHERE s.id = ANY (p_ids)) u
        WHERE CASE WHEN u.key IS NULL THEN true
                   ELSE u.turn = 1 AND NOT EXISTS (SELECT FROM "fastbus_log".taken_keys(ARRAY[u.key])) END);

    IF cardinality(fresh) > 0 THEN
        SELECT E'\n' || string_agg(DISTINCT m.channel, E'\n' ORDER BY m.channel) || E'\n' AS channels,
               array_agg(m.channel_index ORDER BY m.id, m.number) AS channel_indexes,
               array_agg(m.stop ORDER BY m.id, m.number) AS ends,
               CASE WHEN count(m.headers) > 0 THEN array_agg(m.headers ORDER BY m.id, m.number) END AS headers,
               CASE WHEN count(m.lifetime) > 0 THEN array_agg(m.lifetime ORDER BY m.id, m.number) END AS lifetimes
        INTO merged
        FROM (
            SELECT u.id, e.number, e.channel COLLATE "C" AS channel, e.headers,
                   dense_rank() OVER (ORDER BY e.channel COLLATE "C")::integer AS channel_index,
                   (u.bytes_before + e.stop)::integer AS stop,
                   e.lifetime - greatest(0, (extract(epoch FROM moment - u.staged_at) * 1000)::bigint) AS lifetime
            FROM (SELECT s.id, s.staged_at, s.channels, s.ends, s.headers, s.lifetimes,
                         sum(octet_length(s.body)) OVER (ORDER BY s.id) - octet_length(s.body) AS bytes_before
                  FROM "fastbus_log".staged s WHERE s.id = ANY (fresh)) u
            CROSS JOIN LATERAL unnest(u.channels, u.ends, u.headers, u.lifetimes)
                WITH ORDINALITY AS e (channel, stop, headers, lifetime, number)) m;

        SELECT * INTO stored FROM "fastbus_log".store_batch(NULL, NULL, NULL,
            merged.channels, merged.channel_indexes, merged.ends,
            (SELECT string_agg(s.body, ''::bytea ORDER BY s.id) FROM "fastbus_log".staged s WHERE s.id = ANY (fresh)),
            merged.headers, merged.lifetimes, NULL);

        WITH moved AS (
            DELETE FROM "fastbus_log".staged s WHERE s.id = ANY (fresh)
            RETURNING s.id, s.token, s.key, s.key_window_ms, cardinality(s.ends) AS messages),
        placed AS (
            SELECT m.*, (sum(m.messages) OVER (ORDER BY m.id) - m.messages)::integer AS place FROM moved m),
        receipts AS (
            INSERT INTO "fastbus_log".staged_receipt (id, token, sequence, batch_id)
            SELECT p.id, p.token, stored.sequence + p.place, stored.batch_id FROM placed p WHERE p.token IS NOT NULL)
        SELECT array_agg(p.key) AS keys, array_agg(p.place) AS places, array_agg(p.key_window_ms) AS windows
        INTO keyed FROM placed p WHERE p.key IS NOT NULL;
        IF keyed.keys IS NOT NULL THEN
            PERFORM "fastbus_log".claim_keys(keyed.keys, keyed.places, keyed.windows, stored.sequence, stored.batch_id);
        END IF;
    END IF;

    IF cardinality(fresh) < cardinality(p_ids) THEN
        WITH repeats AS (
            DELETE FROM "fastbus_log".staged s USING "fastbus_log".idempotency_key k WHERE s.id = ANY (p_ids) AND k.key = s.key
            RETURNING s.id, s.token, k.sequence, k.batch_id)
        INSERT INTO "fastbus_log".staged_receipt (id, token, sequence, batch_id, duplicate)
        SELECT r.id, r.token, r.sequence, r.batch_id, true FROM repeats r WHERE r.token IS NOT NULL;
    END IF;
END $$;

CREATE FUNCTION fastbus_log.stretches(p_patterns text[], p_after bigint, p_first boolean) RETURNS TABLE(after bigint, through bigint)
    LANGUAGE plpgsql STABLE ROWS 10
    SET enable_bitmapscan TO 'on'
    AS $$
DECLARE
    indexed CONSTANT bigint := CASE WHEN p_patterns IS NULL THEN 0 ELSE "fastbus_log".indexed_through() END;
    pattern text;
    wanted integer[];
    next_span "fastbus_log".span;
    found_spans bigint[] := '{}';
BEGIN
    after := p_after;
    through := 9223372036854775807;
    IF indexed > p_after THEN
        IF p_first THEN
            SELECT * INTO STRICT next_span FROM "fastbus_log".span s WHERE s.last_sequence > p_after
            ORDER BY s.last_sequence LIMIT 1;
        END IF;
        FOREACH pattern IN ARRAY p_patterns || NULL::text LOOP
            wanted := CASE WHEN pattern IS NULL THEN '{-1}'
                           ELSE ARRAY(SELECT "fastbus_log".key_of(term) FROM "fastbus_log".terms(pattern) term) END;
            -- For a busy channel, this saves listing all of its spans.
            IF wanted = '{}' OR next_span.keys @> wanted THEN
                through := CASE WHEN wanted = '{}' THEN through ELSE next_span.last_sequence END;
                RETURN NEXT;
                RETURN;
            END IF;
            -- With no other condition, only the index of keys can serve.
            found_spans := found_spans || ARRAY(SELECT s.last_sequence FROM "fastbus_log".span s WHERE s.keys @> wanted);
        END LOOP;
        RETURN QUERY
        SELECT greatest((SELECT s.after FROM "fastbus_log".span s WHERE s.last_sequence = f.sequence), p_after), f.sequence
        FROM (SELECT DISTINCT x.sequence FROM unnest(found_spans) x (sequence) WHERE x.sequence > p_after
              ORDER BY x.sequence LIMIT CASE WHEN p_first THEN 1 END) f;
        after := indexed;
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_log.taken_keys(p_keys text[]) RETURNS TABLE(key text, sequence bigint, batch_id bigint)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY
    SELECT k.key, k.sequence, k.batch_id FROM "fastbus_log".idempotency_key k
    WHERE k.key = ANY (p_keys) AND k.expires_at > clock_timestamp();
END $$;

CREATE FUNCTION fastbus_log.terms(p_pattern text) RETURNS SETOF text
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT s.place::text || '.' || s.segment
    FROM unnest(string_to_array(p_pattern COLLATE "C", '.')) WITH ORDINALITY AS s (segment, place)
    WHERE s.segment NOT IN ('*', '**')
    UNION ALL
    SELECT p_pattern WHERE NOT string_to_array(p_pattern COLLATE "C", '.') && ARRAY['*', '**']
$$;

CREATE FUNCTION fastbus_log."trim"(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint, OUT entries bigint, OUT bytes bigint, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    no_limit CONSTANT bigint := 9223372036854775807;
    stored "fastbus_log".retention;
BEGIN
    SELECT * INTO STRICT stored FROM "fastbus_log".retention;
    SELECT * INTO entries, bytes, more FROM "fastbus_log".trim_beyond(p_timeout_ms,
        "fastbus_log".age_sparing(
            CASE WHEN p_max_age_ms IS NOT NULL THEN nullif(greatest(p_max_age_ms, stored.max_age_ms), no_limit) END,
            (SELECT min(l.sequence) FROM "fastbus_log".listener l WHERE stored.keep_unhandled)),
        CASE WHEN p_max_bytes IS NOT NULL THEN greatest(p_max_bytes, stored.max_bytes) END,
        p_through);
END $$;

CREATE FUNCTION fastbus_log.trim_beyond(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint, OUT entries bigint, OUT bytes bigint, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    max_batches CONSTANT integer := 10000;
    max_step_bytes CONSTANT integer := 32 * 1024 * 1024;
    old_floor "fastbus_log".floor;
    new_floor "fastbus_log".floor;
    head_total bigint;
    candidate record;
    batches integer := 0;
BEGIN
    PERFORM "fastbus_log".prepare_to_lock(p_timeout_ms);
    -- Instances take turns here.
    SELECT * INTO STRICT old_floor FROM "fastbus_log".floor FOR UPDATE;
    SELECT h.total_size INTO head_total FROM "fastbus_log".head h;
    new_floor := old_floor;
    more := false;
    FOR candidate IN
        SELECT b.last_sequence, b.id, b.created_at, b.size, b.total_size FROM "fastbus_log".batch b
        WHERE b.last_sequence > old_floor.sequence ORDER BY b.last_sequence LIMIT max_batches
    LOOP
        EXIT WHEN (candidate.created_at < now() - p_max_age_ms * interval '1 ms'
            OR head_total - (candidate.total_size - candidate.size) > p_max_bytes
            OR candidate.last_sequence <= p_through) IS NOT TRUE;
        new_floor := (true, candidate.last_sequence, candidate.id, candidate.created_at, candidate.total_size);
        batches := batches + 1;
        more := batches = max_batches OR new_floor.total_size - old_floor.total_size >= max_step_bytes;
        EXIT WHEN more;
    END LOOP;
    entries := new_floor.sequence - old_floor.sequence;
    bytes := new_floor.total_size - old_floor.total_size;
    IF entries = 0 THEN
        RETURN;
    END IF;

    -- The sort needs every removed row, so writers are locked only after the slow part, and a fence hardly waits.
    WITH removed AS (
        DELETE FROM "fastbus_log".batch b
        WHERE b.last_sequence > old_floor.sequence AND b.last_sequence <= new_floor.sequence
        RETURNING b.writer, b.first_ticket, b.last_ticket, b.first_sequence, b.id)
    INSERT INTO "fastbus_log".writer (id, first_ticket, last_ticket, first_sequence, batch_id)
    SELECT DISTINCT ON (r.writer) r.writer, r.first_ticket, r.last_ticket, r.first_sequence, r.id
    FROM removed r WHERE r.writer IS NOT NULL ORDER BY r.writer, r.last_ticket DESC
    ON CONFLICT (id) DO UPDATE
    SET first_ticket = excluded.first_ticket, last_ticket = excluded.last_ticket,
        first_sequence = excluded.first_sequence, batch_id = excluded.batch_id, touched_at = now();

    UPDATE "fastbus_log".floor
    SET sequence = new_floor.sequence, batch_id = new_floor.batch_id, created_at = new_floor.created_at,
        total_size = new_floor.total_size
    WHERE singleton;
END $$;

CREATE TABLE fastbus_work.durable_lease (
    name text NOT NULL COLLATE pg_catalog."C",
    token uuid,
    expires_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    failure text,
    partitions integer DEFAULT 1 NOT NULL,
    declared integer DEFAULT 1 NOT NULL,
    paused boolean DEFAULT false NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE fastbus_work.durable_listener (
    name text NOT NULL COLLATE pg_catalog."C",
    pattern text NOT NULL,
    token uuid DEFAULT gen_random_uuid() NOT NULL,
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE fastbus_work.durable_member (
    name text NOT NULL COLLATE pg_catalog."C",
    id uuid NOT NULL,
    label text NOT NULL,
    since bigint NOT NULL,
    accepting boolean NOT NULL,
    renewed_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL
)
WITH (fillfactor='20');

CREATE TABLE fastbus_work.durable_partition (
    name text NOT NULL COLLATE pg_catalog."C",
    number integer NOT NULL,
    token uuid NOT NULL,
    sequence bigint,
    batch_id bigint,
    owner uuid,
    marked_sequence bigint NOT NULL,
    marked_batch_id bigint NOT NULL,
    crashes integer DEFAULT 0 NOT NULL,
    failure text,
    gap_reason text,
    gap_missed bigint,
    obstacle_sequence bigint,
    obstacle_batch_id bigint
)
WITH (fillfactor='20');

CREATE VIEW fastbus_work.listener_partition AS
 SELECT d.name,
    d.pattern,
    l.partitions,
    l.declared,
    l.paused,
    COALESCE(p.number, 0) AS number,
    COALESCE(p.sequence, d.sequence) AS sequence,
    COALESCE(p.batch_id, d.batch_id) AS batch_id,
    COALESCE(p.token, d.token) AS token,
    p.owner,
    COALESCE((
        CASE
            WHEN (l.partitions = 1) THEN l.expires_at
            ELSE m.expires_at
        END > clock_timestamp()), false) AS owned,
        CASE
            WHEN mark.holds THEN p.crashes
            ELSE 0
        END AS crashes,
        CASE
            WHEN mark.holds THEN p.failure
            ELSE l.failure
        END AS failure,
        CASE
            WHEN mark.holds THEN p.gap_reason
            ELSE NULL::text
        END AS gap_reason,
        CASE
            WHEN mark.holds THEN p.gap_missed
            ELSE NULL::bigint
        END AS gap_missed,
        CASE
            WHEN mark.holds THEN p.obstacle_sequence
            ELSE NULL::bigint
        END AS obstacle_sequence,
        CASE
            WHEN mark.holds THEN p.obstacle_batch_id
            ELSE NULL::bigint
        END AS obstacle_batch_id
   FROM ((((fastbus_work.durable_listener d
     JOIN fastbus_work.durable_lease l ON ((l.name = d.name)))
     LEFT JOIN fastbus_work.durable_partition p ON (((p.name = d.name) AND ((l.partitions > 1) OR (p.token = d.token)))))
     LEFT JOIN fastbus_work.durable_member m ON (((m.name = p.name) AND (m.id = p.owner))))
     CROSS JOIN LATERAL ( SELECT ((p.marked_sequence = COALESCE(p.sequence, d.sequence)) AND (p.marked_batch_id = COALESCE(p.batch_id, d.batch_id))) AS "?column?") mark(holds));

CREATE VIEW fastbus_work.listener AS
 SELECT DISTINCT ON (v.name) v.name,
    v.pattern,
    v.sequence,
    v.batch_id,
    v.token,
    bool_or(v.owned) OVER same AS owned,
    min(v.failure) OVER same AS failure
   FROM fastbus_work.listener_partition v
  WINDOW same AS (PARTITION BY v.name)
  ORDER BY v.name, v.sequence;

COMMENT ON VIEW fastbus_work.listener IS 'One row per durable listener, at the position of its slowest partition.';

CREATE FUNCTION fastbus_work.acquire_listener(p_name text, p_token uuid, p_lease_ms bigint, p_pattern text) RETURNS SETOF fastbus_work.listener
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM "fastbus_work".shorten_leases(ARRAY[p_name], p_lease_ms);
    PERFORM FROM "fastbus_work".durable_listener d JOIN "fastbus_work".durable_lease l USING (name)
    WHERE name = p_name AND l.expires_at <= clock_timestamp() AND l.partitions = 1 AND l.declared = 1 AND NOT l.paused
    FOR NO KEY UPDATE SKIP LOCKED;
    IF FOUND THEN
        UPDATE "fastbus_work".durable_listener SET token = p_token, pattern = p_pattern WHERE name = p_name;
        UPDATE "fastbus_work".durable_lease
        SET token = p_token, expires_at = clock_timestamp() + p_lease_ms * interval '1 ms', failure = NULL
        WHERE name = p_name;
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_work".listener WHERE name = p_name;
END $$;

CREATE FUNCTION fastbus_work.add_dead_letter(p_name text, p_lease_ms bigint, p_number integer, p_token uuid, p_from_sequence bigint, p_from_batch_id bigint, p_sequence bigint, p_batch_id bigint, p_limit integer, p_channel text, p_payload bytea, p_headers text, p_key_hash bigint, p_created_at timestamp with time zone, p_attempts integer, p_error_type text, p_error bytea) RETURNS text
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- The foreign key would take this last, and deadlock with the listener's deletion.
    PERFORM FROM "fastbus_work".durable_listener WHERE name = p_name FOR KEY SHARE;
    IF "fastbus_work".advance_partitions(p_name, p_lease_ms, ARRAY[p_number], ARRAY[p_token], ARRAY[p_from_sequence],
            ARRAY[p_from_batch_id], ARRAY[p_from_sequence], ARRAY[p_from_batch_id], NULL, NULL) = '{}' THEN
        RETURN 'FENCED';
    END IF;
    -- Partitions count one after another.
    PERFORM FROM "fastbus_work".durable_lease WHERE name = p_name FOR UPDATE;
    DELETE FROM "fastbus_work".dead_letter WHERE name = p_name AND sequence = p_sequence AND batch_id = p_batch_id;
    IF NOT FOUND AND (SELECT count(*) FROM "fastbus_work".dead_letter WHERE name = p_name) >= p_limit THEN
        RETURN 'FULL';
    END IF;
    INSERT INTO "fastbus_work".dead_letter VALUES (p_name, p_sequence, p_batch_id, p_channel, p_payload, p_headers, p_key_hash,
        p_created_at, p_attempts, p_error_type, p_error);
    PERFORM "fastbus_work".advance_partitions(p_name, p_lease_ms, ARRAY[p_number], ARRAY[p_token], ARRAY[p_from_sequence],
        ARRAY[p_from_batch_id], ARRAY[p_sequence], ARRAY[p_batch_id], NULL, NULL);
    RETURN 'KEPT';
END $$;

CREATE FUNCTION fastbus_work.advance_listener(p_name text, p_token uuid, p_lease_ms bigint, p_from_sequence bigint, p_from_batch_id bigint, p_to_sequence bigint, p_to_batch_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', p_lease_ms::text, true);
    UPDATE "fastbus_work".durable_listener SET sequence = p_to_sequence, batch_id = p_to_batch_id
    WHERE name = p_name AND token = p_token AND sequence = p_from_sequence AND batch_id = p_from_batch_id;
    RETURN FOUND;
END $$;

CREATE FUNCTION fastbus_work.advance_partitions(p_name text, p_lease_ms bigint, p_numbers integer[], p_tokens uuid[], p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[], p_to_batch_ids bigint[], p_letter_sequence bigint, p_letter_batch_id bigint) RETURNS integer[]
    LANGUAGE sql
    AS $$
    SELECT moved FROM "fastbus_work".advance_partitions_at(p_name, p_lease_ms, p_numbers, p_tokens, p_from_sequences,
        p_from_batch_ids, p_to_sequences, p_to_batch_ids, p_letter_sequence, p_letter_batch_id, NULL)
$$;

CREATE FUNCTION fastbus_work.advance_partitions_at(p_name text, p_lease_ms bigint, p_numbers integer[], p_tokens uuid[], p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[], p_to_batch_ids bigint[], p_letter_sequence bigint, p_letter_batch_id bigint, p_rows text[], OUT moved integer[], OUT rows text[]) RETURNS record
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    SET enable_tidscan TO 'on'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    caller CONSTANT name := coalesce(nullif(current_setting('role'), 'none')::name, session_user);
    hint tid;
    left_at tid;
BEGIN
    IF NOT has_table_privilege(caller, '"fastbus_work".durable_listener'::regclass, 'UPDATE') THEN
        RAISE 'permission denied for table durable_listener' USING ERRCODE = 'insufficient_privilege';
    END IF;
    PERFORM set_config('idle_in_transaction_session_timeout', p_lease_ms::text, true);
    moved := '{}';
    rows := '{}';
    FOR i IN 1 .. cardinality(p_numbers) LOOP
        hint := p_rows[i];
        left_at := NULL;
        -- No index can serve IS TRUE, so these two go by the hint.
        IF hint IS NOT NULL AND p_numbers[i] = 0 THEN
            UPDATE "fastbus_work".durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE ctid = hint AND ((name, token, sequence, batch_id)
                = (p_name, p_tokens[i], p_from_sequences[i], p_from_batch_ids[i])) IS TRUE
            RETURNING ctid INTO left_at;
        END IF;
        IF hint IS NOT NULL AND left_at IS NULL THEN
            UPDATE "fastbus_work".durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE ctid = hint AND ((name, number, token, sequence, batch_id)
                = (p_name, p_numbers[i], p_tokens[i], p_from_sequences[i], p_from_batch_ids[i])) IS TRUE
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NULL THEN
            UPDATE "fastbus_work".durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND number = p_numbers[i] AND token = p_tokens[i]
              AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NULL AND p_numbers[i] = 0 THEN
            UPDATE "fastbus_work".durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND token = p_tokens[i] AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NOT NULL THEN
            moved := moved || p_numbers[i];
            rows := rows || left_at::text;
        END IF;
    END LOOP;
    IF p_letter_sequence IS NOT NULL AND moved <> '{}' THEN
        DELETE FROM "fastbus_work".dead_letter WHERE name = p_name AND sequence = p_letter_sequence AND batch_id = p_letter_batch_id;
        IF NOT FOUND THEN
            moved := '{}';
        END IF;
    END IF;
END $$;

CREATE FUNCTION fastbus_work.age_sparing(p_max_age_ms bigint, p_sequence bigint) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT greatest(p_max_age_ms, (
        SELECT ceil(extract(epoch FROM now() - b.created_at) * 1000)::bigint + 1 FROM "fastbus_work".batch b
        WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT 1))
    WHERE p_max_age_ms IS NOT NULL
$$;

CREATE FUNCTION fastbus_work.append(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea, p_headers text[] DEFAULT NULL::text[], p_lifetimes bigint[] DEFAULT NULL::bigint[], p_notice text DEFAULT NULL::text, p_keys text[] DEFAULT NULL::text[], p_key_indexes integer[] DEFAULT NULL::integer[], p_key_windows_ms bigint[] DEFAULT NULL::bigint[], p_expected_channels text[] DEFAULT NULL::text[], p_expected_sequences bigint[] DEFAULT NULL::bigint[]) RETURNS TABLE(result text, first_ticket bigint, last_ticket bigint, sequence bigint, batch_id bigint, number bigint, key text)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    scanned bigint;
    seen bigint[];
    waited_ms bigint;
    stored record;
    -- Takes the result of a call: unlike a query or PERFORM, an assignment starts no executor.
    done text;
BEGIN
    -- A quiet channel's last message may be far back, so the long search happens before others have to wait.
    IF cardinality(p_expected_sequences) > 0 THEN
        PERFORM "fastbus_work".prepare_to_lock(p_timeout_ms);
        SELECT h.sequence INTO scanned FROM "fastbus_work".head h;
        FOR i IN 1 .. cardinality(p_expected_sequences) LOOP
            IF p_expected_channels[i] IS NOT NULL THEN
                seen[i] := "fastbus_work".last_on_channel(p_expected_channels[i], 0);
            END IF;
        END LOOP;
    END IF;

    done := "fastbus_work".lock_log(p_timeout_ms);

    -- The usual case first, because its plan is quicker to start.
    SELECT b.first_ticket, b.last_ticket, b.first_sequence, b.id INTO first_ticket, last_ticket, sequence, batch_id
    FROM "fastbus_work".batch b WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1;
    IF NOT FOUND THEN
        SELECT s.first_ticket, s.last_ticket, s.sequence, s.batch_id INTO first_ticket, last_ticket, sequence, batch_id
        FROM "fastbus_work".last_stored(p_writer) s;
    END IF;
    IF p_first_ticket <= last_ticket THEN
        result := 'stored';
        RETURN NEXT;
        RETURN;
    END IF;

    SELECT w.generation INTO number FROM "fastbus_work".writer w WHERE w.id = p_writer;
    IF p_generation < number THEN
        result := 'fenced';
        RETURN NEXT;
        RETURN;
    END IF;

    IF cardinality(p_keys) > 0 THEN
        RETURN QUERY
        SELECT 'repeated', NULL::bigint, NULL::bigint, t.sequence, t.batch_id, NULL::bigint, t.key
        FROM "fastbus_work".taken_keys(p_keys) t;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    FOR i IN 1 .. coalesce(cardinality(p_expected_sequences), 0) LOOP
        IF p_expected_channels[i] IS NULL THEN
            SELECT h.sequence INTO sequence FROM "fastbus_work".head h;
        ELSE
            SELECT coalesce("fastbus_work".last_on_channel(p_expected_channels[i], scanned),
                            CASE WHEN seen[i] > f.sequence THEN seen[i] ELSE 0 END)
            INTO sequence FROM "fastbus_work".floor f;
        END IF;
        IF sequence <> p_expected_sequences[i] THEN
            result := 'unexpected';
            number := i;
            RETURN NEXT;
            RETURN;
        END IF;
    END LOOP;

    IF p_lifetimes IS NOT NULL THEN
        waited_ms := extract(epoch FROM clock_timestamp() - statement_timestamp()) * 1000;
        p_lifetimes := ARRAY(SELECT lifetime - waited_ms FROM unnest(p_lifetimes) lifetime);
    END IF;

    stored := "fastbus_work".store_batch(p_writer, p_first_ticket, p_last_ticket, p_channels, p_channel_indexes, p_ends,
        p_body, p_headers, p_lifetimes, p_notice);
    sequence := stored.sequence;
    batch_id := stored.batch_id;
    IF cardinality(p_keys) > 0 THEN
        PERFORM "fastbus_work".claim_keys(p_keys, p_key_indexes, p_key_windows_ms, sequence, batch_id);
    END IF;
    result := 'stored';
    first_ticket := p_first_ticket;
    last_ticket := p_last_ticket;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_work.append_plain(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea) RETURNS bigint[]
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- As store_batch() counts them.
    bytes CONSTANT bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends);
    new_id CONSTANT bigint := uuid_hash_extended(gen_random_uuid(), 0);
    done text := CASE WHEN current_setting('lock_timeout') = '0'
                       AND current_setting('transaction_isolation') = 'read committed'
                      THEN set_config('lock_timeout', p_timeout_ms::text, true)
                      ELSE "fastbus_work".prepare_to_lock(p_timeout_ms)::text END;
    head record;
BEGIN
    PERFORM FROM "fastbus_work".bus FOR UPDATE;
    IF FOUND THEN
        SELECT b.last_sequence, b.total_size, b.created_at, clock_timestamp() AS moment,
               CASE WHEN b.writer = p_writer THEN b.last_ticket END AS last_ticket,
               (SELECT w.generation FROM "fastbus_work".writer w WHERE w.id = p_writer) AS generation
        INTO head FROM "fastbus_work".batch b ORDER BY b.last_sequence DESC LIMIT 1;
        IF head.last_ticket IS NULL THEN
            SELECT b.last_ticket INTO head.last_ticket FROM "fastbus_work".batch b
            WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1;
        END IF;
        IF p_first_ticket > head.last_ticket AND p_generation >= coalesce(head.generation, 0)
                AND head.created_at <= head.moment THEN
            INSERT INTO "fastbus_work".batch (last_sequence, first_sequence, id, created_at, size, total_size,
                first_ticket, last_ticket, writer, channels, channel_indexes, ends, body)
            VALUES (head.last_sequence + cardinality(p_ends), head.last_sequence + 1, new_id, head.moment, bytes,
                head.total_size + bytes, p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends,
                p_body);
            NOTIFY "fastbus_work";
            RETURN ARRAY[p_first_ticket, p_last_ticket, head.last_sequence + 1, new_id];
        END IF;
    END IF;
    RETURN (
        SELECT CASE a.result WHEN 'stored' THEN ARRAY[a.first_ticket, a.last_ticket, a.sequence, a.batch_id]
                             WHEN 'fenced' THEN ARRAY[a.number] END
        FROM "fastbus_work".append(p_timeout_ms, p_writer, p_generation, p_first_ticket, p_last_ticket,
            p_channels, p_channel_indexes, p_ends, p_body) a);
END $$;

CREATE FUNCTION fastbus_work.broadcast(channel text, payload bytea) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    max_bytes CONSTANT integer := 4 * 1024 * 1024;
    utf8 CONSTANT bytea := convert_to(channel, 'UTF8');
    problem text := CASE
        WHEN length(utf8, 'UTF8') NOT BETWEEN 1 AND 255
            THEN format('The channel must have 1 to 255 characters, not %s', length(utf8, 'UTF8'))
        WHEN encode(utf8, 'hex') COLLATE "C" ~ '^(?:..)*(?:[01].|7f|c2[89].)'
            THEN 'The channel has a control character'
        WHEN '' = ANY (string_to_array(channel COLLATE "C", '.'))
            THEN format('The channel %L has an empty segment: a ''.'' goes only between segments', channel)
        WHEN string_to_array(channel COLLATE "C", '.') && ARRAY['*', '**']
            THEN format('The channel %L has a segment * or **, which only a pattern may have', channel)
        WHEN octet_length(payload) > max_bytes
            THEN format('The message on %L has %s bytes, and the most is %s', channel, octet_length(payload), max_bytes)
    END;
BEGIN
    IF channel IS NULL OR payload IS NULL THEN
        RAISE 'The % must not be null', CASE WHEN channel IS NULL THEN 'channel' ELSE 'payload' END
            USING ERRCODE = 'null_value_not_allowed';
    ELSIF problem IS NOT NULL THEN
        RAISE '%', problem USING ERRCODE = 'invalid_parameter_value';
    END IF;
    INSERT INTO "fastbus_work".staged (channels, ends, body) VALUES (ARRAY[channel], ARRAY[octet_length(payload)], payload);
END $$;

COMMENT ON FUNCTION fastbus_work.broadcast(channel text, payload bytea) IS 'Broadcasts bytes if the transaction commits.';

CREATE FUNCTION fastbus_work.broadcast(channel text, payload text) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT "fastbus_work".broadcast(channel, convert_to(payload, 'UTF8'))
$$;

COMMENT ON FUNCTION fastbus_work.broadcast(channel text, payload text) IS 'Broadcasts text, as UTF-8, if the transaction commits.';

CREATE FUNCTION fastbus_work.broadcast(channel text, payload bytea, key text) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET enable_seqscan TO 'off'
    AS $$
DECLARE
    max_key_bytes CONSTANT integer := 1024;
    header CONSTANT text := json_build_object('fastbus-key', key);
    staged_id bigint;
BEGIN
    IF key IS NULL THEN
        RAISE 'The key must not be null' USING ERRCODE = 'null_value_not_allowed';
    -- The conversion also refuses bytes that no reader could decode.
    ELSIF octet_length(convert_to(key, 'UTF8')) > max_key_bytes THEN
        RAISE 'The key must have at most % bytes', max_key_bytes USING ERRCODE = 'invalid_parameter_value';
    END IF;
    PERFORM "fastbus_work".broadcast(channel, payload);
    staged_id := currval('"fastbus_work".staged_id_seq');
    UPDATE "fastbus_work".staged s SET headers = ARRAY[header] WHERE s.id = staged_id;
END $$;

COMMENT ON FUNCTION fastbus_work.broadcast(channel text, payload bytea, key text) IS 'Broadcasts bytes with a key if the transaction commits.';

CREATE FUNCTION fastbus_work.broadcast(channel text, payload text, key text) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
    SELECT "fastbus_work".broadcast(channel, convert_to(payload, 'UTF8'), key)
$$;

COMMENT ON FUNCTION fastbus_work.broadcast(channel text, payload text, key text) IS 'Broadcasts text with a key if the transaction commits.';

CREATE FUNCTION fastbus_work.claim_keys(p_keys text[], p_indexes integer[], p_windows_ms bigint[], p_first_sequence bigint, p_batch_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO "fastbus_work".idempotency_key (key, sequence, batch_id, expires_at)
    SELECT k.key, p_first_sequence + k.index, p_batch_id, clock_timestamp() + k.window_ms * interval '1 ms'
    FROM unnest(p_keys, p_indexes, p_windows_ms) AS k (key, index, window_ms)
    ON CONFLICT (key) DO UPDATE
    SET sequence = excluded.sequence, batch_id = excluded.batch_id, expires_at = excluded.expires_at;
END $$;

CREATE FUNCTION fastbus_work.claim_partitions(p_name text, p_pattern text, p_member uuid, p_token uuid, p_head bigint, p_numbers integer[], p_tokens uuid[]) RETURNS SETOF fastbus_work.listener_partition
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    p "fastbus_work".listener_partition;
BEGIN
    -- Keeps an only partition's owner from renewing between the look at its lease and the claim.
    PERFORM FROM "fastbus_work".durable_lease l WHERE l.name = p_name AND l.partitions = 1 FOR UPDATE SKIP LOCKED;
    IF FOUND OR (SELECT l.partitions > 1 FROM "fastbus_work".durable_lease l WHERE l.name = p_name) THEN
        FOR p IN SELECT * FROM "fastbus_work".lock_partitions(p_name, p_numbers, p_tokens) v WHERE NOT (v.owned OR v.paused) LOOP
            IF p.owner <> p_member AND p.sequence <> p_head THEN
                p.crashes := p.crashes + 1;
            END IF;
            p.owner := p_member;
            p.token := p_token;
            PERFORM "fastbus_work".put_partition(p);
            IF p.pattern <> p_pattern THEN
                UPDATE "fastbus_work".durable_listener SET pattern = p_pattern WHERE name = (
                    SELECT d.name FROM "fastbus_work".durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE SKIP LOCKED);
            END IF;
        END LOOP;
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_work".listener_partition v WHERE v.name = p_name AND v.number = ANY (p_numbers);
END $$;

CREATE FUNCTION fastbus_work.create_listener(p_name text, p_pattern text, p_sequence bigint, p_batch_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- ON CONFLICT alone would wait for an owner's open transaction.
    INSERT INTO "fastbus_work".durable_listener (name, pattern, sequence, batch_id)
    SELECT p_name, p_pattern, p_sequence, p_batch_id
    WHERE NOT EXISTS (SELECT FROM "fastbus_work".durable_listener WHERE name = p_name)
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        INSERT INTO "fastbus_work".durable_lease (name) VALUES (p_name);
    END IF;
END $$;

CREATE FUNCTION fastbus_work.extend_grants(p_known regclass, p_added regclass) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT a.privilege_type AS privilege, 'TABLE ' || p_added::text AS object, a.grantee
        FROM pg_catalog.pg_class c
        CROSS JOIN pg_catalog.aclexplode(coalesce(c.relacl, pg_catalog.acldefault('r', c.relowner))) a
        WHERE c.oid = p_known
        UNION
        SELECT 'EXECUTE', 'FUNCTION ' || f.oid::regprocedure::text, a.grantee
        FROM pg_catalog.pg_proc known
        CROSS JOIN pg_catalog.aclexplode(coalesce(known.proacl, pg_catalog.acldefault('f', known.proowner))) a
        JOIN pg_catalog.pg_proc f ON f.pronamespace = known.pronamespace AND f.prokind = 'f' AND NOT f.prosecdef
        WHERE known.oid = '"fastbus_work".range()'::regprocedure AND pg_catalog.pg_has_role(f.proowner, 'USAGE')
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', missing.privilege, missing.object,
            CASE WHEN missing.grantee = 0 THEN 'PUBLIC' ELSE missing.grantee::regrole::text END);
    END LOOP;
END $$;

CREATE FUNCTION fastbus_work.fence(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_permanent boolean, OUT generation bigint, OUT first_ticket bigint, OUT last_ticket bigint, OUT sequence bigint, OUT batch_id bigint) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    PERFORM "fastbus_work".lock_log(p_timeout_ms);
    INSERT INTO "fastbus_work".writer AS w (id, generation, permanent) VALUES (p_writer, p_generation + 1, p_permanent)
    ON CONFLICT (id) DO UPDATE
    SET generation = greatest(w.generation, p_generation) + 1, permanent = w.permanent OR p_permanent,
        touched_at = now()
    RETURNING w.generation INTO generation;
    SELECT s.first_ticket, s.last_ticket, s.sequence, s.batch_id INTO first_ticket, last_ticket, sequence, batch_id
    FROM "fastbus_work".last_stored(p_writer) s;
END $$;

CREATE FUNCTION fastbus_work.footprint(OUT disk_bytes bigint, OUT retained_bytes bigint, OUT trimmed_bytes bigint, OUT horizon text, OUT holder text) RETURNS record
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET jit TO 'off'
    AS $$
BEGIN
    SELECT sum(pg_total_relation_size(c.oid)) INTO disk_bytes FROM pg_catalog.pg_class c
    WHERE c.relnamespace = '"fastbus_work"'::regnamespace AND c.relkind = 'r';
    SELECT h.total_size - f.total_size, f.total_size INTO retained_bytes, trimmed_bytes
    FROM "fastbus_work".floor f, "fastbus_work".head h;
    WITH session AS (
        SELECT a.*, 'pid ' || a.pid || ' (' || concat_ws(', ', a.usename, nullif(a.application_name, '')) || ')' AS label
        FROM pg_catalog.pg_stat_activity a
        WHERE a.pid <> pg_backend_pid() AND a.usename IS NOT NULL
          AND a.pid NOT IN (SELECT v.pid FROM pg_catalog.pg_stat_progress_vacuum v))
    SELECT h.id::text, h.label INTO horizon, holder
    FROM (SELECT s.backend_xid, 1, s.xact_start, s.pid, s.label FROM session s
          UNION ALL
          SELECT p.transaction, 1, p.prepared, 0, 'prepared transaction ' || p.gid FROM pg_catalog.pg_prepared_xacts p
          UNION ALL
          SELECT r.xmin, 2, NULL, 0, 'replication slot ' || r.slot_name FROM pg_catalog.pg_replication_slots r
          UNION ALL
          SELECT s.backend_xmin, 3, s.xact_start, s.pid, s.label FROM session s
          WHERE s.datname IS NULL OR s.datname = current_database()) h (id, rank, since, pid, label)
    WHERE h.id IS NOT NULL ORDER BY age(h.id) DESC, h.rank, h.since, h.pid LIMIT 1;
END $$;

CREATE FUNCTION fastbus_work.headers_weight(p_json text) RETURNS bigint
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT 184::bigint + octet_length(p_json)
        + 136::bigint * (octet_length(p_json) - octet_length(replace(p_json, '":"', ''))) / 3
$$;

CREATE FUNCTION fastbus_work.index_channels() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    span_batches CONSTANT integer := 512;
    -- Past these, the index would cost about as much as the log.
    max_names CONSTANT integer := 2048;
    max_name_bytes CONSTANT integer := 2 * 1024 * 1024;
    max_added CONSTANT integer := 4;
    max_dropped CONSTANT integer := 256;
    trimmed bigint;
    indexed bigint;
    dropped integer;
    run record;
    names text[];
BEGIN
    IF NOT pg_try_advisory_xact_lock(x'66627378'::integer, '"fastbus_work".span'::regclass::oid::integer) THEN
        RETURN false;
    END IF;
    PERFORM set_config('synchronous_commit', 'off', true);
    indexed := "fastbus_work".indexed_through();
    SELECT f.sequence INTO STRICT trimmed FROM "fastbus_work".floor f;
    DELETE FROM "fastbus_work".span WHERE last_sequence = ANY (ARRAY(
        SELECT s.last_sequence FROM "fastbus_work".span s
        WHERE s.last_sequence <= CASE WHEN indexed > 0 THEN trimmed ELSE 9223372036854775807 END
        ORDER BY s.last_sequence LIMIT max_dropped));
    GET DIAGNOSTICS dropped = ROW_COUNT;
    IF dropped = max_dropped THEN
        RETURN true;
    END IF;

    indexed := greatest(indexed, trimmed);
    FOR added IN 1 .. max_added LOOP
        SELECT count(*) AS batches, max(b.last_sequence) AS last_sequence,
               bool_or(b.is_notice) OR sum(b.name_bytes) > max_name_bytes AS opaque
        INTO run
        FROM (SELECT x.last_sequence, x.notice IS NOT NULL AS is_notice, octet_length(x.channels) AS name_bytes
              FROM "fastbus_work".batch x WHERE x.last_sequence > indexed ORDER BY x.last_sequence LIMIT span_batches) b;
        IF run.batches < span_batches THEN
            RETURN false;
        END IF;
        names := CASE WHEN NOT run.opaque THEN ARRAY(
            SELECT DISTINCT unnest(string_to_array(btrim(b.channels, E'\n'), E'\n')) FROM "fastbus_work".batch b
            WHERE b.last_sequence > indexed AND b.last_sequence <= run.last_sequence) END;
        -- If a trim has taken the batch meanwhile, there is no row, and the next span begins below the floor.
        INSERT INTO "fastbus_work".span (last_sequence, batch_id, after, keys)
        SELECT b.last_sequence, b.id, indexed,
               CASE WHEN cardinality(names) <= max_names
                    THEN ARRAY(SELECT "fastbus_work".key_of(t.term) FROM (
                        SELECT DISTINCT term FROM unnest(names) name, "fastbus_work".terms(name) term) t)
                    ELSE '{-1}' END
        FROM "fastbus_work".batch b WHERE b.last_sequence = run.last_sequence;
        indexed := run.last_sequence;
    END LOOP;
    RETURN true;
END $$;

CREATE FUNCTION fastbus_work.indexed_through() RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN coalesce((
        SELECT s.last_sequence
        FROM (SELECT x.last_sequence, x.batch_id FROM "fastbus_work".span x ORDER BY x.last_sequence DESC LIMIT 1) s
        WHERE s.batch_id = (SELECT b.id FROM "fastbus_work".batch b WHERE b.last_sequence = s.last_sequence)), 0);
END $$;

CREATE TABLE fastbus_work.member (
    id uuid NOT NULL,
    application bytea NOT NULL,
    version bytea NOT NULL,
    host bytea NOT NULL,
    started_at timestamp with time zone NOT NULL,
    renewed_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    lag bigint NOT NULL,
    will text COLLATE pg_catalog."C",
    due_at timestamp with time zone NOT NULL
)
WITH (fillfactor='20');

CREATE FUNCTION fastbus_work.is_live(m fastbus_work.member, p_now timestamp with time zone) RETURNS boolean
    LANGUAGE sql STABLE
    AS $$
    SELECT p_now < m.expires_at AND m.renewed_at < p_now + interval '1 second'
$$;

CREATE FUNCTION fastbus_work.key_of(p_term text) RETURNS integer
    LANGUAGE sql STABLE
    AS $$
    SELECT ('x' || encode(sha256(convert_to(p_term, 'UTF8')), 'hex'))::bit(20)::integer
$$;

CREATE FUNCTION fastbus_work.last_batch_with(p_channel text, p_after bigint, p_through bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    -- A busy channel is found here, without listing all of its spans.
    recent CONSTANT integer := 64;
    needle CONSTANT text := E'\n' || p_channel || E'\n';
    latest record;
    stretch record;
    result bigint;
BEGIN
    SELECT max(b.last_sequence) FILTER (WHERE strpos(b.channels, needle COLLATE "C") > 0) AS hit,
           min(b.last_sequence) AS oldest, count(*) AS batches
    INTO latest
    FROM (SELECT x.last_sequence, x.channels FROM "fastbus_work".batch x
          WHERE x.last_sequence > p_after AND x.last_sequence <= p_through
          ORDER BY x.last_sequence DESC LIMIT recent) b;
    IF latest.hit IS NOT NULL OR latest.batches < recent THEN
        RETURN latest.hit;
    END IF;
    FOR stretch IN SELECT * FROM "fastbus_work".stretches(ARRAY[p_channel], p_after, false) s ORDER BY s.after DESC LOOP
        SELECT b.last_sequence INTO result FROM "fastbus_work".batch b
        WHERE b.last_sequence > stretch.after AND b.last_sequence <= least(stretch.through, latest.oldest - 1)
          AND strpos(b.channels, needle COLLATE "C") > 0
        ORDER BY b.last_sequence DESC LIMIT 1;
        EXIT WHEN FOUND;
    END LOOP;
    RETURN result;
END $$;

CREATE TABLE fastbus_work.staged_mark (
    id bigint NOT NULL,
    emptied bigint NOT NULL,
    pending bigint NOT NULL,
    holders text[] NOT NULL,
    server timestamp with time zone DEFAULT pg_postmaster_start_time() NOT NULL,
    file oid NOT NULL
)
WITH (vacuum_truncate='false');

CREATE FUNCTION fastbus_work.last_mark() RETURNS SETOF fastbus_work.staged_mark
    LANGUAGE sql STABLE
    AS $$
    SELECT * FROM (SELECT * FROM "fastbus_work".staged_mark ORDER BY id DESC LIMIT 1) m
    WHERE m.server = pg_postmaster_start_time() AND m.file = pg_relation_filenode('"fastbus_work".staged_id_seq')
$$;

CREATE FUNCTION fastbus_work.last_on_channel(p_channel text, p_after bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    holder CONSTANT bigint := "fastbus_work".last_batch_with(p_channel,
        greatest(p_after, (SELECT f.sequence FROM "fastbus_work".floor f)), 9223372036854775807);
BEGIN
    RETURN (
        SELECT b.first_sequence - 1 + (
            SELECT max(place) FROM unnest(array_positions(b.channel_indexes,
                array_position(string_to_array(btrim(b.channels, E'\n'), E'\n'), p_channel COLLATE "C"))) place)
        FROM "fastbus_work".batch b WHERE b.last_sequence = holder);
END $$;

CREATE FUNCTION fastbus_work.last_stored(p_writer uuid) RETURNS TABLE(first_ticket bigint, last_ticket bigint, sequence bigint, batch_id bigint)
    LANGUAGE sql STABLE
    AS $$
    (SELECT b.first_ticket, b.last_ticket, b.first_sequence, b.id FROM "fastbus_work".batch b
     WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1)
    UNION ALL
    SELECT w.first_ticket, w.last_ticket, w.first_sequence, w.batch_id FROM "fastbus_work".writer w
    WHERE w.id = p_writer AND w.last_ticket IS NOT NULL
    LIMIT 1
$$;

CREATE FUNCTION fastbus_work.latest(p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text, p_max_channels integer, p_max_bytes bigint) RETURNS TABLE(continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamp with time zone, channel text, payload bytea, headers text, remaining_ms bigint)
    LANGUAGE sql STABLE
    AS $$
    SELECT l.continuity, l.too_large, l.sequence, l.batch_id, l.created_at, l.channel, l.payload, l.headers, l.remaining_ms
    FROM "fastbus_work".latest_messages(p_sequence, p_batch_id, p_needle, p_regex, NULL, p_max_channels, p_max_bytes) l
$$;

CREATE FUNCTION fastbus_work.latest_messages(p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text, p_patterns text[], p_max_channels integer, p_max_bytes bigint) RETURNS TABLE(continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamp with time zone, channel text, payload bytea, headers text, remaining_ms bigint, writer uuid)
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- Past so many channels in one batch, going through all of it once is less work than a search for each.
    few CONSTANT integer := 8;
    batches_after bigint;
    batches_end bigint;
    -- The batch that holds the position, and its channel indexes as far as that if it goes on.
    final_first bigint;
    divided integer[];
    slot bigint;
    channel_count integer := 0;
    bytes bigint := 0;
    overhead bigint := 0;
    places integer[];
    place integer;
    payload_start integer;
    -- The batch in hand.
    b_first bigint;
    b_last bigint := 0;
    b_channels integer;
    b_indexes integer[];
    b_ends integer[];
    b_body bytea;
    b_headers text[];
    b_lifetimes bigint[];
    b_last_places integer[];
BEGIN
    IF p_sequence IS NULL THEN
        SELECT h.sequence, h.batch_id INTO STRICT p_sequence, p_batch_id FROM "fastbus_work".head h;
    END IF;
    SELECT r.continuity, false, p_sequence, p_batch_id, r.floor_sequence
    INTO STRICT continuity, too_large, sequence, batch_id, batches_after
    FROM "fastbus_work".read(p_sequence, p_batch_id, 0, NULL, NULL, 1) r;
    RETURN NEXT;
    IF continuity <> 'INTACT' OR p_sequence = batches_after THEN
        RETURN;
    END IF;

    SELECT b.first_sequence, b.last_sequence,
           CASE WHEN b.last_sequence > p_sequence THEN b.channel_indexes[:p_sequence - b.first_sequence + 1] END
    INTO final_first, batches_end, divided FROM "fastbus_work".batch b
    WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    IF p_needle IS NOT NULL AND p_regex IS NULL THEN
        -- A batch that the position divides may have the channel only in its later part.
        batches_after := coalesce("fastbus_work".last_batch_with(btrim(p_needle, E'\n'), batches_after,
            CASE WHEN divided IS NULL THEN batches_end ELSE final_first - 1 END), batches_end) - 1;
        batches_end := CASE WHEN divided IS NULL THEN batches_after + 1 ELSE batches_end END;
    END IF;

    -- A batch has no more channels than sequences, so one number, the slot, names a batch and a channel's index in it.
    FOR channel, slot IN
        SELECT c.name, c.slot FROM (
            SELECT n.name, max(b.first_sequence + n.index - 1) AS slot
            FROM "fastbus_work".stretches(CASE WHEN batches_end > batches_after + 1 THEN p_patterns END, batches_after, false) s,
                 LATERAL (SELECT x.first_sequence, x.last_sequence, x.channels FROM "fastbus_work".batch x
                          WHERE x.last_sequence > s.after AND x.last_sequence <= least(s.through, batches_end)
                            AND x.notice IS NULL AND (p_needle IS NULL OR strpos(x.channels, p_needle COLLATE "C") > 0)
                            AND (p_regex IS NULL OR x.channels ~ p_regex COLLATE "C") OFFSET 0) b,
                 unnest(string_to_array(btrim(b.channels, E'\n'), E'\n')) WITH ORDINALITY AS n (name, index)
            WHERE (p_needle IS NULL OR starts_with(E'\n' || n.name || E'\n', p_needle COLLATE "C"))
              AND (b.last_sequence <= p_sequence OR n.index IN (SELECT unnest(divided)::bigint))
            -- OFFSET 0 has the expression below matched once a channel instead of once a batch and channel.
            GROUP BY n.name OFFSET 0) c
        WHERE p_regex IS NULL OR (E'\n' || c.name || E'\n') ~ p_regex COLLATE "C"
        ORDER BY c.slot
    LOOP
        IF slot > b_last THEN
            SELECT b.first_sequence, b.last_sequence, b.id, b.created_at, b.writer, 0,
                   b.channel_indexes[:least(p_sequence, b.last_sequence) - b.first_sequence + 1],
                   b.ends, b.body, b.headers, b.lifetimes
            INTO STRICT b_first, b_last, batch_id, created_at, writer, b_channels, b_indexes,
                b_ends, b_body, b_headers, b_lifetimes
            FROM "fastbus_work".batch b WHERE b.last_sequence >= slot ORDER BY b.last_sequence LIMIT 1;
        END IF;
        b_channels := b_channels + 1;
        IF b_channels = few THEN
            -- So far this was only a pointer.
            b_body := b_body || ''::bytea;
            b_last_places := array_fill(0, ARRAY[(b_last - b_first + 1)::integer]);
            FOR i IN 1 .. cardinality(b_indexes) LOOP
                b_last_places[b_indexes[i]] := i;
            END LOOP;
        END IF;
        IF b_channels < few THEN
            places := array_positions(b_indexes, (slot - b_first + 1)::integer);
            place := places[cardinality(places)];
        ELSE
            place := b_last_places[slot - b_first + 1];
        END IF;
        remaining_ms := b_lifetimes[place] - greatest(0, "fastbus_work".millis_since(created_at));
        CONTINUE WHEN remaining_ms <= 0;

        sequence := b_first + place - 1;
        headers := b_headers[place];
        payload_start := coalesce(b_ends[place - 1], 0);
        channel_count := channel_count + 1;
        bytes := bytes + b_ends[place] - payload_start + coalesce(octet_length(headers), 0);
        overhead := overhead + 64 + 112 + octet_length(channel)
            + coalesce("fastbus_work".headers_weight(headers) - octet_length(headers), 0);
        too_large := channel_count > p_max_channels OR greatest(bytes, overhead) > p_max_bytes;
        payload := CASE WHEN NOT too_large
                        THEN substring(b_body FROM payload_start + 1 FOR b_ends[place] - payload_start) END;
        RETURN NEXT;
        EXIT WHEN too_large;
    END LOOP;
END $$;

CREATE TABLE fastbus_work.batch (
    last_sequence bigint NOT NULL,
    first_sequence bigint NOT NULL,
    id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    size bigint NOT NULL,
    total_size bigint NOT NULL,
    first_ticket bigint,
    last_ticket bigint,
    writer uuid,
    channels text NOT NULL COLLATE pg_catalog."C",
    channel_indexes integer[] NOT NULL,
    ends integer[] NOT NULL,
    body bytea NOT NULL,
    headers text[],
    lifetimes bigint[],
    notice text
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_cost_delay='0', toast_tuple_target='8000', toast.vacuum_truncate='false', toast.autovacuum_vacuum_scale_factor='0.02', toast.autovacuum_vacuum_cost_delay='0');
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN channels SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN channel_indexes SET STATISTICS 0;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN channel_indexes SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN ends SET STATISTICS 0;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN ends SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN body SET STATISTICS 0;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN headers SET STATISTICS 0;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN headers SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN lifetimes SET STATISTICS 0;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN lifetimes SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_work.batch ALTER COLUMN notice SET STORAGE EXTERNAL;

CREATE TABLE fastbus_work.floor (
    singleton boolean DEFAULT true NOT NULL,
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    total_size bigint NOT NULL,
    CONSTRAINT floor_singleton_check CHECK (singleton)
);

CREATE VIEW fastbus_work.head AS
( SELECT batch.last_sequence AS sequence,
    batch.id AS batch_id,
    batch.created_at,
    batch.total_size
   FROM fastbus_work.batch
  ORDER BY batch.last_sequence DESC
 LIMIT 1)
UNION ALL
 SELECT floor.sequence,
    floor.batch_id,
    floor.created_at,
    floor.total_size
   FROM fastbus_work.floor
 LIMIT 1;

CREATE VIEW fastbus_work.listener_backlog AS
 SELECT l.name,
    l.sequence,
    GREATEST((r.head_sequence - l.sequence), (0)::bigint) AS entries,
    COALESCE((r.total_size - (b.total_size - b.size)), (0)::bigint) AS bytes,
    (GREATEST((EXTRACT(epoch FROM (now() - b.created_at)) * (1000)::numeric), (0)::numeric))::bigint AS age_ms,
    (l.sequence < f.sequence) AS overtaken
   FROM (((fastbus_work.listener l
     CROSS JOIN fastbus_work.floor f)
     CROSS JOIN ( SELECT h.sequence,
            h.total_size
           FROM fastbus_work.head h) r(head_sequence, total_size))
     LEFT JOIN LATERAL ( SELECT x.created_at,
            x.size,
            x.total_size
           FROM fastbus_work.batch x
          WHERE (x.last_sequence > l.sequence)
          ORDER BY x.last_sequence
         LIMIT 1) b ON (true));

CREATE FUNCTION fastbus_work.listener_backlogs() RETURNS SETOF fastbus_work.listener_backlog
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM "fastbus_work".listener_backlog;
END $$;

CREATE TABLE fastbus_work.dead_letter (
    name text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    channel text NOT NULL,
    payload bytea NOT NULL,
    headers text NOT NULL,
    key_hash bigint NOT NULL,
    created_at timestamp with time zone NOT NULL,
    attempts integer NOT NULL,
    error_type text NOT NULL,
    error bytea NOT NULL,
    failed_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    retrying boolean DEFAULT false NOT NULL,
    retry_calls integer DEFAULT 0 NOT NULL
);

CREATE VIEW fastbus_work.listener_state AS
 SELECT v.name,
    v.pattern,
    v.partitions,
    v.declared,
    v.paused,
    v.number,
    v.sequence,
    v.batch_id,
    v.token,
    v.owner,
    v.owned,
    v.crashes,
    v.failure,
    v.gap_reason,
    v.gap_missed,
    v.obstacle_sequence,
    v.obstacle_batch_id,
    m.member_ids,
    m.member_labels,
    m.member_accepting,
    r.retry_sequences,
    r.retry_batch_ids,
    r.retry_hashes,
    ( SELECT count(*) AS count
           FROM fastbus_work.dead_letter x
          WHERE ((v.number = 0) AND (x.name = v.name))) AS dead_letters
   FROM ((fastbus_work.listener_partition v
     CROSS JOIN LATERAL ( SELECT array_agg(x.id ORDER BY x.since, x.id) AS array_agg,
            array_agg(x.label ORDER BY x.since, x.id) AS array_agg,
            array_agg(x.accepting ORDER BY x.since, x.id) AS array_agg
           FROM fastbus_work.durable_member x
          WHERE ((v.number = 0) AND (x.name = v.name) AND (x.expires_at > clock_timestamp()))) m(member_ids, member_labels, member_accepting))
     CROSS JOIN LATERAL ( SELECT array_agg(x.sequence ORDER BY x.sequence, x.batch_id) AS array_agg,
            array_agg(x.batch_id ORDER BY x.sequence, x.batch_id) AS array_agg,
            array_agg(x.key_hash ORDER BY x.sequence, x.batch_id) AS array_agg
           FROM fastbus_work.dead_letter x
          WHERE ((v.number = 0) AND (x.name = v.name) AND x.retrying)) r(retry_sequences, retry_batch_ids, retry_hashes));

CREATE FUNCTION fastbus_work.listener_states(p_name text) RETURNS SETOF fastbus_work.listener_state
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM "fastbus_work".listener_state s WHERE p_name IS NULL OR s.name = p_name;
END $$;

CREATE FUNCTION fastbus_work.lock_listener(p_timeout_ms integer, p_name text) RETURNS SETOF fastbus_work.listener_partition
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
BEGIN
    PERFORM "fastbus_work".prepare_to_lock(p_timeout_ms);
    PERFORM FROM "fastbus_work".durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE;
    PERFORM FROM "fastbus_work".durable_partition p WHERE p.name = p_name ORDER BY p.number FOR NO KEY UPDATE;
    RETURN QUERY SELECT * FROM "fastbus_work".listener_partition v WHERE v.name = p_name;
END $$;

CREATE FUNCTION fastbus_work.lock_log(p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    done text := "fastbus_work".prepare_to_lock(p_timeout_ms);
BEGIN
    PERFORM FROM "fastbus_work".bus FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'The row of "fastbus_work".bus has been deleted' USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
END $$;

CREATE FUNCTION fastbus_work.lock_partitions(p_name text, p_numbers integer[], p_tokens uuid[]) RETURNS SETOF fastbus_work.listener_partition
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    locked integer[];
BEGIN
    IF (SELECT l.partitions = 1 FROM "fastbus_work".durable_lease l WHERE l.name = p_name) THEN
        locked := ARRAY(SELECT 0 FROM "fastbus_work".durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE SKIP LOCKED);
    ELSE
        locked := ARRAY(
            SELECT p.number FROM "fastbus_work".durable_partition p
            WHERE p.name = p_name AND p.token = p_tokens[array_position(p_numbers, p.number)]
            FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_work".listener_partition v
    WHERE v.name = p_name AND v.number = ANY (locked) AND v.token = p_tokens[array_position(p_numbers, v.number)]
    ORDER BY v.number;
END $$;

CREATE FUNCTION fastbus_work.mark_staged(p_moved bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    mark "fastbus_work".staged_mark;
    open_now text[];
    prepared boolean;
BEGIN
    SELECT * INTO mark FROM "fastbus_work".last_mark();
    IF NOT FOUND THEN
        DELETE FROM "fastbus_work".staged_mark m WHERE m.id > 0;
        SELECT 0, 0, 0, '{}' INTO mark.id, mark.emptied, mark.pending, mark.holders;
    END IF;
    SELECT coalesce(array_agg(l.virtualtransaction), '{}'), bool_or(l.pid IS NULL) INTO open_now, prepared
    FROM pg_catalog.pg_locks l
    WHERE l.relation = '"fastbus_work".staged'::regclass AND l.mode = 'RowExclusiveLock'
      AND l.database = (SELECT d.oid FROM pg_catalog.pg_database d WHERE d.datname = current_database())
      AND l.pid IS DISTINCT FROM pg_backend_pid();
    -- A transaction gets another virtual id when it is prepared.
    IF NOT (mark.holders && open_now) AND prepared IS NOT TRUE THEN
        mark.emptied := greatest(mark.emptied, least(CASE WHEN open_now = '{}' THEN p_moved ELSE mark.pending END,
            (SELECT s.id - 1 FROM "fastbus_work".staged s WHERE s.id > mark.emptied ORDER BY s.id LIMIT 1)));
        mark.pending := p_moved;
        mark.holders := open_now;
    END IF;
    DELETE FROM "fastbus_work".staged_mark m WHERE m.id = mark.id;
    INSERT INTO "fastbus_work".staged_mark (id, emptied, pending, holders, file)
    VALUES (greatest(p_moved, mark.id), mark.emptied, mark.pending, mark.holders,
        pg_relation_filenode('"fastbus_work".staged_id_seq'));
END $$;

CREATE FUNCTION fastbus_work.millis_since(p_time timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    AS $$
    SELECT (extract(epoch FROM statement_timestamp() - p_time) * 1000)::bigint
$$;

CREATE FUNCTION fastbus_work.move_listener(p_timeout_ms integer, p_name text, p_sequence bigint, p_batch_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM "fastbus_work".reset_partition(p_name, v.partitions, v.number, p_sequence, p_batch_id)
    FROM "fastbus_work".lock_listener(p_timeout_ms, p_name) v;
    RETURN FOUND;
END $$;

CREATE FUNCTION fastbus_work.move_staged(p_timeout_ms integer, p_max_messages integer, p_max_bytes bigint, p_read_ids bigint[], p_read_tokens bigint[], OUT more boolean, OUT refused integer, OUT refusal text) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    -- Each is a subtransaction, and past 64 of those every other session's snapshots get slower.
    max_attempts CONSTANT integer := 24;
    ids_between_marks CONSTANT integer := 512;
    mark "fastbus_work".staged_mark;
    emptied bigint;
    newest bigint;
    candidate record;
    ids bigint[] := '{}';
    messages bigint := 0;
    bytes bigint := 0;
    width integer;
    culprit text;
BEGIN
    more := false;
    refused := 0;
    IF cardinality(p_read_ids) > 0 THEN
        DELETE FROM "fastbus_work".staged_receipt r USING unnest(p_read_ids, p_read_tokens) AS seen (id, token)
        WHERE r.id = seen.id AND r.token = seen.token;
    END IF;
    SELECT * INTO mark FROM "fastbus_work".last_mark();
    emptied := coalesce(mark.emptied, 0);
    PERFORM FROM "fastbus_work".staged s WHERE s.id > emptied ORDER BY s.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM "fastbus_work".lock_log(p_timeout_ms);
    SET CONSTRAINTS ALL IMMEDIATE;
    FOR candidate IN
        SELECT s.id, cardinality(s.ends) AS messages,
               octet_length(s.body) + coalesce(pg_column_size(s.headers), 0) AS bytes
        FROM "fastbus_work".staged s WHERE s.id > emptied ORDER BY s.id
    LOOP
        more := messages > 0 AND (messages + candidate.messages > p_max_messages OR bytes + candidate.bytes > p_max_bytes);
        EXIT WHEN more;
        ids := ids || candidate.id;
        messages := messages + candidate.messages;
        bytes := bytes + candidate.bytes;
    END LOOP;

    newest := ids[cardinality(ids)];

    -- A refused batch is halved until the unit to blame stands alone.
    width := cardinality(ids);
    FOR attempt IN 1 .. max_attempts LOOP
        width := least(width, cardinality(ids));
        EXIT WHEN width = 0;
        BEGIN
            PERFORM "fastbus_work".store_staged(ids[:width]);
            ids := ids[width + 1:];
        EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
            IF width > 1 THEN
                width := (width + 1) / 2;
            ELSE
                -- The error's own text may quote the payload.
                GET STACKED DIAGNOSTICS culprit = CONSTRAINT_NAME;
                refusal := SQLSTATE || coalesce(', constraint ' || nullif(culprit, ''), '');
                refused := refused + "fastbus_work".refuse_staged(ids[1], refusal);
                ids := ids[2:];
            END IF;
        END;
    END LOOP;
    more := more OR cardinality(ids) > 0;
    IF newest >= coalesce(mark.id, 0) + ids_between_marks THEN
        PERFORM "fastbus_work".mark_staged(newest);
    END IF;
END $$;

CREATE FUNCTION fastbus_work.pick(p_regex text, INOUT channels text, INOUT channel_indexes integer[], INOUT ends integer[], INOUT body bytea, INOUT headers text[], INOUT lifetimes bigint[], OUT places integer[]) RETURNS SETOF record
    LANGUAGE plpgsql STABLE ROWS 1
    AS $$
DECLARE
    -- Up to so many channels, a search for each is quicker than a look at each message.
    few CONSTANT integer := 16;
    names text[];
    indexes integer[];
BEGIN
    -- An unwanted name is left empty, so the others keep their indexes.
    SELECT array_agg(CASE WHEN n.wanted THEN n.name ELSE '' END), array_agg(n.index) FILTER (WHERE n.wanted)
    INTO names, indexes
    FROM (SELECT x.name, x.index, (E'\n' || x.name || E'\n') ~ p_regex COLLATE "C" AS wanted
          FROM unnest(string_to_array(btrim(channels, E'\n'), E'\n')) WITH ORDINALITY AS x (name, index) OFFSET 0) n;
    IF cardinality(indexes) = cardinality(names) THEN
        RETURN;
    ELSIF cardinality(indexes) > few THEN
        places := ARRAY(SELECT i FROM generate_subscripts(ends, 1) i WHERE names[channel_indexes[i]] <> '');
    ELSE
        places := ARRAY(SELECT unnest(array_positions(channel_indexes, i)) FROM unnest(indexes) i ORDER BY 1);
    END IF;
    IF cardinality(places) > cardinality(ends) / 4 THEN
        RETURN;
    END IF;
    channels := E'\n' || array_to_string(names, E'\n') || E'\n';
    -- Fetches it, once.
    body := substring(body FROM 1);
    SELECT coalesce(array_agg(channel_indexes[m.place]), '{}'), coalesce(array_agg(m.stop::integer), '{}'),
           coalesce(string_agg(substring(body FROM m.start + 1 FOR ends[m.place] - m.start), ''::bytea), ''),
           array_agg(headers[m.place]) FILTER (WHERE headers IS NOT NULL),
           array_agg(lifetimes[m.place]) FILTER (WHERE lifetimes IS NOT NULL)
    INTO channel_indexes, ends, body, headers, lifetimes
    FROM (SELECT place, coalesce(ends[place - 1], 0) AS start,
                 sum(ends[place] - coalesce(ends[place - 1], 0)) OVER (ORDER BY place) AS stop
          FROM unnest(places) place ORDER BY place) m;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_work.prepare_to_lock(p_timeout_ms integer) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    configured text := current_setting('lock_timeout');
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        RAISE 'fastbus writes only at READ COMMITTED, not %', current_setting('transaction_isolation')
            USING ERRCODE = 'invalid_transaction_state';
    END IF;
    IF configured = '0' OR configured::interval > p_timeout_ms * interval '1 ms' THEN
        configured := set_config('lock_timeout', p_timeout_ms::text, true);
    END IF;
END $$;

CREATE FUNCTION fastbus_work.purge() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    keys integer;
    writers integer;
BEGIN
    DELETE FROM "fastbus_work".idempotency_key WHERE key = ANY (ARRAY(
        SELECT k.key FROM "fastbus_work".idempotency_key k WHERE k.expires_at <= now()
        ORDER BY k.expires_at LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS keys = ROW_COUNT;
    DELETE FROM "fastbus_work".writer WHERE id = ANY (ARRAY(
        SELECT w.id FROM "fastbus_work".writer w WHERE NOT w.permanent AND w.touched_at < now() - interval '30 days'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS writers = ROW_COUNT;
    RETURN max_rows IN (keys, writers);
END $$;

CREATE FUNCTION fastbus_work.purge_staged() RETURNS boolean
    LANGUAGE plpgsql
    AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    receipts integer;
    refusals integer;
BEGIN
    -- Only ids that were set back with setval can get below a mark.
    DELETE FROM "fastbus_work".staged_mark m WHERE m.emptied >= (SELECT min(s.id) FROM "fastbus_work".staged s);
    DELETE FROM "fastbus_work".staged_receipt WHERE id = ANY (ARRAY(
        SELECT r.id FROM "fastbus_work".staged_receipt r WHERE r.created_at < now() - interval '1 day'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS receipts = ROW_COUNT;
    DELETE FROM "fastbus_work".refused_message WHERE id = ANY (ARRAY(
        SELECT m.id FROM "fastbus_work".refused_message m WHERE m.refused_at < now() - interval '30 days'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS refusals = ROW_COUNT;
    RETURN max_rows IN (receipts, refusals);
END $$;

CREATE FUNCTION fastbus_work.put_partition(p fastbus_work.listener_partition) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO "fastbus_work".durable_partition VALUES (p.name, p.number, p.token,
        CASE WHEN p.partitions > 1 THEN p.sequence END, CASE WHEN p.partitions > 1 THEN p.batch_id END, p.owner,
        p.sequence, p.batch_id, p.crashes, p.failure, p.gap_reason, p.gap_missed, p.obstacle_sequence, p.obstacle_batch_id)
    ON CONFLICT (name, number) DO UPDATE SET token = excluded.token, sequence = excluded.sequence,
        batch_id = excluded.batch_id, owner = excluded.owner, marked_sequence = p.sequence, marked_batch_id = p.batch_id,
        crashes = p.crashes, failure = p.failure, gap_reason = p.gap_reason, gap_missed = p.gap_missed,
        obstacle_sequence = p.obstacle_sequence, obstacle_batch_id = p.obstacle_batch_id;
    IF p.partitions = 1 THEN
        UPDATE "fastbus_work".durable_listener d SET token = p.token, sequence = p.sequence, batch_id = p.batch_id
        WHERE d.name = p.name AND d.token <> p.token;
        UPDATE "fastbus_work".durable_lease l
        SET token = CASE WHEN p.owner IS NOT NULL THEN p.token END, failure = NULL, expires_at = coalesce(
            (SELECT m.expires_at FROM "fastbus_work".durable_member m WHERE m.name = p.name AND m.id = p.owner), '-infinity')
        WHERE l.name = p.name;
    END IF;
END $$;

CREATE FUNCTION fastbus_work.range(OUT floor_sequence bigint, OUT floor_batch_id bigint, OUT head_sequence bigint, OUT head_batch_id bigint) RETURNS record
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM "fastbus_work".floor f, "fastbus_work".head h;
END $$;

CREATE FUNCTION fastbus_work.read(p_sequence bigint, p_batch_id bigint, p_through bigint, p_needle text, p_regex text, p_max_bytes bigint) RETURNS TABLE(floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint, continuity text, sequence bigint, batch_id bigint, created_at timestamp with time zone, age_ms bigint, size bigint, channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[], notice text)
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    max_batches CONSTANT integer := 4096;
    max_searched_bytes CONSTANT integer := 8 * 1024 * 1024;
    candidate record;
    wanted bigint[] := '{}';
    wanted_bytes bigint := 0;
    searched_bytes bigint := 0;
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM "fastbus_work".floor f, "fastbus_work".head h;

    IF p_sequence = head_sequence THEN
        batch_id := head_batch_id;
    ELSIF p_sequence = floor_sequence THEN
        batch_id := floor_batch_id;
    ELSE
        SELECT b.id INTO batch_id FROM "fastbus_work".batch b
        WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    END IF;
    continuity := CASE WHEN p_sequence < floor_sequence THEN 'EXPIRED'
                       WHEN batch_id = p_batch_id THEN 'INTACT'
                       ELSE 'RESET' END;
    IF continuity = 'RESET' AND p_sequence > head_sequence THEN
        PERFORM "fastbus_work".require_primary();
    END IF;
    IF continuity <> 'INTACT' THEN
        sequence := floor_sequence;
        batch_id := floor_batch_id;
        RETURN NEXT;
        RETURN;
    END IF;

    sequence := p_sequence;
    FOR candidate IN
        SELECT b.first_sequence, b.last_sequence, b.id, b.size, octet_length(b.channels) AS searched,
               b.notice IS NOT NULL OR ((p_needle IS NULL OR strpos(b.channels, p_needle COLLATE "C") > 0)
                                        AND (p_regex IS NULL OR b.channels ~ p_regex COLLATE "C")) AS matches
        FROM "fastbus_work".batch b WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT max_batches
    LOOP
        EXIT WHEN candidate.first_sequence > p_through;
        sequence := candidate.last_sequence;
        batch_id := candidate.id;
        IF candidate.matches THEN
            wanted := wanted || candidate.last_sequence;
            wanted_bytes := wanted_bytes + candidate.size;
            EXIT WHEN wanted_bytes >= p_max_bytes;
        END IF;
        searched_bytes := searched_bytes + candidate.searched;
        EXIT WHEN searched_bytes >= max_searched_bytes;
    END LOOP;
    RETURN NEXT;

    IF wanted_bytes > 0 THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text,
               b.first_sequence, b.id, b.created_at,
               CASE WHEN b.lifetimes IS NOT NULL
                    THEN (extract(epoch FROM statement_timestamp() - b.created_at) * 1000)::bigint END,
               b.size, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, b.notice
        FROM "fastbus_work".batch b WHERE b.last_sequence = ANY (wanted) ORDER BY b.last_sequence;
    END IF;
END $$;

CREATE FUNCTION fastbus_work.read_live(p_sequence bigint, p_batch_id bigint, p_wanted text, p_max_bytes bigint) RETURNS TABLE(floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint, continuity text, sequence bigint, batch_id bigint, created_at timestamp with time zone, age_ms bigint, size bigint, messages bigint, writer uuid, notice text, channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[], places integer[])
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY
    SELECT f.sequence, f.batch_id, b.last_sequence, b.id, 'INTACT', b.first_sequence, b.id, b.created_at,
           CASE WHEN b.lifetimes IS NOT NULL THEN "fastbus_work".millis_since(b.created_at) END, b.size, NULL::bigint,
           b.writer, NULL::text, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, NULL::integer[]
    FROM "fastbus_work".floor f, (SELECT * FROM "fastbus_work".batch x ORDER BY x.last_sequence DESC LIMIT 1) b
    WHERE b.first_sequence = p_sequence + 1
      AND p_batch_id = (SELECT x.id FROM "fastbus_work".batch x WHERE x.last_sequence = p_sequence)
      -- There is nothing to slice, to pick from or to leave out.
      AND (b.first_sequence = b.last_sequence OR b.size <= 2048) AND b.notice IS NULL
      AND (p_wanted IS NULL OR b.channels ~ p_wanted COLLATE "C");
    IF NOT FOUND THEN
        RETURN QUERY
        SELECT * FROM "fastbus_work".read_page(p_sequence, p_batch_id, 9223372036854775807, NULL, NULL, NULL, p_wanted, p_max_bytes);
    END IF;
END $$;

CREATE FUNCTION fastbus_work.read_page(p_sequence bigint, p_batch_id bigint, p_through bigint, p_needle text, p_regex text, p_patterns text[], p_wanted text, p_max_bytes bigint) RETURNS TABLE(floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint, continuity text, sequence bigint, batch_id bigint, created_at timestamp with time zone, age_ms bigint, size bigint, messages bigint, writer uuid, notice text, channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[], places integer[])
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    max_searched_bytes CONSTANT integer := 8 * 1024 * 1024;
    max_notice_bytes CONSTANT integer := 1024 * 1024;
    -- The index can't save more than it costs on fewer entries, nor picking on fewer bytes.
    few_entries CONSTANT integer := 512;
    few_bytes CONSTANT integer := 2048;
    -- Picking matches each name, which takes as long as sending a few kilobytes.
    many_name_bytes CONSTANT integer := 16 * 1024;
    slice_bytes CONSTANT integer := least(greatest(p_max_bytes, 16 * 1024), 128 * 1024 * 1024);
    batches_left integer := 4096;
    skip_to bigint;
    stretch_end bigint;
    candidate record;
    weight bigint;
    part record;
    whole bigint[] := '{}';
    unwanted bigint[] := '{}';
    page_bytes bigint := 0;
    searched_bytes bigint := 0;
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM "fastbus_work".floor f, "fastbus_work".head h;

    IF p_sequence = head_sequence THEN
        batch_id := head_batch_id;
    ELSIF p_sequence = floor_sequence THEN
        batch_id := floor_batch_id;
    ELSIF p_sequence > floor_sequence THEN
        SELECT b.id INTO batch_id FROM "fastbus_work".batch b
        WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    END IF;
    continuity := CASE WHEN p_sequence < floor_sequence THEN 'EXPIRED'
                       WHEN batch_id = p_batch_id THEN 'INTACT'
                       ELSE 'RESET' END;
    IF continuity <> 'INTACT' THEN
        sequence := floor_sequence;
        batch_id := floor_batch_id;
        RETURN NEXT;
        RETURN;
    END IF;

    sequence := p_sequence;
    <<page>>
    WHILE sequence < least(head_sequence, p_through) AND batches_left > 0 LOOP
        stretch_end := head_sequence;
        IF p_patterns IS NOT NULL AND least(head_sequence, p_through) - sequence > few_entries THEN
            SELECT s.after, s.through INTO STRICT skip_to, stretch_end
            FROM "fastbus_work".stretches(p_patterns, sequence, true) s ORDER BY s.after LIMIT 1;
            IF skip_to > sequence THEN
                SELECT b.last_sequence, b.id INTO STRICT sequence, batch_id FROM "fastbus_work".batch b
                WHERE b.last_sequence >= least(skip_to, p_through) ORDER BY b.last_sequence LIMIT 1;
            END IF;
        END IF;
        FOR candidate IN
            SELECT b.first_sequence, b.last_sequence, b.id, b.size, b.headers,
                   b.last_sequence - b.first_sequence + 1 AS messages, octet_length(b.channels) AS searched,
                   CASE WHEN b.notice IS NOT NULL THEN 'wanted'
                        WHEN strpos(b.channels, p_needle COLLATE "C") = 0 OR b.channels !~ p_regex COLLATE "C" THEN NULL
                        WHEN b.channels !~ p_wanted COLLATE "C" THEN 'unwanted'
                        ELSE 'wanted' END AS kind
            FROM "fastbus_work".batch b WHERE b.last_sequence > sequence AND b.last_sequence <= stretch_end
            ORDER BY b.last_sequence LIMIT batches_left
        LOOP
            EXIT page WHEN candidate.first_sequence > p_through;
            IF candidate.kind = 'unwanted' THEN
                unwanted := unwanted || candidate.last_sequence;
                page_bytes := page_bytes + 160 + 4 * candidate.messages;
            ELSIF candidate.kind = 'wanted' THEN
                weight := candidate.size + 64 * candidate.messages
                    + 112 * least(candidate.messages, candidate.searched / 2);
                IF candidate.headers IS NOT NULL AND weight <= 2 * slice_bytes THEN
                    -- The separator counts as a header, and so stands for each message's map.
                    weight := weight + "fastbus_work".headers_weight(array_to_string(candidate.headers, '":"'));
                END IF;
                IF weight > 2 * slice_bytes AND candidate.messages > 1 THEN
                    EXIT page WHEN page_bytes > 0;
                    -- Each slice decompresses the body from its start, so their number has a bound.
                    part := "fastbus_work".slice(candidate.last_sequence, (sequence + 2 - candidate.first_sequence)::integer,
                        greatest(slice_bytes, (
                            SELECT octet_length(b.body) / 32 FROM "fastbus_work".batch b
                            WHERE b.last_sequence = candidate.last_sequence AND pg_column_compression(b.body) IS NOT NULL)));
                    RETURN QUERY
                    SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, sequence + 1, b.id,
                           b.created_at, "fastbus_work".millis_since(b.created_at),
                           160::bigint + octet_length(part.body) + octet_length(part.channels)
                               + 8 * cardinality(part.ends) + coalesce(pg_column_size(part.headers), 0),
                           cardinality(part.ends)::bigint, b.writer, NULL::text, content.*
                    FROM "fastbus_work".batch b, (
                        (SELECT * FROM "fastbus_work".pick(p_wanted, part.channels, part.channel_indexes, part.ends,
                                                      part.body, part.headers, part.lifetimes)
                         WHERE p_wanted IS NOT NULL AND octet_length(part.channels) <= many_name_bytes)
                        UNION ALL
                        SELECT part.channels, part.channel_indexes, part.ends, part.body, part.headers, part.lifetimes, NULL
                        LIMIT 1) content
                    WHERE b.last_sequence = candidate.last_sequence;
                    sequence := sequence + cardinality(part.ends);
                    batch_id := candidate.id;
                    EXIT page;
                ELSIF p_wanted IS NOT NULL AND candidate.messages >= 4 AND candidate.size > few_bytes
                        AND candidate.searched <= many_name_bytes THEN
                    RETURN QUERY
                    SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id,
                           b.created_at, "fastbus_work".millis_since(b.created_at), b.size, candidate.messages, b.writer,
                           NULL::text, content.*
                    FROM "fastbus_work".batch b,
                         "fastbus_work".pick(p_wanted, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes) content
                    WHERE b.last_sequence = candidate.last_sequence;
                    IF NOT FOUND THEN
                        whole := whole || candidate.last_sequence;
                    END IF;
                ELSE
                    whole := whole || candidate.last_sequence;
                END IF;
                page_bytes := page_bytes + weight;
            END IF;
            sequence := candidate.last_sequence;
            batch_id := candidate.id;
            batches_left := batches_left - 1;
            searched_bytes := searched_bytes + candidate.searched;
            EXIT page WHEN page_bytes >= greatest(p_max_bytes, 1) OR searched_bytes >= max_searched_bytes;
        END LOOP;
        -- Batches are missing, and going round again would never end.
        EXIT WHEN NOT FOUND;
    END LOOP;

    IF whole <> '{}' THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id, b.created_at,
               CASE WHEN b.lifetimes IS NOT NULL THEN "fastbus_work".millis_since(b.created_at) END,
               b.size, b.last_sequence - b.first_sequence + 1, b.writer,
               CASE WHEN octet_length(b.notice) > max_notice_bytes THEN '' ELSE b.notice END,
               b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, NULL::integer[]
        FROM "fastbus_work".batch b WHERE b.last_sequence = ANY (whole);
    END IF;
    IF unwanted <> '{}' THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id, b.created_at,
               NULL::bigint, b.size, b.last_sequence - b.first_sequence + 1, NULL::uuid, NULL::text,
               NULL::text, NULL::integer[], NULL::integer[], NULL::bytea, NULL::text[], NULL::bigint[], '{}'::integer[]
        FROM "fastbus_work".batch b WHERE b.last_sequence = ANY (unwanted);
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_work.redate(p_max_batches integer, p_max_keys integer) RETURNS boolean
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    ahead record;
BEGIN
    PERFORM FROM "fastbus_work".floor FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE "fastbus_work".floor SET created_at = moment WHERE created_at > moment;
    SELECT min(a.first_sequence) AS sequence, min(a.created_at) AS created_at, max(a.last_sequence) AS last_sequence,
           count(*) AS batches
    INTO ahead
    FROM (SELECT b.first_sequence, b.last_sequence, b.created_at FROM "fastbus_work".batch b
          WHERE b.last_sequence > (SELECT s.sequence FROM "fastbus_work".seek(moment) s)
          ORDER BY b.last_sequence LIMIT p_max_batches) a;

    -- A key that expires before its batch's time was taken after the clock had come back.
    UPDATE "fastbus_work".idempotency_key k SET expires_at = k.expires_at - (taken.created_at - moment)
    FROM (SELECT c.key, b.created_at
          FROM (SELECT i.key, i.sequence, i.expires_at FROM "fastbus_work".idempotency_key i
                WHERE i.expires_at > ahead.created_at ORDER BY i.expires_at DESC LIMIT p_max_keys) c,
               LATERAL (SELECT b.created_at FROM "fastbus_work".batch b
                        WHERE b.last_sequence >= c.sequence ORDER BY b.last_sequence LIMIT 1) b
          WHERE c.sequence BETWEEN ahead.sequence AND ahead.last_sequence AND c.expires_at > b.created_at) taken
    WHERE k.key = taken.key;

    UPDATE "fastbus_work".batch SET created_at = moment WHERE last_sequence BETWEEN ahead.sequence AND ahead.last_sequence;
    RETURN ahead.batches = p_max_batches;
END $$;

CREATE FUNCTION fastbus_work.redate_if_ahead() RETURNS boolean
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    IF (SELECT h.created_at FROM "fastbus_work".head h) > clock_timestamp() + interval '1 minute' THEN
        RETURN "fastbus_work".redate(10000, 100000);
    END IF;
    RETURN false;
END $$;

CREATE FUNCTION fastbus_work.refuse_staged(p_id bigint, p_reason text) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    unit "fastbus_work".staged;
BEGIN
    DELETE FROM "fastbus_work".staged s WHERE s.id = p_id RETURNING s.* INTO STRICT unit;
    INSERT INTO "fastbus_work".refused_message (channel, payload, headers, reason)
    SELECT m.channel, substring(unit.body FROM m.start + 1 FOR m.stop - m.start), m.headers, p_reason
    FROM unnest(unit.channels, 0 || unit.ends[:cardinality(unit.ends) - 1], unit.ends, unit.headers)
        AS m (channel, start, stop, headers);
    IF unit.token IS NOT NULL THEN
        INSERT INTO "fastbus_work".staged_receipt (id, token, refusal) VALUES (unit.id, unit.token, p_reason);
    END IF;
    BEGIN
        PERFORM "fastbus_work".store_batch(NULL, NULL, NULL, E'\n', '{}', '{}', '', NULL, NULL,
            (SELECT string_agg(DISTINCT channel, E'\n') FROM unnest(unit.channels) channel));
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
        -- What was refused may be the channel's name. If this fails too, everything stays staged.
        PERFORM "fastbus_work".store_batch(NULL, NULL, NULL, E'\n', '{}', '{}', '', NULL, NULL, '');
    END;
    RETURN cardinality(unit.ends);
END $$;

CREATE FUNCTION fastbus_work.release_partitions(p_name text, p_numbers integer[], p_tokens uuid[], p_failure text, p_gap_reason text, p_gap_missed bigint, p_sequence bigint, p_batch_id bigint, p_saved_numbers integer[], p_saved_sequences bigint[], p_saved_batch_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    p "fastbus_work".listener_partition;
BEGIN
    FOR p IN SELECT * FROM "fastbus_work".lock_partitions(p_name, p_numbers, p_tokens) LOOP
        p.owner := NULL;
        IF (p_failure IS NOT NULL OR p_gap_reason IS NOT NULL) AND (p.number, p.sequence, p.batch_id) IN (
                SELECT * FROM unnest(p_saved_numbers, p_saved_sequences, p_saved_batch_ids)) THEN
            SELECT p_failure, p_gap_reason, p_gap_missed, p_sequence, p_batch_id
            INTO p.failure, p.gap_reason, p.gap_missed, p.obstacle_sequence, p.obstacle_batch_id;
        END IF;
        PERFORM "fastbus_work".put_partition(p);
    END LOOP;
END $$;

CREATE FUNCTION fastbus_work.renew_listeners(p_member uuid, p_label text, p_since bigint, p_lease_ms bigint, p_names text[], p_accepting boolean[]) RETURNS SETOF fastbus_work.listener_state
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    expiry CONSTANT timestamptz := moment + p_lease_ms * interval '1 ms';
BEGIN
    PERFORM "fastbus_work".shorten_leases(p_names, p_lease_ms);
    UPDATE "fastbus_work".durable_lease l SET expires_at = expiry FROM "fastbus_work".durable_partition p
    WHERE l.name = ANY (p_names) AND p.name = l.name AND p.owner = p_member AND p.token = l.token;
    INSERT INTO "fastbus_work".durable_member
    SELECT d.name, p_member, p_label, p_since, p_accepting[array_position(p_names, d.name::text COLLATE "default")],
           moment, expiry
    FROM "fastbus_work".durable_listener d WHERE d.name = ANY (p_names)
    ON CONFLICT (name, id) DO UPDATE SET accepting = excluded.accepting, renewed_at = moment, expires_at = expiry;
    DELETE FROM "fastbus_work".durable_member WHERE (name, id) IN (
        SELECT m.name, m.id FROM "fastbus_work".durable_member m
        WHERE m.name = ANY (p_names) AND (m.expires_at < moment OR m.renewed_at > moment + interval '10 minutes')
        FOR UPDATE SKIP LOCKED);
    RETURN QUERY SELECT * FROM "fastbus_work".listener_state s WHERE s.name = ANY (p_names);
END $$;

CREATE FUNCTION fastbus_work.renew_member(p_id uuid, p_application bytea, p_version bytea, p_host bytea, p_started_at timestamp with time zone, p_lease_ms bigint, p_sequence bigint, p_batch_id bigint, p_will text, p_unsent_ms bigint, p_sent_through timestamp with time zone, p_max_lapsed integer) RETURNS TABLE(id uuid, renewed_at timestamp with time zone, will text, lag bigint, members integer, overdue_ms bigint)
    LANGUAGE plpgsql
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    lease CONSTANT interval := p_lease_ms * interval '1 ms';
BEGIN
    INSERT INTO "fastbus_work".member AS m
    SELECT p_id, p_application, p_version, p_host, p_started_at, moment, moment + lease,
           coalesce(p_sequence, h.sequence), coalesce(p_batch_id, h.batch_id), greatest(h.sequence - p_sequence, 0),
           p_will, least(moment - p_unsent_ms * interval '1 ms', p_sent_through, moment) + lease
    FROM "fastbus_work".head h
    ON CONFLICT ON CONSTRAINT member_pkey DO UPDATE
    SET (renewed_at, expires_at, sequence, batch_id, lag, will, due_at) = (excluded.renewed_at, excluded.expires_at,
        excluded.sequence, excluded.batch_id, excluded.lag, excluded.will, excluded.due_at)
    RETURNING m.id, m.renewed_at, m.lag INTO STRICT id, renewed_at, lag;

    SELECT count(*) FILTER (WHERE "fastbus_work".is_live(m, clock_timestamp())),
           greatest(ceil(1000 * extract(epoch FROM
               moment - min(m.due_at) FILTER (WHERE m.will = p_will AND m.id <> p_id))), 0)
    INTO members, overdue_ms FROM "fastbus_work".member m;
    RETURN NEXT;

    RETURN QUERY
    SELECT m.id, m.renewed_at, m.will COLLATE "default", NULL::bigint, NULL::integer, NULL::bigint
    FROM "fastbus_work".member m WHERE NOT "fastbus_work".is_live(m, clock_timestamp()) LIMIT p_max_lapsed;
END $$;

CREATE FUNCTION fastbus_work.repartition_listener(p_name text) RETURNS boolean
    LANGUAGE plpgsql
    SET jit TO 'off'
    AS $$
DECLARE
    lease "fastbus_work".durable_lease;
    p "fastbus_work".listener_partition;
BEGIN
    SELECT l.* INTO lease FROM "fastbus_work".durable_listener d JOIN "fastbus_work".durable_lease l USING (name)
    WHERE name = p_name AND l.declared <> l.partitions FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND OR lease.partitions > 1 AND lease.partitions <> cardinality(ARRAY(
            SELECT 1 FROM "fastbus_work".durable_partition x WHERE x.name = p_name FOR UPDATE SKIP LOCKED)) THEN
        RETURN false;
    END IF;
    SELECT * INTO p FROM "fastbus_work".listener_partition v WHERE v.name = p_name AND v.number = 0;
    IF EXISTS (SELECT FROM "fastbus_work".listener_partition v
               WHERE v.name = p_name AND (v.owned OR (v.sequence, v.batch_id) <> (p.sequence, p.batch_id))) THEN
        RETURN false;
    END IF;
    DELETE FROM "fastbus_work".durable_partition WHERE name = p_name;
    UPDATE "fastbus_work".durable_listener SET token = DEFAULT WHERE name = p_name;
    UPDATE "fastbus_work".durable_lease SET partitions = declared, token = NULL, expires_at = DEFAULT, failure = NULL
    WHERE name = p_name;
    PERFORM "fastbus_work".reset_partition(p_name, lease.declared, n, p.sequence, p.batch_id)
    FROM generate_series(0, lease.declared - 1) n;
    RETURN true;
END $$;

CREATE FUNCTION fastbus_work.require_primary() RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the server is a standby, whose answers may be behind; connect fastbus to the primary'
            USING ERRCODE = '25F01';
    END IF;
    RETURN true;
END $$;

CREATE FUNCTION fastbus_work.reset_partition(p_name text, p_partitions integer, p_number integer, p_sequence bigint, p_batch_id bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    p "fastbus_work".listener_partition;
BEGIN
    SELECT p_name, p_partitions, p_number, p_sequence, p_batch_id, gen_random_uuid(), 0
    INTO p.name, p.partitions, p.number, p.sequence, p.batch_id, p.token, p.crashes;
    PERFORM "fastbus_work".put_partition(p);
END $$;

CREATE FUNCTION fastbus_work.restart_listener(p_timeout_ms integer, p_name text, p_skip bigint) RETURNS integer
    LANGUAGE plpgsql
    AS $$
DECLARE
    restarted integer;
BEGIN
    PERFORM "fastbus_work".reset_partition(p_name, v.partitions, v.number, coalesce(p_skip, v.sequence),
        CASE WHEN p_skip IS NULL THEN v.batch_id ELSE v.obstacle_batch_id END)
    FROM "fastbus_work".lock_listener(p_timeout_ms, p_name) v
    WHERE v.failure IS NOT NULL AND (p_skip IS NULL OR v.obstacle_sequence = p_skip);
    GET DIAGNOSTICS restarted = ROW_COUNT;
    UPDATE "fastbus_work".durable_partition SET crashes = 0 WHERE name = p_name AND crashes > 0 AND owner IS NULL AND restarted > 0;
    RETURN restarted;
END $$;

CREATE FUNCTION fastbus_work.seek(p_time timestamp with time zone, OUT sequence bigint, OUT batch_id bigint, OUT expired boolean) RETURNS record
    LANGUAGE plpgsql STABLE
    SET lock_timeout TO '5s'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    high bigint;
    middle record;
BEGIN
    SELECT f.sequence, f.batch_id, f.sequence > 0 AND f.created_at >= p_time, h.sequence
    INTO STRICT sequence, batch_id, expired, high
    FROM "fastbus_work".floor f, "fastbus_work".head h;
    WHILE sequence < high LOOP
        SELECT b.first_sequence, b.last_sequence, b.id, b.created_at INTO STRICT middle FROM "fastbus_work".batch b
        WHERE b.last_sequence > (sequence + high) / 2 ORDER BY b.last_sequence LIMIT 1;
        IF middle.created_at < p_time THEN
            sequence := middle.last_sequence;
            batch_id := middle.id;
        ELSE
            high := least(middle.first_sequence - 1, (sequence + high) / 2);
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION fastbus_work.shorten_leases(p_names text[], p_lease_ms bigint) RETURNS void
    LANGUAGE sql
    AS $$
    UPDATE "fastbus_work".durable_lease SET expires_at = clock_timestamp() + p_lease_ms * interval '1 ms'
    WHERE name = ANY (ARRAY(
        SELECT l.name FROM "fastbus_work".durable_lease l
        WHERE l.name = ANY (p_names)
          AND l.expires_at > clock_timestamp() + p_lease_ms * interval '1 ms' + interval '10 minutes'
        FOR UPDATE SKIP LOCKED))
$$;

CREATE FUNCTION fastbus_work.slice(p_last_sequence bigint, p_place integer, p_max_bytes integer, OUT channels text, OUT channel_indexes integer[], OUT ends integer[], OUT body bytea, OUT headers text[], OUT lifetimes bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    AS $$
DECLARE
    last_place CONSTANT integer := p_place + p_max_bytes / 64;
    body_start integer;
    names text[];
    many_names boolean;
    messages integer;
    weight bigint := 0;
BEGIN
    SELECT b.channels, b.channel_indexes[p_place:last_place], b.ends[p_place:last_place],
           b.headers[p_place:last_place], b.lifetimes[p_place:last_place], coalesce(b.ends[p_place - 1], 0)
    INTO STRICT channels, channel_indexes, ends, headers, lifetimes, body_start
    FROM "fastbus_work".batch b WHERE b.last_sequence = p_last_sequence;
    names := string_to_array(btrim(channels, E'\n'), E'\n');
    many_names := octet_length(channels) + 112::bigint * cardinality(names) > p_max_bytes / 2;

    messages := greatest(width_bucket(body_start + p_max_bytes, ends), 1);
    IF many_names OR headers IS NOT NULL THEN
        FOR i IN 1 .. messages LOOP
            weight := weight + 64 + coalesce("fastbus_work".headers_weight(headers[i]), 0)
                + CASE WHEN many_names THEN 112 + octet_length(names[channel_indexes[i]]) ELSE 0 END;
            IF weight > p_max_bytes THEN
                messages := greatest(i - 1, 1);
                EXIT;
            END IF;
        END LOOP;
    END IF;

    channel_indexes := channel_indexes[:messages];
    IF many_names THEN
        channels := E'\n' || array_to_string(ARRAY(SELECT names[i] FROM unnest(channel_indexes) i), E'\n') || E'\n';
        channel_indexes := ARRAY(SELECT generate_series(1, messages));
    END IF;
    ends := ARRAY(SELECT unnest(ends[:messages]) - body_start);
    headers := headers[:messages];
    lifetimes := lifetimes[:messages];
    SELECT substring(b.body FROM body_start + 1 FOR slice.ends[messages]) INTO STRICT body
    FROM "fastbus_work".batch b WHERE b.last_sequence = p_last_sequence;
END $$;

CREATE FUNCTION fastbus_work.staged_fates(p_ids bigint[], p_tokens bigint[]) RETURNS TABLE(place bigint, sequence bigint, batch_id bigint, duplicate boolean, refusal text)
    LANGUAGE sql STABLE
    SET enable_seqscan TO 'off'
    SET enable_hashjoin TO 'off'
    SET enable_mergejoin TO 'off'
    SET jit TO 'off'
    AS $$
    SELECT u.place, r.sequence, r.batch_id, r.duplicate, r.refusal
    FROM unnest(p_ids, p_tokens) WITH ORDINALITY AS u (id, token, place)
    LEFT JOIN "fastbus_work".staged_receipt r ON r.id = u.id AND r.token = u.token
    WHERE NOT EXISTS (SELECT FROM "fastbus_work".staged s WHERE s.id = u.id AND s.token = u.token)
$$;

CREATE FUNCTION fastbus_work.steer_listener(p_name text, p_declared integer, p_paused boolean) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE "fastbus_work".durable_lease l SET declared = coalesce(p_declared, l.declared), paused = coalesce(p_paused, l.paused)
    WHERE l.name = p_name AND (l.declared <> p_declared OR l.paused <> p_paused);
    IF FOUND THEN
        UPDATE "fastbus_work".durable_lease l SET token = NULL
        WHERE l.name = p_name AND (l.declared > 1 OR l.paused)
          AND NOT EXISTS (SELECT FROM "fastbus_work".durable_partition p WHERE p.name = l.name AND p.token = l.token);
    END IF;
    RETURN EXISTS (SELECT FROM "fastbus_work".durable_lease l WHERE l.name = p_name);
END $$;

CREATE FUNCTION fastbus_work.store_batch(p_writer uuid, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea, p_headers text[], p_lifetimes bigint[], p_notice text, OUT sequence bigint, OUT batch_id bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- 160 is about what the row's fixed part and its index entries take.
    bytes bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends)
        + coalesce(pg_column_size(p_headers), 0) + coalesce(pg_column_size(p_lifetimes), 0)
        + coalesce(octet_length(p_notice), 0);
    max_redated CONSTANT integer := 100;
    stored_at timestamptz;
BEGIN
    INSERT INTO "fastbus_work".batch AS b (last_sequence, first_sequence, id, created_at, size, total_size,
        first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice)
    SELECT h.sequence + greatest(cardinality(p_ends), 1), h.sequence + 1, uuid_hash_extended(gen_random_uuid(), 0),
        greatest(clock_timestamp(), h.created_at), bytes, h.total_size + bytes,
        p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends, p_body,
        p_headers, p_lifetimes, p_notice
    FROM "fastbus_work".head h
    RETURNING b.first_sequence, b.id, b.created_at INTO STRICT sequence, batch_id, stored_at;
    IF stored_at > clock_timestamp() + interval '1 minute' THEN
        -- If only the last few batches are dated ahead, the clock was wrong then. If more are, it may be wrong now,
        -- and redating would age the log: that is left to upkeep, which has a second clock to ask.
        IF coalesce((SELECT b.created_at FROM "fastbus_work".batch b ORDER BY b.last_sequence DESC OFFSET max_redated LIMIT 1),
                    (SELECT f.created_at FROM "fastbus_work".floor f)) <= clock_timestamp() THEN
            PERFORM "fastbus_work".redate(max_redated, 10000);
        END IF;
    END IF;
    NOTIFY "fastbus_work";
END $$;

CREATE FUNCTION fastbus_work.store_staged(p_ids bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    fresh bigint[];
    merged record;
    stored record;
    keyed record;
BEGIN
    fresh := ARRAY(
        SELECT u.id FROM (
            SELECT s.id, s.key, row_number() OVER (PARTITION BY s.key ORDER BY s.id) AS turn
            FROM "fastbus_work".staged s WHERE s.id = ANY (p_ids)) u
        WHERE CASE WHEN u.key IS NULL THEN true
                   ELSE u.turn = 1 AND NOT EXISTS (SELECT FROM "fastbus_work".taken_keys(ARRAY[u.key])) END);

    IF cardinality(fresh) > 0 THEN
        SELECT E'\n' || string_agg(DISTINCT m.channel, E'\n' ORDER BY m.channel) || E'\n' AS channels,
               array_agg(m.channel_index ORDER BY m.id, m.number) AS channel_indexes,
               array_agg(m.stop ORDER BY m.id, m.number) AS ends,
               CASE WHEN count(m.headers) > 0 THEN array_agg(m.headers ORDER BY m.id, m.number) END AS headers,
               CASE WHEN count(m.lifetime) > 0 THEN array_agg(m.lifetime ORDER BY m.id, m.number) END AS lifetimes
        INTO merged
        FROM (
            SELECT u.id, e.number, e.channel COLLATE "C" AS channel, e.headers,
                   dense_rank() OVER (ORDER BY e.channel COLLATE "C")::integer AS channel_index,
                   (u.bytes_before + e.stop)::integer AS stop,
                   e.lifetime - greatest(0, (extract(epoch FROM moment - u.staged_at) * 1000)::bigint) AS lifetime
            FROM (SELECT s.id, s.staged_at, s.channels, s.ends, s.headers, s.lifetimes,
                         sum(octet_length(s.body)) OVER (ORDER BY s.id) - octet_length(s.body) AS bytes_before
                  FROM "fastbus_work".staged s WHERE s.id = ANY (fresh)) u
            CROSS JOIN LATERAL unnest(u.channels, u.ends, u.headers, u.lifetimes)
                WITH ORDINALITY AS e (channel, stop, headers, lifetime, number)) m;

        SELECT * INTO stored FROM "fastbus_work".store_batch(NULL, NULL, NULL,
            merged.channels, merged.channel_indexes, merged.ends,
            (SELECT string_agg(s.body, ''::bytea ORDER BY s.id) FROM "fastbus_work".staged s WHERE s.id = ANY (fresh)),
            merged.headers, merged.lifetimes, NULL);

        WITH moved AS (
            DELETE FROM "fastbus_work".staged s WHERE s.id = ANY (fresh)
            RETURNING s.id, s.token, s.key, s.key_window_ms, cardinality(s.ends) AS messages),
        placed AS (
            SELECT m.*, (sum(m.messages) OVER (ORDER BY m.id) - m.messages)::integer AS place FROM moved m),
        receipts AS (
            INSERT INTO "fastbus_work".staged_receipt (id, token, sequence, batch_id)
            SELECT p.id, p.token, stored.sequence + p.place, stored.batch_id FROM placed p WHERE p.token IS NOT NULL)
        SELECT array_agg(p.key) AS keys, array_agg(p.place) AS places, array_agg(p.key_window_ms) AS windows
        INTO keyed FROM placed p WHERE p.key IS NOT NULL;
        IF keyed.keys IS NOT NULL THEN
            PERFORM "fastbus_work".claim_keys(keyed.keys, keyed.places, keyed.windows, stored.sequence, stored.batch_id);
        END IF;
    END IF;

    IF cardinality(fresh) < cardinality(p_ids) THEN
        WITH repeats AS (
            DELETE FROM "fastbus_work".staged s USING "fastbus_work".idempotency_key k WHERE s.id = ANY (p_ids) AND k.key = s.key
            RETURNING s.id, s.token, k.sequence, k.batch_id)
        INSERT INTO "fastbus_work".staged_receipt (id, token, sequence, batch_id, duplicate)
        SELECT r.id, r.token, r.sequence, r.batch_id, true FROM repeats r WHERE r.token IS NOT NULL;
    END IF;
END $$;

CREATE FUNCTION fastbus_work.stretches(p_patterns text[], p_after bigint, p_first boolean) RETURNS TABLE(after bigint, through bigint)
    LANGUAGE plpgsql STABLE ROWS 10
    SET enable_bitmapscan TO 'on'
    AS $$
DECLARE
    indexed CONSTANT bigint := CASE WHEN p_patterns IS NULL THEN 0 ELSE "fastbus_work".indexed_through() END;
    pattern text;
    wanted integer[];
    next_span "fastbus_work".span;
    found_spans bigint[] := '{}';
BEGIN
    after := p_after;
    through := 9223372036854775807;
    IF indexed > p_after THEN
        IF p_first THEN
            SELECT * INTO STRICT next_span FROM "fastbus_work".span s WHERE s.last_sequence > p_after
            ORDER BY s.last_sequence LIMIT 1;
        END IF;
        FOREACH pattern IN ARRAY p_patterns || NULL::text LOOP
            wanted := CASE WHEN pattern IS NULL THEN '{-1}'
                           ELSE ARRAY(SELECT "fastbus_work".key_of(term) FROM "fastbus_work".terms(pattern) term) END;
            -- For a busy channel, this saves listing all of its spans.
            IF wanted = '{}' OR next_span.keys @> wanted THEN
                through := CASE WHEN wanted = '{}' THEN through ELSE next_span.last_sequence END;
                RETURN NEXT;
                RETURN;
            END IF;
            -- With no other condition, only the index of keys can serve.
            found_spans := found_spans || ARRAY(SELECT s.last_sequence FROM "fastbus_work".span s WHERE s.keys @> wanted);
        END LOOP;
        RETURN QUERY
        SELECT greatest((SELECT s.after FROM "fastbus_work".span s WHERE s.last_sequence = f.sequence), p_after), f.sequence
        FROM (SELECT DISTINCT x.sequence FROM unnest(found_spans) x (sequence) WHERE x.sequence > p_after
              ORDER BY x.sequence LIMIT CASE WHEN p_first THEN 1 END) f;
        after := indexed;
    END IF;
    RETURN NEXT;
END $$;

CREATE FUNCTION fastbus_work.taken_keys(p_keys text[]) RETURNS TABLE(key text, sequence bigint, batch_id bigint)
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN QUERY
    SELECT k.key, k.sequence, k.batch_id FROM "fastbus_work".idempotency_key k
    WHERE k.key = ANY (p_keys) AND k.expires_at > clock_timestamp();
END $$;

CREATE FUNCTION fastbus_work.terms(p_pattern text) RETURNS SETOF text
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT s.place::text || '.' || s.segment
    FROM unnest(string_to_array(p_pattern COLLATE "C", '.')) WITH ORDINALITY AS s (segment, place)
    WHERE s.segment NOT IN ('*', '**')
    UNION ALL
    SELECT p_pattern WHERE NOT string_to_array(p_pattern COLLATE "C", '.') && ARRAY['*', '**']
$$;

CREATE FUNCTION fastbus_work."trim"(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint, OUT entries bigint, OUT bytes bigint, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    no_limit CONSTANT bigint := 9223372036854775807;
    stored "fastbus_work".retention;
BEGIN
    SELECT * INTO STRICT stored FROM "fastbus_work".retention;
    SELECT * INTO entries, bytes, more FROM "fastbus_work".trim_beyond(p_timeout_ms,
        "fastbus_work".age_sparing(
            CASE WHEN p_max_age_ms IS NOT NULL THEN nullif(greatest(p_max_age_ms, stored.max_age_ms), no_limit) END,
            (SELECT min(l.sequence) FROM "fastbus_work".listener l WHERE stored.keep_unhandled)),
        CASE WHEN p_max_bytes IS NOT NULL THEN greatest(p_max_bytes, stored.max_bytes) END,
        p_through);
END $$;

CREATE FUNCTION fastbus_work.trim_beyond(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint, OUT entries bigint, OUT bytes bigint, OUT more boolean) RETURNS record
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    max_batches CONSTANT integer := 10000;
    max_step_bytes CONSTANT integer := 32 * 1024 * 1024;
    old_floor "fastbus_work".floor;
    new_floor "fastbus_work".floor;
    head_total bigint;
    candidate record;
    batches integer := 0;
BEGIN
    PERFORM "fastbus_work".prepare_to_lock(p_timeout_ms);
    -- Instances take turns here.
    SELECT * INTO STRICT old_floor FROM "fastbus_work".floor FOR UPDATE;
    SELECT h.total_size INTO head_total FROM "fastbus_work".head h;
    new_floor := old_floor;
    more := false;
    FOR candidate IN
        SELECT b.last_sequence, b.id, b.created_at, b.size, b.total_size FROM "fastbus_work".batch b
        WHERE b.last_sequence > old_floor.sequence ORDER BY b.last_sequence LIMIT max_batches
    LOOP
        EXIT WHEN (candidate.created_at < now() - p_max_age_ms * interval '1 ms'
            OR head_total - (candidate.total_size - candidate.size) > p_max_bytes
            OR candidate.last_sequence <= p_through) IS NOT TRUE;
        new_floor := (true, candidate.last_sequence, candidate.id, candidate.created_at, candidate.total_size);
        batches := batches + 1;
        more := batches = max_batches OR new_floor.total_size - old_floor.total_size >= max_step_bytes;
        EXIT WHEN more;
    END LOOP;
    entries := new_floor.sequence - old_floor.sequence;
    bytes := new_floor.total_size - old_floor.total_size;
    IF entries = 0 THEN
        RETURN;
    END IF;

    -- The sort needs every removed row, so writers are locked only after the slow part, and a fence hardly waits.
    WITH removed AS (
        DELETE FROM "fastbus_work".batch b
        WHERE b.last_sequence > old_floor.sequence AND b.last_sequence <= new_floor.sequence
        RETURNING b.writer, b.first_ticket, b.last_ticket, b.first_sequence, b.id)
    INSERT INTO "fastbus_work".writer (id, first_ticket, last_ticket, first_sequence, batch_id)
    SELECT DISTINCT ON (r.writer) r.writer, r.first_ticket, r.last_ticket, r.first_sequence, r.id
    FROM removed r WHERE r.writer IS NOT NULL ORDER BY r.writer, r.last_ticket DESC
    ON CONFLICT (id) DO UPDATE
    SET first_ticket = excluded.first_ticket, last_ticket = excluded.last_ticket,
        first_sequence = excluded.first_sequence, batch_id = excluded.batch_id, touched_at = now();

    UPDATE "fastbus_work".floor
    SET sequence = new_floor.sequence, batch_id = new_floor.batch_id, created_at = new_floor.created_at,
        total_size = new_floor.total_size
    WHERE singleton;
END $$;

CREATE TABLE fastbus_log.bus (
    singleton boolean DEFAULT true NOT NULL,
    CONSTRAINT bus_singleton_check CHECK (singleton)
);

CREATE TABLE fastbus_log.fastbus_schema_history (
    installed_rank integer NOT NULL,
    version character varying(50),
    description character varying(200) NOT NULL,
    type character varying(20) NOT NULL,
    script character varying(1000) NOT NULL,
    checksum integer,
    installed_by character varying(100) NOT NULL,
    installed_on timestamp without time zone DEFAULT now() NOT NULL,
    execution_time integer NOT NULL,
    success boolean NOT NULL
);

CREATE TABLE fastbus_log.idempotency_key (
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE fastbus_log.identity (
    singleton boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    CONSTRAINT identity_singleton_check CHECK (singleton)
);

CREATE VIEW fastbus_log.message AS
 SELECT ((b.first_sequence + m.number) - 1) AS sequence,
    (whole.names[m.channel_index] COLLATE "default") AS channel,
    SUBSTRING(whole.body FROM (m.start + 1) FOR (m.stop - m.start)) AS payload,
    COALESCE(
        CASE
            WHEN (b.writer IS NULL) THEN ((m.headers)::jsonb - 'fastbus-origin'::text)
            ELSE (m.headers)::jsonb
        END, '{}'::jsonb) AS headers,
    b.created_at
   FROM ((fastbus_log.batch b
     CROSS JOIN LATERAL ( SELECT (b.body || '\x'::bytea) AS body,
            string_to_array(btrim(b.channels, '
'::text), '
'::text) AS names
         OFFSET 0) whole)
     CROSS JOIN LATERAL UNNEST(b.channel_indexes, (0 || b.ends[:(cardinality(b.ends) - 1)]), b.ends, b.headers) WITH ORDINALITY m(channel_index, start, stop, headers, number))
  WHERE ((b.notice IS NULL) AND (NOT starts_with(whole.names[m.channel_index], '.'::text)));

COMMENT ON VIEW fastbus_log.message IS 'One row per message that fastbus has stored and not yet trimmed.';

CREATE TABLE fastbus_log.refused_message (
    id bigint NOT NULL,
    channel text NOT NULL,
    payload bytea NOT NULL,
    headers text,
    reason text NOT NULL,
    refused_at timestamp with time zone DEFAULT now() NOT NULL
);

COMMENT ON TABLE fastbus_log.refused_message IS 'Committed broadcasts that a constraint or trigger kept out of the log. fastbus deletes them after 30 days.';

ALTER TABLE fastbus_log.refused_message ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME fastbus_log.refused_message_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE fastbus_log.retention (
    singleton boolean DEFAULT true NOT NULL,
    max_age_ms bigint,
    max_bytes bigint,
    keep_unhandled boolean,
    CONSTRAINT retention_max_age_ms_check CHECK ((max_age_ms > 0)),
    CONSTRAINT retention_max_bytes_check CHECK ((max_bytes > 0)),
    CONSTRAINT retention_singleton_check CHECK (singleton)
);

CREATE TABLE fastbus_log.span (
    last_sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    after bigint NOT NULL,
    keys integer[] NOT NULL
)
WITH (toast_tuple_target='128', vacuum_truncate='false', toast.vacuum_truncate='false');
ALTER TABLE ONLY fastbus_log.span ALTER COLUMN keys SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.span ALTER COLUMN keys SET STORAGE EXTERNAL;

CREATE TABLE fastbus_log.staged (
    id bigint NOT NULL,
    token bigint,
    staged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    channels text[] NOT NULL,
    ends integer[] NOT NULL,
    body bytea NOT NULL,
    headers text[],
    lifetimes bigint[],
    key text COLLATE pg_catalog."C",
    key_window_ms bigint
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', toast_tuple_target='8000', toast.vacuum_truncate='false');
ALTER TABLE ONLY fastbus_log.staged ALTER COLUMN body SET STORAGE EXTERNAL;

ALTER TABLE fastbus_log.staged ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME fastbus_log.staged_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE fastbus_log.staged_receipt (
    id bigint NOT NULL,
    token bigint NOT NULL,
    sequence bigint,
    batch_id bigint,
    duplicate boolean DEFAULT false NOT NULL,
    refusal text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');

CREATE TABLE fastbus_log.writer (
    id uuid NOT NULL,
    generation bigint DEFAULT 0 NOT NULL,
    permanent boolean DEFAULT false NOT NULL,
    touched_at timestamp with time zone DEFAULT now() NOT NULL,
    first_ticket bigint,
    last_ticket bigint,
    first_sequence bigint,
    batch_id bigint
);

CREATE TABLE fastbus_work.bus (
    singleton boolean DEFAULT true NOT NULL,
    CONSTRAINT bus_singleton_check CHECK (singleton)
);

CREATE TABLE fastbus_work.fastbus_schema_history (
    installed_rank integer NOT NULL,
    version character varying(50),
    description character varying(200) NOT NULL,
    type character varying(20) NOT NULL,
    script character varying(1000) NOT NULL,
    checksum integer,
    installed_by character varying(100) NOT NULL,
    installed_on timestamp without time zone DEFAULT now() NOT NULL,
    execution_time integer NOT NULL,
    success boolean NOT NULL
);

CREATE TABLE fastbus_work.idempotency_key (
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE TABLE fastbus_work.identity (
    singleton boolean DEFAULT true NOT NULL,
    id uuid DEFAULT gen_random_uuid() NOT NULL,
    CONSTRAINT identity_singleton_check CHECK (singleton)
);

CREATE VIEW fastbus_work.message AS
 SELECT ((b.first_sequence + m.number) - 1) AS sequence,
    (whole.names[m.channel_index] COLLATE "default") AS channel,
    SUBSTRING(whole.body FROM (m.start + 1) FOR (m.stop - m.start)) AS payload,
    COALESCE(
        CASE
            WHEN (b.writer IS NULL) THEN ((m.headers)::jsonb - 'fastbus-origin'::text)
            ELSE (m.headers)::jsonb
        END, '{}'::jsonb) AS headers,
    b.created_at
   FROM ((fastbus_work.batch b
     CROSS JOIN LATERAL ( SELECT (b.body || '\x'::bytea) AS body,
            string_to_array(btrim(b.channels, '
'::text), '
'::text) AS names
         OFFSET 0) whole)
     CROSS JOIN LATERAL UNNEST(b.channel_indexes, (0 || b.ends[:(cardinality(b.ends) - 1)]), b.ends, b.headers) WITH ORDINALITY m(channel_index, start, stop, headers, number))
  WHERE ((b.notice IS NULL) AND (NOT starts_with(whole.names[m.channel_index], '.'::text)));

COMMENT ON VIEW fastbus_work.message IS 'One row per message that fastbus has stored and not yet trimmed.';

CREATE TABLE fastbus_work.refused_message (
    id bigint NOT NULL,
    channel text NOT NULL,
    payload bytea NOT NULL,
    headers text,
    reason text NOT NULL,
    refused_at timestamp with time zone DEFAULT now() NOT NULL
);

COMMENT ON TABLE fastbus_work.refused_message IS 'Committed broadcasts that a constraint or trigger kept out of the log. fastbus deletes them after 30 days.';

ALTER TABLE fastbus_work.refused_message ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME fastbus_work.refused_message_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE fastbus_work.retention (
    singleton boolean DEFAULT true NOT NULL,
    max_age_ms bigint,
    max_bytes bigint,
    keep_unhandled boolean,
    CONSTRAINT retention_max_age_ms_check CHECK ((max_age_ms > 0)),
    CONSTRAINT retention_max_bytes_check CHECK ((max_bytes > 0)),
    CONSTRAINT retention_singleton_check CHECK (singleton)
);

CREATE TABLE fastbus_work.span (
    last_sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    after bigint NOT NULL,
    keys integer[] NOT NULL
)
WITH (toast_tuple_target='128', vacuum_truncate='false', toast.vacuum_truncate='false');
ALTER TABLE ONLY fastbus_work.span ALTER COLUMN keys SET STATISTICS 0;
ALTER TABLE ONLY fastbus_work.span ALTER COLUMN keys SET STORAGE EXTERNAL;

CREATE TABLE fastbus_work.staged (
    id bigint NOT NULL,
    token bigint,
    staged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    channels text[] NOT NULL,
    ends integer[] NOT NULL,
    body bytea NOT NULL,
    headers text[],
    lifetimes bigint[],
    key text COLLATE pg_catalog."C",
    key_window_ms bigint
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', toast_tuple_target='8000', toast.vacuum_truncate='false');
ALTER TABLE ONLY fastbus_work.staged ALTER COLUMN body SET STORAGE EXTERNAL;

ALTER TABLE fastbus_work.staged ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME fastbus_work.staged_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);

CREATE TABLE fastbus_work.staged_receipt (
    id bigint NOT NULL,
    token bigint NOT NULL,
    sequence bigint,
    batch_id bigint,
    duplicate boolean DEFAULT false NOT NULL,
    refusal text,
    created_at timestamp with time zone DEFAULT now() NOT NULL
)
WITH (vacuum_truncate='false', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000');

CREATE TABLE fastbus_work.writer (
    id uuid NOT NULL,
    generation bigint DEFAULT 0 NOT NULL,
    permanent boolean DEFAULT false NOT NULL,
    touched_at timestamp with time zone DEFAULT now() NOT NULL,
    first_ticket bigint,
    last_ticket bigint,
    first_sequence bigint,
    batch_id bigint
);

INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (5, 3, 1407245902423079125, '2026-12-31 14:46:41.541341+00', 353, 547, 1, 3, '00000000-0000-0000-0000-000000000002', '
orders.placed
заказы.новые
orders.expired
', '{1,2,3}', '{6,11,11}', '\x706c6163656400ff0a275c', '{NULL,"{\"clé\":\"値 \\\"''\\\\\"}",NULL}', '{NULL,3153599999996,-3}', NULL);
INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (6, 6, 8069764067587906652, '2026-12-31 14:46:41.543562+00', 166, 713, 4, 4, '00000000-0000-0000-0000-000000000002', '
', '{}', '{}', '\x', NULL, NULL, 'stock');
INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (7, 7, 5995309149830092176, '2026-12-31 14:46:41.544067+00', 191, 904, 5, 5, '00000000-0000-0000-0000-000000000002', '
orders.shipped
', '{1}', '{7}', '\x73686970706564', NULL, NULL, NULL);

INSERT INTO fastbus_log.bus (singleton) VALUES (true);

INSERT INTO fastbus_log.durable_lease (name, token, expires_at, failure, partitions, declared, paused) VALUES ('billing', NULL, '-infinity', NULL, 1, 1, false);

INSERT INTO fastbus_log.durable_listener (name, pattern, token, sequence, batch_id) VALUES ('billing', 'orders.*', 'a1f1c27c-477e-4afd-a5b5-432e1c2fd523', 3, 1407245902423079125);

INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (1, '1', 'log', 'SQL', 'V1__log.sql', 1048907478, 'postgres', '2026-12-31 14:46:40.044949', 51, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (2, '2', 'durable listeners', 'SQL', 'V2__durable_listeners.sql', 2024913408, 'postgres', '2026-12-31 14:46:40.044949', 17, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (3, '3', 'staging', 'SQL', 'V3__staging.sql', -1097793185, 'postgres', '2026-12-31 14:46:40.044949', 24, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (4, '4', 'latest messages', 'SQL', 'V4__latest_messages.sql', 1176570586, 'postgres', '2026-12-31 14:46:40.044949', 4, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (5, '4.2', 'sizes and clock', 'SQL', 'V4.2__sizes_and_clock.sql', -655450487, 'postgres', '2026-12-31 14:46:40.044949', 24, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (6, '4.3', 'identity', 'SQL', 'V4.3__identity.sql', -159759697, 'postgres', '2026-12-31 14:46:40.044949', 10, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (7, '4.5', 'encodings and grants', 'SQL', 'V4.5__encodings_and_grants.sql', 1066603704, 'postgres', '2026-12-31 14:46:40.044949', 13, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (8, '4.6', 'stored retention', 'SQL', 'V4.6__stored_retention.sql', -2110085189, 'postgres', '2026-12-31 14:46:40.044949', 16, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (9, '4.7', 'partitions and dead letters', 'SQL', 'V4.7__partitions_and_dead_letters.sql', -1784569132, 'postgres', '2026-12-31 14:46:40.044949', 112, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (10, '4.8', 'origins and internal messages', 'SQL', 'V4.8__origins_and_internal_messages.sql', 50154634, 'postgres', '2026-12-31 14:46:40.044949', 12, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (11, '4.9', 'members', 'SQL', 'V4.9__members.sql', 1709785558, 'postgres', '2026-12-31 14:46:40.044949', 14, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (12, '4.10', 'channel index', 'SQL', 'V4.10__channel_index.sql', -995973193, 'postgres', '2026-12-31 14:46:40.044949', 34, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (13, '4.11', 'old snapshots', 'SQL', 'V4.11__old_snapshots.sql', 1875240906, 'postgres', '2026-12-31 14:46:40.044949', 31, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (14, '4.20', 'plain appends', 'SQL', 'V4.20__plain_appends.sql', 612210099, 'postgres', '2026-12-31 14:46:40.044949', 10, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (15, '4.21', 'compressed bodies', 'SQL', 'V4.21__compressed_bodies.sql', 1191162290, 'postgres', '2026-12-31 14:46:40.044949', 2, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (16, '4.22', 'reading the head', 'SQL', 'V4.22__reading_the_head.sql', 792288957, 'postgres', '2026-12-31 14:46:40.044949', 9, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (17, '4.23', 'listener reads', 'SQL', 'V4.23__listener_reads.sql', -1110031275, 'postgres', '2026-12-31 14:46:40.044949', 10, true);

INSERT INTO fastbus_log.floor (singleton, sequence, batch_id, created_at, total_size) VALUES (true, 2, 6982734023459738511, '2026-12-31 14:46:41.501974+00', 194);

INSERT INTO fastbus_log.idempotency_key (key, sequence, batch_id, expires_at) VALUES ('order-17', 3, 1407245902423079125, '2126-12-07 14:46:41.541701+00');

INSERT INTO fastbus_log.identity (singleton, id) VALUES (true, 'cb61aa37-0edc-4256-92ce-f69221fae512');

INSERT INTO fastbus_log.retention (singleton, max_age_ms, max_bytes, keep_unhandled) VALUES (true, NULL, NULL, NULL);

INSERT INTO fastbus_log.staged (id, token, staged_at, channels, ends, body, headers, lifetimes, key, key_window_ms) OVERRIDING SYSTEM VALUE VALUES (1, NULL, '2026-12-31 14:46:41.567069+00', '{orders.staged}', '{6}', '\x737461676564', NULL, NULL, NULL, NULL);

INSERT INTO fastbus_log.writer (id, generation, permanent, touched_at, first_ticket, last_ticket, first_sequence, batch_id) VALUES ('00000000-0000-0000-0000-000000000001', 1, true, '2026-12-31 14:46:41.52771+00', 1, 2, 1, 6982734023459738511);
INSERT INTO fastbus_log.writer (id, generation, permanent, touched_at, first_ticket, last_ticket, first_sequence, batch_id) VALUES ('00000000-0000-0000-0000-000000000003', 1, true, '2026-12-31 14:46:41.544924+00', NULL, NULL, NULL, NULL);

INSERT INTO fastbus_work.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (1, 1, 3393836825771458059, '2026-12-31 14:46:43.420543+00', 233, 233, 1, 1, '2d4fa5d7-e409-96cc-b02a-d6735f19aec6', '
mail
', '{1}', '{7}', '\x68616e646c6564', '{"{\"fastbus-key\":\"ada\"}"}', NULL, NULL);
INSERT INTO fastbus_work.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (2, 2, 2800180440349360737, '2026-12-31 14:46:43.42579+00', 232, 465, 2, 2, '2d4fa5d7-e409-96cc-b02a-d6735f19aec6', '
mail
', '{1}', '{6}', '\x706f69736f6e', '{"{\"fastbus-key\":\"bob\"}"}', NULL, NULL);
INSERT INTO fastbus_work.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (3, 3, -4106236823069889863, '2026-12-31 14:46:43.772983+00', 228, 693, 1, 1, '2d4fa5d7-e409-96cc-9298-ad4d3ea285ff', '
.fixture.3676d55f84493cbe
', '{1}', '{1}', '\x01', NULL, '{-1152921504606846977}', NULL);
INSERT INTO fastbus_work.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (4, 4, 675670741500503789, '2026-12-31 14:46:43.783633+00', 233, 926, 3, 3, '2d4fa5d7-e409-96cc-b02a-d6735f19aec6', '
mail
', '{1}', '{7}', '\x77616974696e67', '{"{\"fastbus-key\":\"cleo\"}"}', NULL, NULL);

INSERT INTO fastbus_work.bus (singleton) VALUES (true);

INSERT INTO fastbus_work.dead_letter (name, sequence, batch_id, channel, payload, headers, key_hash, created_at, attempts, error_type, error, failed_at, retrying, retry_calls) VALUES ('mailer', 2, 2800180440349360737, 'mail', '\x706f69736f6e', '{"fastbus-key":"bob","fastbus-origin":"2d4fa5d7e40996cc"}', 3996272340, '2026-12-31 14:46:43.42579+00', 1, 'java.lang.IllegalStateException', '\x6a6176612e6c616e672e496c6c6567616c5374617465457863657074696f6e3a20556e64656c6976657261626c65', '2026-12-31 14:46:43.614214+00', false, 0);

INSERT INTO fastbus_work.durable_lease (name, token, expires_at, failure, partitions, declared, paused) VALUES ('mailer', NULL, '-infinity', NULL, 4, 4, false);

INSERT INTO fastbus_work.durable_listener (name, pattern, token, sequence, batch_id) VALUES ('mailer', 'mail', '6739fcdb-7e6f-428f-9d57-8da91d9464da', 0, -8846305512875329677);

INSERT INTO fastbus_work.durable_partition (name, number, token, sequence, batch_id, owner, marked_sequence, marked_batch_id, crashes, failure, gap_reason, gap_missed, obstacle_sequence, obstacle_batch_id) VALUES ('mailer', 0, 'ec80e028-30c1-1167-16f3-96fafca64e4f', 2, 2800180440349360737, NULL, 2, 2800180440349360737, 0, NULL, NULL, NULL, NULL, NULL);
INSERT INTO fastbus_work.durable_partition (name, number, token, sequence, batch_id, owner, marked_sequence, marked_batch_id, crashes, failure, gap_reason, gap_missed, obstacle_sequence, obstacle_batch_id) VALUES ('mailer', 1, 'ec80e028-30c1-1167-16f3-96fafca64e4f', 2, 2800180440349360737, NULL, 2, 2800180440349360737, 0, NULL, NULL, NULL, NULL, NULL);
INSERT INTO fastbus_work.durable_partition (name, number, token, sequence, batch_id, owner, marked_sequence, marked_batch_id, crashes, failure, gap_reason, gap_missed, obstacle_sequence, obstacle_batch_id) VALUES ('mailer', 2, 'ec80e028-30c1-1167-16f3-96fafca64e4f', 2, 2800180440349360737, NULL, 2, 2800180440349360737, 0, NULL, NULL, NULL, NULL, NULL);
INSERT INTO fastbus_work.durable_partition (name, number, token, sequence, batch_id, owner, marked_sequence, marked_batch_id, crashes, failure, gap_reason, gap_missed, obstacle_sequence, obstacle_batch_id) VALUES ('mailer', 3, 'ec80e028-30c1-1167-16f3-96fafca64e4f', 2, 2800180440349360737, NULL, 2, 2800180440349360737, 0, NULL, NULL, NULL, NULL, NULL);

INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (1, '1', 'log', 'SQL', 'V1__log.sql', 1048907478, 'postgres', '2026-12-31 14:46:42.642653', 27, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (2, '2', 'durable listeners', 'SQL', 'V2__durable_listeners.sql', 2024913408, 'postgres', '2026-12-31 14:46:42.642653', 13, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (3, '3', 'staging', 'SQL', 'V3__staging.sql', -1097793185, 'postgres', '2026-12-31 14:46:42.642653', 16, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (4, '4', 'latest messages', 'SQL', 'V4__latest_messages.sql', 1176570586, 'postgres', '2026-12-31 14:46:42.642653', 3, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (5, '4.2', 'sizes and clock', 'SQL', 'V4.2__sizes_and_clock.sql', -655450487, 'postgres', '2026-12-31 14:46:42.642653', 15, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (6, '4.3', 'identity', 'SQL', 'V4.3__identity.sql', -159759697, 'postgres', '2026-12-31 14:46:42.642653', 6, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (7, '4.5', 'encodings and grants', 'SQL', 'V4.5__encodings_and_grants.sql', 1066603704, 'postgres', '2026-12-31 14:46:42.642653', 10, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (8, '4.6', 'stored retention', 'SQL', 'V4.6__stored_retention.sql', -2110085189, 'postgres', '2026-12-31 14:46:42.642653', 6, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (9, '4.7', 'partitions and dead letters', 'SQL', 'V4.7__partitions_and_dead_letters.sql', -1784569132, 'postgres', '2026-12-31 14:46:42.642653', 66, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (10, '4.8', 'origins and internal messages', 'SQL', 'V4.8__origins_and_internal_messages.sql', 50154634, 'postgres', '2026-12-31 14:46:42.642653', 11, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (11, '4.9', 'members', 'SQL', 'V4.9__members.sql', 1709785558, 'postgres', '2026-12-31 14:46:42.642653', 15, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (12, '4.10', 'channel index', 'SQL', 'V4.10__channel_index.sql', -995973193, 'postgres', '2026-12-31 14:46:42.642653', 28, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (13, '4.11', 'old snapshots', 'SQL', 'V4.11__old_snapshots.sql', 1875240906, 'postgres', '2026-12-31 14:46:42.642653', 23, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (14, '4.20', 'plain appends', 'SQL', 'V4.20__plain_appends.sql', 612210099, 'postgres', '2026-12-31 14:46:42.642653', 16, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (15, '4.21', 'compressed bodies', 'SQL', 'V4.21__compressed_bodies.sql', 1191162290, 'postgres', '2026-12-31 14:46:42.642653', 4, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (16, '4.22', 'reading the head', 'SQL', 'V4.22__reading_the_head.sql', 792288957, 'postgres', '2026-12-31 14:46:42.642653', 21, true);
INSERT INTO fastbus_work.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (17, '4.23', 'listener reads', 'SQL', 'V4.23__listener_reads.sql', -1110031275, 'postgres', '2026-12-31 14:46:42.642653', 21, true);

INSERT INTO fastbus_work.floor (singleton, sequence, batch_id, created_at, total_size) VALUES (true, 0, -8846305512875329677, '2026-12-31 14:46:42.642653+00', 0);

INSERT INTO fastbus_work.identity (singleton, id) VALUES (true, '23a3796f-9e86-49f3-bbe5-2011c88ce1ad');

INSERT INTO fastbus_work.member (id, application, version, host, started_at, renewed_at, expires_at, sequence, batch_id, lag, will, due_at) VALUES ('f96d8c0d-67cd-3dbc-aff9-6f8c676c05ae', '\x6170706c69636174696f6e', '\x756e6b6e6f776e', '\x766d', '2026-12-31 14:46:43.34+00', '2026-12-31 14:46:43.346637+00', '2026-12-31 14:46:53.346637+00', 0, -8846305512875329677, 0, NULL, '2026-12-31 14:46:53.346637+00');

INSERT INTO fastbus_work.retention (singleton, max_age_ms, max_bytes, keep_unhandled) VALUES (true, NULL, 1073741824, NULL);

SELECT pg_catalog.setval('fastbus_log.refused_message_id_seq', 1, false);

SELECT pg_catalog.setval('fastbus_log.staged_id_seq', 1, true);

SELECT pg_catalog.setval('fastbus_work.refused_message_id_seq', 1, false);

SELECT pg_catalog.setval('fastbus_work.staged_id_seq', 1, false);

ALTER TABLE ONLY fastbus_log.batch
    ADD CONSTRAINT batch_pkey PRIMARY KEY (last_sequence);

ALTER TABLE ONLY fastbus_log.bus
    ADD CONSTRAINT bus_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_log.dead_letter
    ADD CONSTRAINT dead_letter_pkey PRIMARY KEY (name, sequence, batch_id);

ALTER TABLE ONLY fastbus_log.durable_lease
    ADD CONSTRAINT durable_lease_pkey PRIMARY KEY (name);

ALTER TABLE ONLY fastbus_log.durable_listener
    ADD CONSTRAINT durable_listener_pkey PRIMARY KEY (name);

ALTER TABLE ONLY fastbus_log.durable_member
    ADD CONSTRAINT durable_member_pkey PRIMARY KEY (name, id);

ALTER TABLE ONLY fastbus_log.durable_partition
    ADD CONSTRAINT durable_partition_pkey PRIMARY KEY (name, number);

ALTER TABLE ONLY fastbus_log.fastbus_schema_history
    ADD CONSTRAINT fastbus_schema_history_pk PRIMARY KEY (installed_rank);

ALTER TABLE ONLY fastbus_log.floor
    ADD CONSTRAINT floor_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_log.idempotency_key
    ADD CONSTRAINT idempotency_key_pkey PRIMARY KEY (key);

ALTER TABLE ONLY fastbus_log.identity
    ADD CONSTRAINT identity_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_log.member
    ADD CONSTRAINT member_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.refused_message
    ADD CONSTRAINT refused_message_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.retention
    ADD CONSTRAINT retention_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_log.span
    ADD CONSTRAINT span_pkey PRIMARY KEY (last_sequence);

ALTER TABLE ONLY fastbus_log.staged_mark
    ADD CONSTRAINT staged_mark_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.staged_receipt
    ADD CONSTRAINT staged_receipt_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.writer
    ADD CONSTRAINT writer_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_work.batch
    ADD CONSTRAINT batch_pkey PRIMARY KEY (last_sequence);

ALTER TABLE ONLY fastbus_work.bus
    ADD CONSTRAINT bus_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_work.dead_letter
    ADD CONSTRAINT dead_letter_pkey PRIMARY KEY (name, sequence, batch_id);

ALTER TABLE ONLY fastbus_work.durable_lease
    ADD CONSTRAINT durable_lease_pkey PRIMARY KEY (name);

ALTER TABLE ONLY fastbus_work.durable_listener
    ADD CONSTRAINT durable_listener_pkey PRIMARY KEY (name);

ALTER TABLE ONLY fastbus_work.durable_member
    ADD CONSTRAINT durable_member_pkey PRIMARY KEY (name, id);

ALTER TABLE ONLY fastbus_work.durable_partition
    ADD CONSTRAINT durable_partition_pkey PRIMARY KEY (name, number);

ALTER TABLE ONLY fastbus_work.fastbus_schema_history
    ADD CONSTRAINT fastbus_schema_history_pk PRIMARY KEY (installed_rank);

ALTER TABLE ONLY fastbus_work.floor
    ADD CONSTRAINT floor_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_work.idempotency_key
    ADD CONSTRAINT idempotency_key_pkey PRIMARY KEY (key);

ALTER TABLE ONLY fastbus_work.identity
    ADD CONSTRAINT identity_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_work.member
    ADD CONSTRAINT member_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_work.refused_message
    ADD CONSTRAINT refused_message_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_work.retention
    ADD CONSTRAINT retention_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_work.span
    ADD CONSTRAINT span_pkey PRIMARY KEY (last_sequence);

ALTER TABLE ONLY fastbus_work.staged_mark
    ADD CONSTRAINT staged_mark_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_work.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_work.staged_receipt
    ADD CONSTRAINT staged_receipt_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_work.writer
    ADD CONSTRAINT writer_pkey PRIMARY KEY (id);

CREATE INDEX batch_tickets ON fastbus_log.batch USING btree (writer, last_ticket);

CREATE INDEX dead_letter_retries ON fastbus_log.dead_letter USING btree (name) WHERE retrying;

CREATE INDEX fastbus_schema_history_s_idx ON fastbus_log.fastbus_schema_history USING btree (success);

CREATE INDEX idempotency_key_expiry ON fastbus_log.idempotency_key USING btree (expires_at);

CREATE INDEX span_keys ON fastbus_log.span USING gin (keys) WITH (fastupdate=off);

CREATE INDEX batch_tickets ON fastbus_work.batch USING btree (writer, last_ticket);

CREATE INDEX dead_letter_retries ON fastbus_work.dead_letter USING btree (name) WHERE retrying;

CREATE INDEX fastbus_schema_history_s_idx ON fastbus_work.fastbus_schema_history USING btree (success);

CREATE INDEX idempotency_key_expiry ON fastbus_work.idempotency_key USING btree (expires_at);

CREATE INDEX span_keys ON fastbus_work.span USING gin (keys) WITH (fastupdate=off);

ALTER TABLE ONLY fastbus_log.dead_letter
    ADD CONSTRAINT dead_letter_name_fkey FOREIGN KEY (name) REFERENCES fastbus_log.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_log.durable_lease
    ADD CONSTRAINT durable_lease_name_fkey FOREIGN KEY (name) REFERENCES fastbus_log.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_log.durable_member
    ADD CONSTRAINT durable_member_name_fkey FOREIGN KEY (name) REFERENCES fastbus_log.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_log.durable_partition
    ADD CONSTRAINT durable_partition_name_fkey FOREIGN KEY (name) REFERENCES fastbus_log.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_work.dead_letter
    ADD CONSTRAINT dead_letter_name_fkey FOREIGN KEY (name) REFERENCES fastbus_work.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_work.durable_lease
    ADD CONSTRAINT durable_lease_name_fkey FOREIGN KEY (name) REFERENCES fastbus_work.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_work.durable_member
    ADD CONSTRAINT durable_member_name_fkey FOREIGN KEY (name) REFERENCES fastbus_work.durable_listener(name) ON DELETE CASCADE;

ALTER TABLE ONLY fastbus_work.durable_partition
    ADD CONSTRAINT durable_partition_name_fkey FOREIGN KEY (name) REFERENCES fastbus_work.durable_listener(name) ON DELETE CASCADE;

REVOKE ALL ON FUNCTION fastbus_log.broadcast(channel text, payload bytea) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_log.broadcast(channel text, payload text) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_log.broadcast(channel text, payload bytea, key text) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_log.broadcast(channel text, payload text, key text) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_work.broadcast(channel text, payload bytea) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_work.broadcast(channel text, payload text) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_work.broadcast(channel text, payload bytea, key text) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_work.broadcast(channel text, payload text, key text) FROM PUBLIC;
