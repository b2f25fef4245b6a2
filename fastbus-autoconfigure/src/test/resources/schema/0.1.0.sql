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

SET default_tablespace = '';

SET default_table_access_method = heap;

CREATE TABLE fastbus_log.durable_lease (
    name text NOT NULL COLLATE pg_catalog."C",
    token uuid,
    expires_at timestamp with time zone DEFAULT '-infinity'::timestamp with time zone NOT NULL,
    failure text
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

CREATE VIEW fastbus_log.listener AS
 SELECT d.name,
    d.pattern,
    d.sequence,
    d.batch_id,
    d.token,
    (l.expires_at > clock_timestamp()) AS owned,
    l.failure
   FROM (fastbus_log.durable_listener d
     JOIN fastbus_log.durable_lease l USING (name));

CREATE FUNCTION fastbus_log.acquire_listener(p_name text, p_token uuid, p_lease_ms bigint, p_pattern text) RETURNS SETOF fastbus_log.listener
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM FROM "fastbus_log".durable_listener d JOIN "fastbus_log".durable_lease l USING (name)
    WHERE name = p_name AND l.expires_at <= clock_timestamp() FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        UPDATE "fastbus_log".durable_listener SET token = p_token, pattern = p_pattern WHERE name = p_name;
        UPDATE "fastbus_log".durable_lease
        SET token = p_token, expires_at = clock_timestamp() + p_lease_ms * interval '1 ms', failure = NULL
        WHERE name = p_name;
    END IF;
    RETURN QUERY SELECT * FROM "fastbus_log".listener WHERE name = p_name;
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

CREATE FUNCTION fastbus_log.broadcast(channel text, payload bytea) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
    max_bytes CONSTANT integer := 4 * 1024 * 1024;
    problem text := CASE
        WHEN length(channel) NOT BETWEEN 1 AND 255
            THEN format('The channel must have 1 to 255 characters, not %s', length(channel))
        WHEN channel COLLATE "C" ~ E'[\\x01-\\x1f\\x7f-\\x9f]'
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

CREATE FUNCTION fastbus_log.last_on_channel(p_channel text, p_after bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
BEGIN
    RETURN (
        SELECT b.first_sequence - 1 + (
            SELECT max(place) FROM unnest(array_positions(b.channel_indexes,
                array_position(string_to_array(btrim(b.channels, E'\n'), E'\n'), p_channel COLLATE "C"))) place)
        FROM "fastbus_log".batch b
        WHERE b.last_sequence > p_after AND strpos(b.channels, E'\n' || p_channel || E'\n' COLLATE "C") > 0
        ORDER BY b.last_sequence DESC LIMIT 1);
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
    LANGUAGE plpgsql STABLE
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    SET plan_cache_mode TO 'force_generic_plan'
    AS $$
DECLARE
    batches_end bigint;
    max_batches integer;
    slot bigint;
    channel_count integer := 0;
    bytes bigint := 0;
    places integer[];
    place integer;
    payload_start integer;
    -- The batch in hand. Its arrays are fetched once, however many channels end in it.
    b_first bigint;
    b_last bigint := 0;
    b_indexes integer[];
    b_ends integer[];
    b_headers text[];
    b_lifetimes bigint[];
BEGIN
    IF p_sequence IS NULL THEN
        SELECT h.sequence, h.batch_id INTO STRICT p_sequence, p_batch_id FROM "fastbus_log".head h;
    END IF;
    SELECT r.continuity, false, p_sequence, p_batch_id INTO STRICT continuity, too_large, sequence, batch_id
    FROM "fastbus_log".read(p_sequence, p_batch_id, 0, NULL, NULL, 1) r;
    RETURN NEXT;
    IF continuity <> 'INTACT' THEN
        RETURN;
    END IF;

    SELECT b.last_sequence INTO batches_end FROM "fastbus_log".batch b
    WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    IF p_needle IS NOT NULL AND p_regex IS NULL THEN
        -- A batch that the position divides may have the channel only in its later part.
        max_batches := CASE WHEN batches_end > p_sequence THEN 2 ELSE 1 END;
    END IF;

    -- A batch has no more channels than sequences, so one number, the slot, names a batch and a channel's index in it.
    FOR channel, slot IN
        SELECT c.name, c.slot FROM (
            SELECT n.name, max(b.first_sequence + n.index - 1) AS slot
            FROM (SELECT b.first_sequence, b.last_sequence, b.channels, b.channel_indexes FROM "fastbus_log".batch b
                  WHERE b.last_sequence <= batches_end AND b.first_sequence <= p_sequence AND b.notice IS NULL
                    AND (p_needle IS NULL OR strpos(b.channels, p_needle COLLATE "C") > 0)
                    AND (p_regex IS NULL OR b.channels ~ p_regex COLLATE "C")
                  ORDER BY b.last_sequence DESC LIMIT max_batches) b,
                 unnest(string_to_array(btrim(b.channels, E'\n'), E'\n')) WITH ORDINALITY AS n (name, index)
            WHERE (p_needle IS NULL OR starts_with(E'\n' || n.name || E'\n', p_needle COLLATE "C"))
              AND (b.last_sequence <= p_sequence
                   OR n.index = ANY (b.channel_indexes[:least(p_sequence, b.last_sequence) - b.first_sequence + 1]))
            -- OFFSET 0 has the expression below matched once a channel instead of once a batch and channel.
            GROUP BY n.name OFFSET 0) c
        WHERE p_regex IS NULL OR (E'\n' || c.name || E'\n') ~ p_regex COLLATE "C"
        ORDER BY c.slot
    LOOP
        IF slot > b_last THEN
            SELECT b.first_sequence, b.last_sequence, b.id, b.created_at,
                   b.channel_indexes[:least(p_sequence, b.last_sequence) - b.first_sequence + 1],
                   b.ends, b.headers, b.lifetimes
            INTO STRICT b_first, b_last, batch_id, created_at, b_indexes, b_ends, b_headers, b_lifetimes
            FROM "fastbus_log".batch b WHERE b.last_sequence >= slot ORDER BY b.last_sequence LIMIT 1;
        END IF;
        places := array_positions(b_indexes, (slot - b_first + 1)::integer);
        place := places[cardinality(places)];
        remaining_ms := b_lifetimes[place]
            - greatest(0, (extract(epoch FROM statement_timestamp() - created_at) * 1000)::bigint);
        CONTINUE WHEN remaining_ms <= 0;

        sequence := b_first + place - 1;
        headers := b_headers[place];
        payload_start := coalesce(b_ends[place - 1], 0);
        channel_count := channel_count + 1;
        bytes := bytes + b_ends[place] - payload_start + coalesce(octet_length(headers), 0);
        too_large := channel_count > p_max_channels OR bytes > p_max_bytes;
        IF too_large THEN
            payload := NULL;
            RETURN NEXT;
            RETURN;
        END IF;
        SELECT substring(b.body FROM payload_start + 1 FOR b_ends[place] - payload_start) INTO STRICT payload
        FROM "fastbus_log".batch b WHERE b.last_sequence = b_last;
        RETURN NEXT;
    END LOOP;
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

CREATE FUNCTION fastbus_log.move_listener(p_timeout_ms integer, p_name text, p_sequence bigint, p_batch_id bigint) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
BEGIN
    PERFORM "fastbus_log".prepare_to_lock(p_timeout_ms);
    UPDATE "fastbus_log".durable_listener SET token = DEFAULT, sequence = p_sequence, batch_id = p_batch_id
    WHERE name = p_name;
    UPDATE "fastbus_log".durable_lease SET token = NULL, expires_at = DEFAULT, failure = NULL WHERE name = p_name;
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
    PERFORM FROM "fastbus_log".staged s ORDER BY s.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM "fastbus_log".lock_log(p_timeout_ms);
    SET CONSTRAINTS ALL IMMEDIATE;
    FOR candidate IN
        SELECT s.id, cardinality(s.ends) AS messages,
               octet_length(s.body) + coalesce(pg_column_size(s.headers), 0) AS bytes
        FROM "fastbus_log".staged s ORDER BY s.id
    LOOP
        more := messages > 0 AND (messages + candidate.messages > p_max_messages OR bytes + candidate.bytes > p_max_bytes);
        EXIT WHEN more;
        ids := ids || candidate.id;
        messages := messages + candidate.messages;
        bytes := bytes + candidate.bytes;
    END LOOP;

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

CREATE FUNCTION fastbus_log.store_batch(p_writer uuid, p_first_ticket bigint, p_last_ticket bigint, p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea, p_headers text[], p_lifetimes bigint[], p_notice text, OUT sequence bigint, OUT batch_id bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    -- 160 is about what the row's fixed part and its index entries take.
    bytes bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends)
        + coalesce(pg_column_size(p_headers), 0) + coalesce(pg_column_size(p_lifetimes), 0)
        + coalesce(octet_length(p_notice), 0);
BEGIN
    INSERT INTO "fastbus_log".batch AS b (last_sequence, first_sequence, id, created_at, size, total_size,
        first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice)
    SELECT h.sequence + greatest(cardinality(p_ends), 1), h.sequence + 1, uuid_hash_extended(gen_random_uuid(), 0),
        greatest(clock_timestamp(), h.created_at), bytes, h.total_size + bytes,
        p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends, p_body,
        p_headers, p_lifetimes, p_notice
    FROM "fastbus_log".head h
    RETURNING b.first_sequence, b.id INTO STRICT sequence, batch_id;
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
                   e.lifetime - (extract(epoch FROM moment - u.staged_at) * 1000)::bigint AS lifetime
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

CREATE FUNCTION fastbus_log."trim"(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint, OUT entries bigint, OUT bytes bigint, OUT more boolean) RETURNS record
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
WITH (toast_tuple_target='8160', vacuum_truncate='false', autovacuum_vacuum_scale_factor='0.02', autovacuum_vacuum_cost_delay='0', toast.vacuum_truncate='false', toast.autovacuum_vacuum_scale_factor='0.02', toast.autovacuum_vacuum_cost_delay='0');
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN channels SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN channel_indexes SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN channel_indexes SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN ends SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN ends SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN body SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN body SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN headers SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN headers SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN lifetimes SET STATISTICS 0;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN lifetimes SET STORAGE EXTERNAL;
ALTER TABLE ONLY fastbus_log.batch ALTER COLUMN notice SET STORAGE EXTERNAL;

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

CREATE TABLE fastbus_log.idempotency_key (
    key text NOT NULL COLLATE pg_catalog."C",
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL,
    expires_at timestamp with time zone NOT NULL
);

CREATE VIEW fastbus_log.message AS
 SELECT ((b.first_sequence + m.number) - 1) AS sequence,
    (whole.names[m.channel_index] COLLATE "default") AS channel,
    SUBSTRING(whole.body FROM (m.start + 1) FOR (m.stop - m.start)) AS payload,
    COALESCE((m.headers)::jsonb, '{}'::jsonb) AS headers,
    b.created_at
   FROM ((fastbus_log.batch b
     CROSS JOIN LATERAL ( SELECT (b.body || '\x'::bytea) AS body,
            string_to_array(btrim(b.channels, '
'::text), '
'::text) AS names
         OFFSET 0) whole)
     CROSS JOIN LATERAL UNNEST(b.channel_indexes, (0 || b.ends[:(cardinality(b.ends) - 1)]), b.ends, b.headers) WITH ORDINALITY m(channel_index, start, stop, headers, number))
  WHERE (b.notice IS NULL);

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
WITH (toast_tuple_target='8160', vacuum_truncate='false', autovacuum_vacuum_scale_factor='0', autovacuum_vacuum_threshold='1000', autovacuum_vacuum_cost_delay='0', toast.vacuum_truncate='false');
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

INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (5, 3, -7639144230756158759, '2026-12-25 11:16:36.566845+00', 353, 547, 1, 3, '00000000-0000-0000-0000-000000000002', '
orders.placed
заказы.новые
orders.expired
', '{1,2,3}', '{6,11,11}', '\x706c6163656400ff0a275c', '{NULL,"{\"clé\":\"値 \\\"''\\\\\"}",NULL}', '{NULL,3153599999984,-15}', NULL);
INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (6, 6, -4890193450522852797, '2026-12-25 11:16:36.581596+00', 166, 713, 4, 4, '00000000-0000-0000-0000-000000000002', '
', '{}', '{}', '\x', NULL, NULL, 'stock');
INSERT INTO fastbus_log.batch (last_sequence, first_sequence, id, created_at, size, total_size, first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice) VALUES (7, 7, -6110477685049958160, '2026-12-25 11:16:36.584141+00', 191, 904, 5, 5, '00000000-0000-0000-0000-000000000002', '
orders.shipped
', '{1}', '{7}', '\x73686970706564', NULL, NULL, NULL);

INSERT INTO fastbus_log.bus (singleton) VALUES (true);

INSERT INTO fastbus_log.durable_lease (name, token, expires_at, failure) VALUES ('billing', NULL, '-infinity', NULL);

INSERT INTO fastbus_log.durable_listener (name, pattern, token, sequence, batch_id) VALUES ('billing', 'orders.*', '0b372913-5a82-4b64-be02-f25266d82928', 3, -7639144230756158759);

INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (1, '1', 'log', 'SQL', 'V1__log.sql', 1048907478, 'postgres', '2026-12-25 11:16:34.531877', 57, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (2, '2', 'durable listeners', 'SQL', 'V2__durable_listeners.sql', 2024913408, 'postgres', '2026-12-25 11:16:34.531877', 33, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (3, '3', 'staging', 'SQL', 'V3__staging.sql', -1097793185, 'postgres', '2026-12-25 11:16:34.531877', 48, true);
INSERT INTO fastbus_log.fastbus_schema_history (installed_rank, version, description, type, script, checksum, installed_by, installed_on, execution_time, success) VALUES (4, '4', 'latest messages', 'SQL', 'V4__latest_messages.sql', 1176570586, 'postgres', '2026-12-25 11:16:34.531877', 13, true);

INSERT INTO fastbus_log.floor (singleton, sequence, batch_id, created_at, total_size) VALUES (true, 2, 6728147224650087986, '2026-12-25 11:16:36.467074+00', 194);

INSERT INTO fastbus_log.idempotency_key (key, sequence, batch_id, expires_at) VALUES ('order-17', 3, -7639144230756158759, '2126-12-01 11:16:36.57154+00');

INSERT INTO fastbus_log.staged (id, token, staged_at, channels, ends, body, headers, lifetimes, key, key_window_ms) OVERRIDING SYSTEM VALUE VALUES (1, NULL, '2026-12-25 11:16:36.645621+00', '{orders.staged}', '{6}', '\x737461676564', NULL, NULL, NULL, NULL);

INSERT INTO fastbus_log.writer (id, generation, permanent, touched_at, first_ticket, last_ticket, first_sequence, batch_id) VALUES ('00000000-0000-0000-0000-000000000001', 1, true, '2026-12-25 11:16:36.527041+00', 1, 2, 1, 6728147224650087986);
INSERT INTO fastbus_log.writer (id, generation, permanent, touched_at, first_ticket, last_ticket, first_sequence, batch_id) VALUES ('00000000-0000-0000-0000-000000000003', 1, true, '2026-12-25 11:16:36.584524+00', NULL, NULL, NULL, NULL);

SELECT pg_catalog.setval('fastbus_log.refused_message_id_seq', 1, false);

SELECT pg_catalog.setval('fastbus_log.staged_id_seq', 1, true);

ALTER TABLE ONLY fastbus_log.batch
    ADD CONSTRAINT batch_pkey PRIMARY KEY (last_sequence);

ALTER TABLE ONLY fastbus_log.bus
    ADD CONSTRAINT bus_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_log.durable_lease
    ADD CONSTRAINT durable_lease_pkey PRIMARY KEY (name);

ALTER TABLE ONLY fastbus_log.durable_listener
    ADD CONSTRAINT durable_listener_pkey PRIMARY KEY (name);

ALTER TABLE ONLY fastbus_log.fastbus_schema_history
    ADD CONSTRAINT fastbus_schema_history_pk PRIMARY KEY (installed_rank);

ALTER TABLE ONLY fastbus_log.floor
    ADD CONSTRAINT floor_pkey PRIMARY KEY (singleton);

ALTER TABLE ONLY fastbus_log.idempotency_key
    ADD CONSTRAINT idempotency_key_pkey PRIMARY KEY (key);

ALTER TABLE ONLY fastbus_log.refused_message
    ADD CONSTRAINT refused_message_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.staged
    ADD CONSTRAINT staged_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.staged_receipt
    ADD CONSTRAINT staged_receipt_pkey PRIMARY KEY (id);

ALTER TABLE ONLY fastbus_log.writer
    ADD CONSTRAINT writer_pkey PRIMARY KEY (id);

CREATE INDEX batch_tickets ON fastbus_log.batch USING btree (writer, last_ticket);

CREATE INDEX fastbus_schema_history_s_idx ON fastbus_log.fastbus_schema_history USING btree (success);

CREATE INDEX idempotency_key_expiry ON fastbus_log.idempotency_key USING btree (expires_at);

ALTER TABLE ONLY fastbus_log.durable_lease
    ADD CONSTRAINT durable_lease_name_fkey FOREIGN KEY (name) REFERENCES fastbus_log.durable_listener(name) ON DELETE CASCADE;

REVOKE ALL ON FUNCTION fastbus_log.broadcast(channel text, payload bytea) FROM PUBLIC;

REVOKE ALL ON FUNCTION fastbus_log.broadcast(channel text, payload text) FROM PUBLIC;
