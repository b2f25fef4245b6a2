-- Rows of any size, reads of a bounded size and from the primary, and a clock that jumps.
-- docs/storage.md explains them.

-- A row grows a little after the server has decided what to move out of it, so a target of a whole page overshoots.
ALTER TABLE ${schema}.batch SET (toast_tuple_target = 8000);
ALTER TABLE ${schema}.staged SET (toast_tuple_target = 8000);

-- Standbys -----------------------------------------------------------------------------------------------------------

-- A balancer may send single statements to a standby, over a link that has shown only the primary.
CREATE FUNCTION ${schema}.require_primary() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE 'the server is a standby, whose answers may be behind; connect fastbus to the primary'
            USING ERRCODE = '25F01';
    END IF;
    RETURN true;
END $$;

-- 0.1.0 may follow a replica, so this refuses only what would be false there: a reset for being ahead of it.
CREATE OR REPLACE FUNCTION ${schema}.read(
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
    IF continuity = 'RESET' AND p_sequence > head_sequence THEN
        PERFORM ${schema}.require_primary();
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

-- Reading ------------------------------------------------------------------------------------------------------------
-- A weight is about the heap that something takes once a reader has decoded it. Beyond its bytes, a message weighs 64
-- and a channel's name 112.

CREATE FUNCTION ${schema}.headers_weight(p_json text) RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT 184::bigint + octet_length(p_json)
        + 136::bigint * (octet_length(p_json) - octet_length(replace(p_json, '":"', ''))) / 3
$$;

-- The messages of a batch from a place on, counted from 1, encoded as a batch of their own. There is at least one,
-- and otherwise neither their payloads nor the rest of their weight exceed p_max_bytes.
CREATE FUNCTION ${schema}.slice(p_last_sequence bigint, p_place integer, p_max_bytes integer,
    OUT channels text, OUT channel_indexes integer[], OUT ends integer[], OUT body bytea, OUT headers text[],
    OUT lifetimes bigint[])
LANGUAGE plpgsql STABLE AS $$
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
    FROM ${schema}.batch b WHERE b.last_sequence = p_last_sequence;
    names := string_to_array(btrim(channels, E'\n'), E'\n');
    many_names := octet_length(channels) + 112::bigint * cardinality(names) > p_max_bytes / 2;

    messages := greatest(width_bucket(body_start + p_max_bytes, ends), 1);
    IF many_names OR headers IS NOT NULL THEN
        FOR i IN 1 .. messages LOOP
            weight := weight + 64 + coalesce(${schema}.headers_weight(headers[i]), 0)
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
    FROM ${schema}.batch b WHERE b.last_sequence = p_last_sequence;
END $$;

-- As read(), which 0.1.0 calls, but p_max_bytes counts weight, and a batch of over twice that comes a slice at a time.
CREATE FUNCTION ${schema}.read_page(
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
    max_notice_bytes CONSTANT integer := 1024 * 1024;
    slice_bytes CONSTANT integer := least(greatest(p_max_bytes, 16 * 1024), 128 * 1024 * 1024);
    candidate record;
    weight bigint;
    part record;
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
        SELECT b.first_sequence, b.last_sequence, b.id, b.created_at, b.size, b.headers,
               b.last_sequence - b.first_sequence + 1 AS messages, octet_length(b.channels) AS searched,
               b.notice IS NOT NULL OR ((p_needle IS NULL OR strpos(b.channels, p_needle COLLATE "C") > 0)
                                        AND (p_regex IS NULL OR b.channels ~ p_regex COLLATE "C")) AS matches
        FROM ${schema}.batch b WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT max_batches
    LOOP
        EXIT WHEN candidate.first_sequence > p_through;
        IF candidate.matches THEN
            weight := candidate.size + 64 * candidate.messages
                + 112 * least(candidate.messages, candidate.searched / 2);
            IF candidate.headers IS NOT NULL AND weight <= 2 * slice_bytes THEN
                -- The separator counts as a header, and so stands for each message's map.
                weight := weight + ${schema}.headers_weight(array_to_string(candidate.headers, '":"'));
            END IF;
            IF weight > 2 * slice_bytes AND candidate.messages > 1 THEN
                EXIT WHEN wanted_bytes > 0;
                part := ${schema}.slice(candidate.last_sequence, (sequence + 2 - candidate.first_sequence)::integer,
                    slice_bytes);
                sequence := sequence + cardinality(part.ends);
                batch_id := candidate.id;
                RETURN NEXT;
                RETURN QUERY
                SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text,
                       sequence + 1 - cardinality(part.ends), batch_id, candidate.created_at,
                       (extract(epoch FROM statement_timestamp() - candidate.created_at) * 1000)::bigint,
                       160::bigint + octet_length(part.body) + octet_length(part.channels)
                           + 8 * cardinality(part.ends) + coalesce(pg_column_size(part.headers), 0),
                       part.channels, part.channel_indexes, part.ends, part.body, part.headers, part.lifetimes,
                       NULL::text;
                RETURN;
            END IF;
            wanted := wanted || candidate.last_sequence;
            wanted_bytes := wanted_bytes + weight;
        END IF;
        sequence := candidate.last_sequence;
        batch_id := candidate.id;
        searched_bytes := searched_bytes + candidate.searched;
        EXIT WHEN wanted_bytes >= greatest(p_max_bytes, 1) OR searched_bytes >= max_searched_bytes;
    END LOOP;
    RETURN NEXT;

    IF wanted_bytes > 0 THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text,
               b.first_sequence, b.id, b.created_at,
               CASE WHEN b.lifetimes IS NOT NULL
                    THEN (extract(epoch FROM statement_timestamp() - b.created_at) * 1000)::bigint END,
               b.size, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes,
               CASE WHEN octet_length(b.notice) > max_notice_bytes THEN '' ELSE b.notice END
        FROM ${schema}.batch b WHERE b.last_sequence = ANY (wanted) ORDER BY b.last_sequence;
    END IF;
END $$;

-- p_max_bytes bounds the payloads and headers, and apart from them the rest of the weight.
CREATE OR REPLACE FUNCTION ${schema}.latest(
    p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text, p_max_channels integer, p_max_bytes bigint)
RETURNS TABLE (continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamptz,
    channel text, payload bytea, headers text, remaining_ms bigint)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    batches_end bigint;
    max_batches integer;
    slot bigint;
    channel_count integer := 0;
    bytes bigint := 0;
    overhead bigint := 0;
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
        SELECT h.sequence, h.batch_id INTO STRICT p_sequence, p_batch_id FROM ${schema}.head h;
    END IF;
    SELECT r.continuity, false, p_sequence, p_batch_id INTO STRICT continuity, too_large, sequence, batch_id
    FROM ${schema}.read(p_sequence, p_batch_id, 0, NULL, NULL, 1) r;
    RETURN NEXT;
    IF continuity <> 'INTACT' THEN
        RETURN;
    END IF;

    SELECT b.last_sequence INTO batches_end FROM ${schema}.batch b
    WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    IF p_needle IS NOT NULL AND p_regex IS NULL THEN
        -- A batch that the position divides may have the channel only in its later part.
        max_batches := CASE WHEN batches_end > p_sequence THEN 2 ELSE 1 END;
    END IF;

    -- A batch has no more channels than sequences, so one number, the slot, names a batch and a channel's index in it.
    FOR channel, slot IN
        SELECT c.name, c.slot FROM (
            SELECT n.name, max(b.first_sequence + n.index - 1) AS slot
            FROM (SELECT b.first_sequence, b.last_sequence, b.channels, b.channel_indexes FROM ${schema}.batch b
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
            FROM ${schema}.batch b WHERE b.last_sequence >= slot ORDER BY b.last_sequence LIMIT 1;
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
        overhead := overhead + 64 + 112 + octet_length(channel)
            + coalesce(${schema}.headers_weight(headers) - octet_length(headers), 0);
        too_large := channel_count > p_max_channels OR greatest(bytes, overhead) > p_max_bytes;
        IF too_large THEN
            payload := NULL;
            RETURN NEXT;
            RETURN;
        END IF;
        SELECT substring(b.body FROM payload_start + 1 FOR b_ends[place] - payload_start) INTO STRICT payload
        FROM ${schema}.batch b WHERE b.last_sequence = b_last;
        RETURN NEXT;
    END LOOP;
END $$;

-- The clock ----------------------------------------------------------------------------------------------------------

-- Gives the present time to some of the batches that are dated later, oldest first so that times still rise along the
-- log, and moves back their idempotency keys. It never waits for a trim, and says whether more may be left.
CREATE FUNCTION ${schema}.redate(p_max_batches integer, p_max_keys integer) RETURNS boolean LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    ahead record;
BEGIN
    PERFORM FROM ${schema}.floor FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    UPDATE ${schema}.floor SET created_at = moment WHERE created_at > moment;
    SELECT min(a.first_sequence) AS sequence, min(a.created_at) AS created_at, max(a.last_sequence) AS last_sequence,
           count(*) AS batches
    INTO ahead
    FROM (SELECT b.first_sequence, b.last_sequence, b.created_at FROM ${schema}.batch b
          WHERE b.last_sequence > (SELECT s.sequence FROM ${schema}.seek(moment) s)
          ORDER BY b.last_sequence LIMIT p_max_batches) a;

    -- A key that expires before its batch's time was taken after the clock had come back.
    UPDATE ${schema}.idempotency_key k SET expires_at = k.expires_at - (taken.created_at - moment)
    FROM (SELECT c.key, b.created_at
          FROM (SELECT i.key, i.sequence, i.expires_at FROM ${schema}.idempotency_key i
                WHERE i.expires_at > ahead.created_at ORDER BY i.expires_at DESC LIMIT p_max_keys) c,
               LATERAL (SELECT b.created_at FROM ${schema}.batch b
                        WHERE b.last_sequence >= c.sequence ORDER BY b.last_sequence LIMIT 1) b
          WHERE c.sequence BETWEEN ahead.sequence AND ahead.last_sequence AND c.expires_at > b.created_at) taken
    WHERE k.key = taken.key;

    UPDATE ${schema}.batch SET created_at = moment WHERE last_sequence BETWEEN ahead.sequence AND ahead.last_sequence;
    RETURN ahead.batches = p_max_batches;
END $$;

-- For a caller that knows the clock to be right.
CREATE FUNCTION ${schema}.redate_if_ahead() RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s'
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    IF (SELECT h.created_at FROM ${schema}.head h) > clock_timestamp() + interval '1 minute' THEN
        RETURN ${schema}.redate(10000, 100000);
    END IF;
    RETURN false;
END $$;

CREATE OR REPLACE FUNCTION ${schema}.store_batch(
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
    max_redated CONSTANT integer := 100;
    stored_at timestamptz;
BEGIN
    INSERT INTO ${schema}.batch AS b (last_sequence, first_sequence, id, created_at, size, total_size,
        first_ticket, last_ticket, writer, channels, channel_indexes, ends, body, headers, lifetimes, notice)
    SELECT h.sequence + greatest(cardinality(p_ends), 1), h.sequence + 1, uuid_hash_extended(gen_random_uuid(), 0),
        greatest(clock_timestamp(), h.created_at), bytes, h.total_size + bytes,
        p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends, p_body,
        p_headers, p_lifetimes, p_notice
    FROM ${schema}.head h
    RETURNING b.first_sequence, b.id, b.created_at INTO STRICT sequence, batch_id, stored_at;
    IF stored_at > clock_timestamp() + interval '1 minute' THEN
        -- If only the last few batches are dated ahead, the clock was wrong then. If more are, it may be wrong now,
        -- and redating would age the log: that is left to upkeep, which has a second clock to ask.
        IF coalesce((SELECT b.created_at FROM ${schema}.batch b ORDER BY b.last_sequence DESC OFFSET max_redated LIMIT 1),
                    (SELECT f.created_at FROM ${schema}.floor f)) <= clock_timestamp() THEN
            PERFORM ${schema}.redate(max_redated, 10000);
        END IF;
    END IF;
    NOTIFY ${schema};
END $$;

-- A unit staged while the clock was ahead gains no time to live.
CREATE OR REPLACE FUNCTION ${schema}.store_staged(p_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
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
                   e.lifetime - greatest(0, (extract(epoch FROM moment - u.staged_at) * 1000)::bigint) AS lifetime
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

CREATE OR REPLACE FUNCTION ${schema}.acquire_listener(p_name text, p_token uuid, p_lease_ms bigint, p_pattern text)
RETURNS SETOF ${schema}.listener LANGUAGE plpgsql AS $$
BEGIN
    -- A lease that ends this much later than a new one would was renewed while the clock was ahead.
    UPDATE ${schema}.durable_lease SET expires_at = clock_timestamp() + p_lease_ms * interval '1 ms'
    WHERE name = (
        SELECT l.name FROM ${schema}.durable_lease l
        WHERE l.name = p_name
          AND l.expires_at > clock_timestamp() + p_lease_ms * interval '1 ms' + interval '10 minutes'
        FOR UPDATE SKIP LOCKED);
    PERFORM FROM ${schema}.durable_listener d JOIN ${schema}.durable_lease l USING (name)
    WHERE name = p_name AND l.expires_at <= clock_timestamp() FOR UPDATE SKIP LOCKED;
    IF FOUND THEN
        UPDATE ${schema}.durable_listener SET token = p_token, pattern = p_pattern WHERE name = p_name;
        UPDATE ${schema}.durable_lease
        SET token = p_token, expires_at = clock_timestamp() + p_lease_ms * interval '1 ms', failure = NULL
        WHERE name = p_name;
    END IF;
    RETURN QUERY SELECT * FROM ${schema}.listener WHERE name = p_name;
END $$;
