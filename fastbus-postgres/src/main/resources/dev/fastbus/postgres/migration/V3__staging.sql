-- Broadcasts that commit with the caller's own transaction. docs/transactions.md and docs/sql.md explain them.
--
-- The caller only inserts a row here. It takes neither the log's lock nor NOTIFY's, which it would keep until its
-- commit. Afterwards any instance moves the row into the log.

-- One row per unit. The arrays have one element per message.
CREATE TABLE ${schema}.staged (
    id            bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    token         bigint,          -- random, because ids are reused after a restore; null if no receipt is wanted
    staged_at     timestamptz NOT NULL DEFAULT clock_timestamp(),
    channels      text[] NOT NULL,
    ends          integer[] NOT NULL,
    body          bytea NOT NULL,
    headers       text[],
    lifetimes     bigint[],        -- milliseconds from staged_at
    key           text COLLATE "C",
    key_window_ms bigint
) WITH (
    toast_tuple_target = 8160,
    -- Giving pages back takes an exclusive lock, for which callers' transactions would wait.
    vacuum_truncate = false,
    toast.vacuum_truncate = false,
    autovacuum_vacuum_scale_factor = 0,
    autovacuum_vacuum_threshold = 1000,
    autovacuum_vacuum_cost_delay = 0
);

ALTER TABLE ${schema}.staged ALTER body SET STORAGE EXTERNAL;

-- What became of a staged unit, until its sender has read it.
CREATE TABLE ${schema}.staged_receipt (
    id         bigint PRIMARY KEY,
    token      bigint NOT NULL,
    sequence   bigint,
    batch_id   bigint,
    duplicate  boolean NOT NULL DEFAULT false,
    refusal    text,
    created_at timestamptz NOT NULL DEFAULT now()
) WITH (vacuum_truncate = false, autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

CREATE TABLE ${schema}.refused_message (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    channel    text NOT NULL,
    payload    bytea NOT NULL,
    headers    text,
    reason     text NOT NULL,
    refused_at timestamptz NOT NULL DEFAULT now()
);

COMMENT ON TABLE ${schema}.refused_message IS
    'Committed broadcasts that a constraint or trigger kept out of the log. fastbus deletes them after 30 days.';

-- From SQL -----------------------------------------------------------------------------------------------------------

CREATE FUNCTION ${schema}.broadcast(channel text, payload bytea) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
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
    INSERT INTO ${schema}.staged (channels, ends, body) VALUES (ARRAY[channel], ARRAY[octet_length(payload)], payload);
END $$;

CREATE FUNCTION ${schema}.broadcast(channel text, payload text) RETURNS void LANGUAGE sql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT ${schema}.broadcast(channel, convert_to(payload, 'UTF8'))
$$;

REVOKE ALL ON FUNCTION ${schema}.broadcast(text, bytea), ${schema}.broadcast(text, text) FROM PUBLIC;

COMMENT ON FUNCTION ${schema}.broadcast(text, bytea) IS 'Broadcasts bytes if the transaction commits.';
COMMENT ON FUNCTION ${schema}.broadcast(text, text) IS 'Broadcasts text, as UTF-8, if the transaction commits.';

-- Moving -------------------------------------------------------------------------------------------------------------

-- Moves units into the log as one batch, apart from repeats of a key. The caller holds the log's lock.
CREATE FUNCTION ${schema}.store_staged(p_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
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
            FROM ${schema}.staged s WHERE s.id = ANY (p_ids)) u
        WHERE CASE WHEN u.key IS NULL THEN true
                   ELSE u.turn = 1 AND NOT EXISTS (SELECT FROM ${schema}.taken_keys(ARRAY[u.key])) END);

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
                  FROM ${schema}.staged s WHERE s.id = ANY (fresh)) u
            CROSS JOIN LATERAL unnest(u.channels, u.ends, u.headers, u.lifetimes)
                WITH ORDINALITY AS e (channel, stop, headers, lifetime, number)) m;

        SELECT * INTO stored FROM ${schema}.store_batch(NULL, NULL, NULL,
            merged.channels, merged.channel_indexes, merged.ends,
            (SELECT string_agg(s.body, ''::bytea ORDER BY s.id) FROM ${schema}.staged s WHERE s.id = ANY (fresh)),
            merged.headers, merged.lifetimes, NULL);

        WITH moved AS (
            DELETE FROM ${schema}.staged s WHERE s.id = ANY (fresh)
            RETURNING s.id, s.token, s.key, s.key_window_ms, cardinality(s.ends) AS messages),
        placed AS (
            SELECT m.*, (sum(m.messages) OVER (ORDER BY m.id) - m.messages)::integer AS place FROM moved m),
        receipts AS (
            INSERT INTO ${schema}.staged_receipt (id, token, sequence, batch_id)
            SELECT p.id, p.token, stored.sequence + p.place, stored.batch_id FROM placed p WHERE p.token IS NOT NULL)
        SELECT array_agg(p.key) AS keys, array_agg(p.place) AS places, array_agg(p.key_window_ms) AS windows
        INTO keyed FROM placed p WHERE p.key IS NOT NULL;
        IF keyed.keys IS NOT NULL THEN
            PERFORM ${schema}.claim_keys(keyed.keys, keyed.places, keyed.windows, stored.sequence, stored.batch_id);
        END IF;
    END IF;

    IF cardinality(fresh) < cardinality(p_ids) THEN
        WITH repeats AS (
            DELETE FROM ${schema}.staged s USING ${schema}.idempotency_key k WHERE s.id = ANY (p_ids) AND k.key = s.key
            RETURNING s.id, s.token, k.sequence, k.batch_id)
        INSERT INTO ${schema}.staged_receipt (id, token, sequence, batch_id, duplicate)
        SELECT r.id, r.token, r.sequence, r.batch_id, true FROM repeats r WHERE r.token IS NOT NULL;
    END IF;
END $$;

-- Sets aside a unit that the log refused, and tells its sender and the receivers. The caller holds the log's lock.
CREATE FUNCTION ${schema}.refuse_staged(p_id bigint, p_reason text) RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    unit ${schema}.staged;
BEGIN
    DELETE FROM ${schema}.staged s WHERE s.id = p_id RETURNING s.* INTO STRICT unit;
    INSERT INTO ${schema}.refused_message (channel, payload, headers, reason)
    SELECT m.channel, substring(unit.body FROM m.start + 1 FOR m.stop - m.start), m.headers, p_reason
    FROM unnest(unit.channels, 0 || unit.ends[:cardinality(unit.ends) - 1], unit.ends, unit.headers)
        AS m (channel, start, stop, headers);
    IF unit.token IS NOT NULL THEN
        INSERT INTO ${schema}.staged_receipt (id, token, refusal) VALUES (unit.id, unit.token, p_reason);
    END IF;
    BEGIN
        PERFORM ${schema}.store_batch(NULL, NULL, NULL, E'\n', '{}', '{}', '', NULL, NULL,
            (SELECT string_agg(DISTINCT channel, E'\n') FROM unnest(unit.channels) channel));
    EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
        -- What was refused may be the channel's name. If this fails too, everything stays staged.
        PERFORM ${schema}.store_batch(NULL, NULL, NULL, E'\n', '{}', '{}', '', NULL, NULL, '');
    END;
    RETURN cardinality(unit.ends);
END $$;

-- Forgets receipts that have been read, then moves about one batch of the oldest committed units.
CREATE FUNCTION ${schema}.move_staged(p_timeout_ms integer, p_max_messages integer, p_max_bytes bigint,
    p_read_ids bigint[], p_read_tokens bigint[], OUT more boolean, OUT refused integer, OUT refusal text)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
        DELETE FROM ${schema}.staged_receipt r USING unnest(p_read_ids, p_read_tokens) AS seen (id, token)
        WHERE r.id = seen.id AND r.token = seen.token;
    END IF;
    PERFORM FROM ${schema}.staged s ORDER BY s.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM ${schema}.lock_log(p_timeout_ms);
    SET CONSTRAINTS ALL IMMEDIATE;
    FOR candidate IN
        SELECT s.id, cardinality(s.ends) AS messages,
               octet_length(s.body) + coalesce(pg_column_size(s.headers), 0) AS bytes
        FROM ${schema}.staged s ORDER BY s.id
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
            PERFORM ${schema}.store_staged(ids[:width]);
            ids := ids[width + 1:];
        EXCEPTION WHEN data_exception OR integrity_constraint_violation OR program_limit_exceeded OR raise_exception THEN
            IF width > 1 THEN
                width := (width + 1) / 2;
            ELSE
                -- The error's own text may quote the payload.
                GET STACKED DIAGNOSTICS culprit = CONSTRAINT_NAME;
                refusal := SQLSTATE || coalesce(', constraint ' || nullif(culprit, ''), '');
                refused := refused + ${schema}.refuse_staged(ids[1], refusal);
                ids := ids[2:];
            END IF;
        END;
    END LOOP;
    more := more OR cardinality(ids) > 0;
END $$;

-- A row for each unit that has a receipt, or that has neither a receipt nor a staged row. Places count from 1.
CREATE FUNCTION ${schema}.staged_fates(p_ids bigint[], p_tokens bigint[])
RETURNS TABLE (place bigint, sequence bigint, batch_id bigint, duplicate boolean, refusal text) LANGUAGE sql STABLE
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET jit = off AS $$
    SELECT u.place, r.sequence, r.batch_id, r.duplicate, r.refusal
    FROM unnest(p_ids, p_tokens) WITH ORDINALITY AS u (id, token, place)
    LEFT JOIN ${schema}.staged_receipt r ON r.id = u.id AND r.token = u.token
    WHERE NOT EXISTS (SELECT FROM ${schema}.staged s WHERE s.id = u.id AND s.token = u.token)
$$;

-- Deletes a bounded number of receipts that nobody came for and of old refusals, and says whether more may be left.
CREATE FUNCTION ${schema}.purge_staged() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    receipts integer;
    refusals integer;
BEGIN
    DELETE FROM ${schema}.staged_receipt WHERE id = ANY (ARRAY(
        SELECT r.id FROM ${schema}.staged_receipt r WHERE r.created_at < now() - interval '1 day'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS receipts = ROW_COUNT;
    DELETE FROM ${schema}.refused_message WHERE id = ANY (ARRAY(
        SELECT m.id FROM ${schema}.refused_message m WHERE m.refused_at < now() - interval '30 days'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS refusals = ROW_COUNT;
    RETURN max_rows IN (receipts, refusals);
END $$;
