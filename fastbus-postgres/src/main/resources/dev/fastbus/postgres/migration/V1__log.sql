-- The log: one row per batch. docs/storage.md explains the layout.
--
-- Sessions keep their plans for life, and a plan made while a table was empty would scan all of it for ever.
-- So each function that is called from outside rules out every plan but the index scan.

CREATE TABLE ${schema}.batch (
    last_sequence   bigint PRIMARY KEY,
    first_sequence  bigint NOT NULL,
    id              bigint NOT NULL,      -- random, because sequences are reused after a restore
    created_at      timestamptz NOT NULL, -- never decreases along the log
    size            bigint NOT NULL,
    total_size      bigint NOT NULL,      -- of every batch so far, this one and trimmed ones included
    first_ticket    bigint,
    last_ticket     bigint,
    writer          uuid,
    channels        text COLLATE "C" NOT NULL, -- the distinct names, each between two newlines
    channel_indexes integer[] NOT NULL,   -- per message: which of them, from 1
    ends            integer[] NOT NULL,   -- per message: the offset in body at which its payload ends
    body            bytea NOT NULL,
    headers         text[],               -- per message: a JSON object or null; null if none has any
    lifetimes       bigint[],             -- per message: milliseconds from created_at or null; null if none has one
    notice          text                  -- a loss notice's channels, joined by newlines; empty for any channel
) WITH (
    toast_tuple_target = 8160,
    -- Giving pages back takes an exclusive lock, and new batches are about to reuse them.
    vacuum_truncate = false,
    toast.vacuum_truncate = false,
    autovacuum_vacuum_scale_factor = 0.02,
    toast.autovacuum_vacuum_scale_factor = 0.02,
    autovacuum_vacuum_cost_delay = 0,
    toast.autovacuum_vacuum_cost_delay = 0
);

ALTER TABLE ${schema}.batch
    ALTER channels SET STORAGE EXTERNAL,
    ALTER channel_indexes SET STORAGE EXTERNAL,
    ALTER ends SET STORAGE EXTERNAL,
    ALTER body SET STORAGE EXTERNAL,
    ALTER headers SET STORAGE EXTERNAL,
    ALTER lifetimes SET STORAGE EXTERNAL,
    ALTER notice SET STORAGE EXTERNAL,
    -- ANALYZE would read these, and no query is planned by them.
    ALTER channel_indexes SET STATISTICS 0,
    ALTER ends SET STATISTICS 0,
    ALTER body SET STATISTICS 0,
    ALTER headers SET STATISTICS 0,
    ALTER lifetimes SET STATISTICS 0;

CREATE INDEX batch_tickets ON ${schema}.batch (writer, last_ticket);

-- The log's lock. The row is never updated, so an old snapshot elsewhere cannot make it slow.
CREATE TABLE ${schema}.bus (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton)
);

INSERT INTO ${schema}.bus DEFAULT VALUES;

-- The last batch trimmed.
CREATE TABLE ${schema}.floor (
    singleton  boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    sequence   bigint NOT NULL,
    batch_id   bigint NOT NULL,
    created_at timestamptz NOT NULL,
    total_size bigint NOT NULL
);

INSERT INTO ${schema}.floor (sequence, batch_id, created_at, total_size)
VALUES (0, uuid_hash_extended(gen_random_uuid(), 0), now(), 0);

-- A writer has a row once it has been fenced, or one of its batches has been trimmed.
CREATE TABLE ${schema}.writer (
    id             uuid PRIMARY KEY,
    generation     bigint NOT NULL DEFAULT 0,
    permanent      boolean NOT NULL DEFAULT false,
    touched_at     timestamptz NOT NULL DEFAULT now(),
    -- Its last trimmed batch.
    first_ticket   bigint,
    last_ticket    bigint,
    first_sequence bigint,
    batch_id       bigint
);

CREATE TABLE ${schema}.idempotency_key (
    key        text COLLATE "C" PRIMARY KEY,
    sequence   bigint NOT NULL,
    batch_id   bigint NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE INDEX idempotency_key_expiry ON ${schema}.idempotency_key (expires_at);

-- The last batch stored, even if it has been trimmed. A branch with a LIMIT is never run in parallel, so
-- the branches run in order, and the floor is read only when there is no batch.
CREATE VIEW ${schema}.head AS
(SELECT last_sequence AS sequence, id AS batch_id, created_at, total_size
 FROM ${schema}.batch ORDER BY last_sequence DESC LIMIT 1)
UNION ALL
SELECT sequence, batch_id, created_at, total_size FROM ${schema}.floor
LIMIT 1;

CREATE VIEW ${schema}.message AS
SELECT b.first_sequence + m.number - 1 AS sequence,
       whole.names[m.channel_index] COLLATE "default" AS channel,
       substring(whole.body FROM m.start + 1 FOR m.stop - m.start) AS payload,
       coalesce(m.headers::jsonb, '{}') AS headers,
       b.created_at
FROM ${schema}.batch b
-- The concatenation fetches the body, and OFFSET 0 makes that happen once a batch instead of once a message.
CROSS JOIN LATERAL (
    SELECT b.body || ''::bytea AS body, string_to_array(btrim(b.channels, E'\n'), E'\n') AS names OFFSET 0
) whole
CROSS JOIN LATERAL unnest(b.channel_indexes, 0 || b.ends[:cardinality(b.ends) - 1], b.ends, b.headers)
    WITH ORDINALITY AS m (channel_index, start, stop, headers, number)
WHERE b.notice IS NULL;

COMMENT ON VIEW ${schema}.message IS 'One row per message that fastbus has stored and not yet trimmed.';

-- Writing ------------------------------------------------------------------------------------------------------------

-- Readies the transaction to wait for a lock and then see what its last holder did.
CREATE FUNCTION ${schema}.prepare_to_lock(p_timeout_ms integer) RETURNS void LANGUAGE plpgsql AS $$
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

-- Takes the log's lock until the transaction ends.
CREATE FUNCTION ${schema}.lock_log(p_timeout_ms integer) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    done text := ${schema}.prepare_to_lock(p_timeout_ms);
BEGIN
    PERFORM FROM ${schema}.bus FOR UPDATE;
    IF NOT FOUND THEN
        RAISE 'The row of ${schema}.bus has been deleted' USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
END $$;

-- Stores an encoded batch at the head. The caller holds the log's lock. The writer and its tickets may be null.
CREATE FUNCTION ${schema}.store_batch(
    p_writer uuid, p_first_ticket bigint, p_last_ticket bigint,
    p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea,
    p_headers text[], p_lifetimes bigint[], p_notice text,
    OUT sequence bigint, OUT batch_id bigint)
LANGUAGE plpgsql AS $$
DECLARE
    -- 160 is about what the row's fixed part and its index entries take.
    bytes bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends)
        + coalesce(pg_column_size(p_headers), 0) + coalesce(pg_column_size(p_lifetimes), 0)
        + coalesce(octet_length(p_notice), 0);
BEGIN
    INSERT INTO ${schema}.batch AS b (last_sequence, first_sequence, id, created_at, size, total_size,
        first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice)
    SELECT h.sequence + greatest(cardinality(p_ends), 1), h.sequence + 1, uuid_hash_extended(gen_random_uuid(), 0),
        greatest(clock_timestamp(), h.created_at), bytes, h.total_size + bytes,
        p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends, p_body,
        p_headers, p_lifetimes, p_notice
    FROM ${schema}.head h
    RETURNING b.first_sequence, b.id INTO STRICT sequence, batch_id;
    NOTIFY ${schema};
END $$;

-- Those of the keys that are taken, each with the message that took it. The caller holds the log's lock.
CREATE FUNCTION ${schema}.taken_keys(p_keys text[]) RETURNS TABLE (key text, sequence bigint, batch_id bigint)
LANGUAGE plpgsql
SET enable_seqscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT k.key, k.sequence, k.batch_id FROM ${schema}.idempotency_key k
    WHERE k.key = ANY (p_keys) AND k.expires_at > clock_timestamp();
END $$;

-- Gives distinct, free keys to messages of a batch just stored. Indexes count from 0.
CREATE FUNCTION ${schema}.claim_keys(
    p_keys text[], p_indexes integer[], p_windows_ms bigint[], p_first_sequence bigint, p_batch_id bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ${schema}.idempotency_key (key, sequence, batch_id, expires_at)
    SELECT k.key, p_first_sequence + k.index, p_batch_id, clock_timestamp() + k.window_ms * interval '1 ms'
    FROM unnest(p_keys, p_indexes, p_windows_ms) AS k (key, index, window_ms)
    ON CONFLICT (key) DO UPDATE
    SET sequence = excluded.sequence, batch_id = excluded.batch_id, expires_at = excluded.expires_at;
END $$;

-- The sequence of a channel's last message in the batches that end past a sequence, or null.
CREATE FUNCTION ${schema}.last_on_channel(p_channel text, p_after bigint) RETURNS bigint LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN (
        SELECT b.first_sequence - 1 + (
            SELECT max(place) FROM unnest(array_positions(b.channel_indexes,
                array_position(string_to_array(btrim(b.channels, E'\n'), E'\n'), p_channel COLLATE "C"))) place)
        FROM ${schema}.batch b
        WHERE b.last_sequence > p_after AND strpos(b.channels, E'\n' || p_channel || E'\n' COLLATE "C") > 0
        ORDER BY b.last_sequence DESC LIMIT 1);
END $$;

-- A writer's last stored batch, if any. Trimming moves it from one table to the other, so both are read at once.
CREATE FUNCTION ${schema}.last_stored(p_writer uuid)
RETURNS TABLE (first_ticket bigint, last_ticket bigint, sequence bigint, batch_id bigint) LANGUAGE sql STABLE AS $$
    (SELECT b.first_ticket, b.last_ticket, b.first_sequence, b.id FROM ${schema}.batch b
     WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1)
    UNION ALL
    SELECT w.first_ticket, w.last_ticket, w.first_sequence, w.batch_id FROM ${schema}.writer w
    WHERE w.id = p_writer AND w.last_ticket IS NOT NULL
    LIMIT 1
$$;

-- Answers with one of:
--   stored      the tickets, first sequence and id of the writer's last batch
--   fenced      the current generation in "number"
--   repeated    a row for each taken key, with the sequence and batch of the message that took it
--   unexpected  the place of the failed expectation, from 1, in "number", and the actual sequence
CREATE FUNCTION ${schema}.append(
    p_timeout_ms integer, p_writer uuid, p_generation bigint, p_first_ticket bigint, p_last_ticket bigint,
    p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea,
    p_headers text[] DEFAULT NULL, p_lifetimes bigint[] DEFAULT NULL, p_notice text DEFAULT NULL,
    p_keys text[] DEFAULT NULL, p_key_indexes integer[] DEFAULT NULL, p_key_windows_ms bigint[] DEFAULT NULL,
    p_expected_channels text[] DEFAULT NULL, p_expected_sequences bigint[] DEFAULT NULL)
RETURNS TABLE (result text, first_ticket bigint, last_ticket bigint, sequence bigint, batch_id bigint,
    number bigint, key text)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
        PERFORM ${schema}.prepare_to_lock(p_timeout_ms);
        SELECT h.sequence INTO scanned FROM ${schema}.head h;
        FOR i IN 1 .. cardinality(p_expected_sequences) LOOP
            IF p_expected_channels[i] IS NOT NULL THEN
                seen[i] := ${schema}.last_on_channel(p_expected_channels[i], 0);
            END IF;
        END LOOP;
    END IF;

    done := ${schema}.lock_log(p_timeout_ms);

    -- The usual case first, because its plan is quicker to start.
    SELECT b.first_ticket, b.last_ticket, b.first_sequence, b.id INTO first_ticket, last_ticket, sequence, batch_id
    FROM ${schema}.batch b WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1;
    IF NOT FOUND THEN
        SELECT s.first_ticket, s.last_ticket, s.sequence, s.batch_id INTO first_ticket, last_ticket, sequence, batch_id
        FROM ${schema}.last_stored(p_writer) s;
    END IF;
    IF p_first_ticket <= last_ticket THEN
        result := 'stored';
        RETURN NEXT;
        RETURN;
    END IF;

    SELECT w.generation INTO number FROM ${schema}.writer w WHERE w.id = p_writer;
    IF p_generation < number THEN
        result := 'fenced';
        RETURN NEXT;
        RETURN;
    END IF;

    IF cardinality(p_keys) > 0 THEN
        RETURN QUERY
        SELECT 'repeated', NULL::bigint, NULL::bigint, t.sequence, t.batch_id, NULL::bigint, t.key
        FROM ${schema}.taken_keys(p_keys) t;
        IF FOUND THEN
            RETURN;
        END IF;
    END IF;

    FOR i IN 1 .. coalesce(cardinality(p_expected_sequences), 0) LOOP
        IF p_expected_channels[i] IS NULL THEN
            SELECT h.sequence INTO sequence FROM ${schema}.head h;
        ELSE
            SELECT coalesce(${schema}.last_on_channel(p_expected_channels[i], scanned),
                            CASE WHEN seen[i] > f.sequence THEN seen[i] ELSE 0 END)
            INTO sequence FROM ${schema}.floor f;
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

    stored := ${schema}.store_batch(p_writer, p_first_ticket, p_last_ticket, p_channels, p_channel_indexes, p_ends,
        p_body, p_headers, p_lifetimes, p_notice);
    sequence := stored.sequence;
    batch_id := stored.batch_id;
    IF cardinality(p_keys) > 0 THEN
        PERFORM ${schema}.claim_keys(p_keys, p_key_indexes, p_key_windows_ms, sequence, batch_id);
    END IF;
    result := 'stored';
    first_ticket := p_first_ticket;
    last_ticket := p_last_ticket;
    RETURN NEXT;
END $$;

CREATE FUNCTION ${schema}.fence(p_timeout_ms integer, p_writer uuid, p_generation bigint, p_permanent boolean,
    OUT generation bigint, OUT first_ticket bigint, OUT last_ticket bigint, OUT sequence bigint, OUT batch_id bigint)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    PERFORM ${schema}.lock_log(p_timeout_ms);
    INSERT INTO ${schema}.writer AS w (id, generation, permanent) VALUES (p_writer, p_generation + 1, p_permanent)
    ON CONFLICT (id) DO UPDATE
    SET generation = greatest(w.generation, p_generation) + 1, permanent = w.permanent OR p_permanent,
        touched_at = now()
    RETURNING w.generation INTO generation;
    SELECT s.first_ticket, s.last_ticket, s.sequence, s.batch_id INTO first_ticket, last_ticket, sequence, batch_id
    FROM ${schema}.last_stored(p_writer) s;
END $$;

-- Reading ------------------------------------------------------------------------------------------------------------
-- A STABLE function sees the snapshot of the statement that calls it throughout. The lock timeout keeps sessions
-- whose clients have given up from piling up behind a VACUUM FULL or the like.

CREATE FUNCTION ${schema}.range(
    OUT floor_sequence bigint, OUT floor_batch_id bigint, OUT head_sequence bigint, OUT head_batch_id bigint)
LANGUAGE plpgsql STABLE SET lock_timeout = '5s'
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    SELECT f.sequence, f.batch_id, h.sequence, h.batch_id
    INTO STRICT floor_sequence, floor_batch_id, head_sequence, head_batch_id
    FROM ${schema}.floor f, ${schema}.head h;
END $$;

-- The first row describes the page, and has its end in "sequence" and "batch_id". Each later row is a batch.
-- A batch is wanted if it is a notice, or its channels contain p_needle and match p_regex; either may be null.
CREATE FUNCTION ${schema}.read(
    p_sequence bigint, p_batch_id bigint, p_through bigint, p_needle text, p_regex text, p_max_bytes bigint)
RETURNS TABLE (floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint,
    continuity text, sequence bigint, batch_id bigint, created_at timestamptz, age_ms bigint, size bigint,
    channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[],
    notice text)
LANGUAGE plpgsql STABLE SET lock_timeout = '5s'
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
    FROM ${schema}.floor f, ${schema}.head h;

    IF p_sequence = head_sequence THEN
        batch_id := head_batch_id;
    ELSIF p_sequence = floor_sequence THEN
        batch_id := floor_batch_id;
    ELSE
        SELECT b.id INTO batch_id FROM ${schema}.batch b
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
        FROM ${schema}.batch b WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT max_batches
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
        FROM ${schema}.batch b WHERE b.last_sequence = ANY (wanted) ORDER BY b.last_sequence;
    END IF;
END $$;

-- The last entry stored before a time. Times rise with sequences, so a binary search needs no index of its own.
CREATE FUNCTION ${schema}.seek(p_time timestamptz, OUT sequence bigint, OUT batch_id bigint, OUT expired boolean)
LANGUAGE plpgsql STABLE SET lock_timeout = '5s'
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    high bigint;
    middle record;
BEGIN
    SELECT f.sequence, f.batch_id, f.sequence > 0 AND f.created_at >= p_time, h.sequence
    INTO STRICT sequence, batch_id, expired, high
    FROM ${schema}.floor f, ${schema}.head h;
    WHILE sequence < high LOOP
        SELECT b.first_sequence, b.last_sequence, b.id, b.created_at INTO STRICT middle FROM ${schema}.batch b
        WHERE b.last_sequence > (sequence + high) / 2 ORDER BY b.last_sequence LIMIT 1;
        IF middle.created_at < p_time THEN
            sequence := middle.last_sequence;
            batch_id := middle.id;
        ELSE
            high := least(middle.first_sequence - 1, (sequence + high) / 2);
        END IF;
    END LOOP;
END $$;

-- Upkeep. None of it takes the log's lock. ----------------------------------------------------------------------------

-- Removes a bounded prefix of the batches that are too old, over the size, or end by a sequence. Each may be null.
CREATE FUNCTION ${schema}.trim(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint,
    OUT entries bigint, OUT bytes bigint, OUT more boolean)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    max_batches CONSTANT integer := 10000;
    max_step_bytes CONSTANT integer := 32 * 1024 * 1024;
    old_floor ${schema}.floor;
    new_floor ${schema}.floor;
    head_total bigint;
    candidate record;
    batches integer := 0;
BEGIN
    PERFORM ${schema}.prepare_to_lock(p_timeout_ms);
    -- Instances take turns here.
    SELECT * INTO STRICT old_floor FROM ${schema}.floor FOR UPDATE;
    SELECT h.total_size INTO head_total FROM ${schema}.head h;
    new_floor := old_floor;
    more := false;
    FOR candidate IN
        SELECT b.last_sequence, b.id, b.created_at, b.size, b.total_size FROM ${schema}.batch b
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
        DELETE FROM ${schema}.batch b
        WHERE b.last_sequence > old_floor.sequence AND b.last_sequence <= new_floor.sequence
        RETURNING b.writer, b.first_ticket, b.last_ticket, b.first_sequence, b.id)
    INSERT INTO ${schema}.writer (id, first_ticket, last_ticket, first_sequence, batch_id)
    SELECT DISTINCT ON (r.writer) r.writer, r.first_ticket, r.last_ticket, r.first_sequence, r.id
    FROM removed r WHERE r.writer IS NOT NULL ORDER BY r.writer, r.last_ticket DESC
    ON CONFLICT (id) DO UPDATE
    SET first_ticket = excluded.first_ticket, last_ticket = excluded.last_ticket,
        first_sequence = excluded.first_sequence, batch_id = excluded.batch_id, touched_at = now();

    UPDATE ${schema}.floor
    SET sequence = new_floor.sequence, batch_id = new_floor.batch_id, created_at = new_floor.created_at,
        total_size = new_floor.total_size
    WHERE singleton;
END $$;

-- Forgets a bounded number of expired keys and idle writers, and says whether more may be left.
CREATE FUNCTION ${schema}.purge() RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s'
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    keys integer;
    writers integer;
BEGIN
    DELETE FROM ${schema}.idempotency_key WHERE key = ANY (ARRAY(
        SELECT k.key FROM ${schema}.idempotency_key k WHERE k.expires_at <= now()
        ORDER BY k.expires_at LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS keys = ROW_COUNT;
    DELETE FROM ${schema}.writer WHERE id = ANY (ARRAY(
        SELECT w.id FROM ${schema}.writer w WHERE NOT w.permanent AND w.touched_at < now() - interval '30 days'
        LIMIT max_rows FOR UPDATE SKIP LOCKED));
    GET DIAGNOSTICS writers = ROW_COUNT;
    RETURN max_rows IN (keys, writers);
END $$;
