-- An index of channels that no append maintains, and reads that return only what is wanted. docs/storage.md explains both.

-- Runs of batches, end to end from the floor. The batches after the last one are not indexed yet.
CREATE TABLE ${schema}.span (
    last_sequence bigint PRIMARY KEY,
    batch_id      bigint NOT NULL,   -- of its last batch
    after         bigint NOT NULL,   -- the sequence before its first
    keys          integer[] NOT NULL -- those of its channels; -1 if every search has to look at it
) WITH (toast_tuple_target = 128, vacuum_truncate = false, toast.vacuum_truncate = false);

ALTER TABLE ${schema}.span ALTER keys SET STORAGE EXTERNAL, ALTER keys SET STATISTICS 0;

-- With a pending list, each search would read all of that.
CREATE INDEX span_keys ON ${schema}.span USING gin (keys) WITH (fastupdate = off);

-- Each literal segment with its place, and the whole if it has no wildcard. So a channel has all the keys of a pattern
-- that matches it.
CREATE FUNCTION ${schema}.terms(p_pattern text) RETURNS SETOF text LANGUAGE sql IMMUTABLE AS $$
    SELECT s.place::text || '.' || s.segment
    FROM unnest(string_to_array(p_pattern COLLATE "C", '.')) WITH ORDINALITY AS s (segment, place)
    WHERE s.segment NOT IN ('*', '**')
    UNION ALL
    SELECT p_pattern WHERE NOT string_to_array(p_pattern COLLATE "C", '.') && ARRAY['*', '**']
$$;

-- Of 20 bits, because a GIN index never forgets a key. The server's own hashes differ between kinds of machine.
CREATE FUNCTION ${schema}.key_of(p_term text) RETURNS integer LANGUAGE sql STABLE AS $$
    SELECT ('x' || encode(sha256(convert_to(p_term, 'UTF8')), 'hex'))::bit(20)::integer
$$;

-- Where the spans end, or 0 if they are not about this log's history.
CREATE FUNCTION ${schema}.indexed_through() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce((
        SELECT s.last_sequence
        FROM (SELECT x.last_sequence, x.batch_id FROM ${schema}.span x ORDER BY x.last_sequence DESC LIMIT 1) s
        WHERE s.batch_id = (SELECT b.id FROM ${schema}.batch b WHERE b.last_sequence = s.last_sequence)), 0);
END $$;

-- Drops some trimmed spans and adds some new ones, and says whether more may be due. It locks nothing that others need.
CREATE FUNCTION ${schema}.index_channels() RETURNS boolean LANGUAGE plpgsql SET lock_timeout = '5s'
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
    IF NOT pg_try_advisory_xact_lock(x'66627378'::integer, '${schema}.span'::regclass::oid::integer) THEN
        RETURN false;
    END IF;
    PERFORM set_config('synchronous_commit', 'off', true);
    indexed := ${schema}.indexed_through();
    SELECT f.sequence INTO STRICT trimmed FROM ${schema}.floor f;
    DELETE FROM ${schema}.span WHERE last_sequence = ANY (ARRAY(
        SELECT s.last_sequence FROM ${schema}.span s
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
              FROM ${schema}.batch x WHERE x.last_sequence > indexed ORDER BY x.last_sequence LIMIT span_batches) b;
        IF run.batches < span_batches THEN
            RETURN false;
        END IF;
        names := CASE WHEN NOT run.opaque THEN ARRAY(
            SELECT DISTINCT unnest(string_to_array(btrim(b.channels, E'\n'), E'\n')) FROM ${schema}.batch b
            WHERE b.last_sequence > indexed AND b.last_sequence <= run.last_sequence) END;
        -- If a trim has taken the batch meanwhile, there is no row, and the next span begins below the floor.
        INSERT INTO ${schema}.span (last_sequence, batch_id, after, keys)
        SELECT b.last_sequence, b.id, indexed,
               CASE WHEN cardinality(names) <= max_names
                    THEN ARRAY(SELECT ${schema}.key_of(t.term) FROM (
                        SELECT DISTINCT term FROM unnest(names) name, ${schema}.terms(name) term) t)
                    ELSE '{-1}' END
        FROM ${schema}.batch b WHERE b.last_sequence = run.last_sequence;
        indexed := run.last_sequence;
    END LOOP;
    RETURN true;
END $$;

-- The parts of the log after a sequence that may hold a notice, or a channel that matches one of some patterns, in no
-- order. Null patterns match everything. With p_first, later parts may be left out.
CREATE FUNCTION ${schema}.stretches(p_patterns text[], p_after bigint, p_first boolean)
RETURNS TABLE (after bigint, through bigint) LANGUAGE plpgsql STABLE ROWS 10 SET enable_bitmapscan = on AS $$
DECLARE
    indexed CONSTANT bigint := CASE WHEN p_patterns IS NULL THEN 0 ELSE ${schema}.indexed_through() END;
    pattern text;
    wanted integer[];
    next_span ${schema}.span;
    found_spans bigint[] := '{}';
BEGIN
    after := p_after;
    through := 9223372036854775807;
    IF indexed > p_after THEN
        IF p_first THEN
            SELECT * INTO STRICT next_span FROM ${schema}.span s WHERE s.last_sequence > p_after
            ORDER BY s.last_sequence LIMIT 1;
        END IF;
        FOREACH pattern IN ARRAY p_patterns || NULL::text LOOP
            wanted := CASE WHEN pattern IS NULL THEN '{-1}'
                           ELSE ARRAY(SELECT ${schema}.key_of(term) FROM ${schema}.terms(pattern) term) END;
            -- For a busy channel, this saves listing all of its spans.
            IF wanted = '{}' OR next_span.keys @> wanted THEN
                through := CASE WHEN wanted = '{}' THEN through ELSE next_span.last_sequence END;
                RETURN NEXT;
                RETURN;
            END IF;
            -- With no other condition, only the index of keys can serve.
            found_spans := found_spans || ARRAY(SELECT s.last_sequence FROM ${schema}.span s WHERE s.keys @> wanted);
        END LOOP;
        RETURN QUERY
        SELECT greatest((SELECT s.after FROM ${schema}.span s WHERE s.last_sequence = f.sequence), p_after), f.sequence
        FROM (SELECT DISTINCT x.sequence FROM unnest(found_spans) x (sequence) WHERE x.sequence > p_after
              ORDER BY x.sequence LIMIT CASE WHEN p_first THEN 1 END) f;
        after := indexed;
    END IF;
    RETURN NEXT;
END $$;

-- The key of the last batch that ends in a range and has a channel, or null.
CREATE FUNCTION ${schema}.last_batch_with(p_channel text, p_after bigint, p_through bigint) RETURNS bigint
LANGUAGE plpgsql STABLE AS $$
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
    FROM (SELECT x.last_sequence, x.channels FROM ${schema}.batch x
          WHERE x.last_sequence > p_after AND x.last_sequence <= p_through
          ORDER BY x.last_sequence DESC LIMIT recent) b;
    IF latest.hit IS NOT NULL OR latest.batches < recent THEN
        RETURN latest.hit;
    END IF;
    FOR stretch IN SELECT * FROM ${schema}.stretches(ARRAY[p_channel], p_after, false) s ORDER BY s.after DESC LOOP
        SELECT b.last_sequence INTO result FROM ${schema}.batch b
        WHERE b.last_sequence > stretch.after AND b.last_sequence <= least(stretch.through, latest.oldest - 1)
          AND strpos(b.channels, needle COLLATE "C") > 0
        ORDER BY b.last_sequence DESC LIMIT 1;
        EXIT WHEN FOUND;
    END LOOP;
    RETURN result;
END $$;

CREATE OR REPLACE FUNCTION ${schema}.last_on_channel(p_channel text, p_after bigint) RETURNS bigint
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    holder CONSTANT bigint := ${schema}.last_batch_with(p_channel,
        greatest(p_after, (SELECT f.sequence FROM ${schema}.floor f)), 9223372036854775807);
BEGIN
    RETURN (
        SELECT b.first_sequence - 1 + (
            SELECT max(place) FROM unnest(array_positions(b.channel_indexes,
                array_position(string_to_array(btrim(b.channels, E'\n'), E'\n'), p_channel COLLATE "C"))) place)
        FROM ${schema}.batch b WHERE b.last_sequence = holder);
END $$;

-- Reading ------------------------------------------------------------------------------------------------------------

CREATE FUNCTION ${schema}.millis_since(p_time timestamptz) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT (extract(epoch FROM statement_timestamp() - p_time) * 1000)::bigint
$$;

-- Those of a batch's messages whose channels match, with their places from 1. There is no row if over a quarter do,
-- since sending the batch is then less work for the server.
CREATE FUNCTION ${schema}.pick(p_regex text, INOUT channels text, INOUT channel_indexes integer[], INOUT ends integer[],
    INOUT body bytea, INOUT headers text[], INOUT lifetimes bigint[], OUT places integer[])
RETURNS SETOF record LANGUAGE plpgsql STABLE ROWS 1 AS $$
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

DROP FUNCTION ${schema}.read_page(bigint, bigint, bigint, text, text, bigint);

-- A row for each batch, in no order, and a last one that describes the page, with its end in "sequence" and "batch_id".
--
-- A batch is skipped unless it is a notice, or its channels contain p_needle and match p_regex, which say the same as
-- p_patterns. Of the others, messages that don't match p_wanted may be left out: "places" then has those that are
-- there. Each of the four may be null. p_max_bytes counts weight, and a batch of over twice that comes in slices.
CREATE FUNCTION ${schema}.read_page(p_sequence bigint, p_batch_id bigint, p_through bigint,
    p_needle text, p_regex text, p_patterns text[], p_wanted text, p_max_bytes bigint)
RETURNS TABLE (floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint,
    continuity text, sequence bigint, batch_id bigint, created_at timestamptz, age_ms bigint, size bigint,
    messages bigint, writer uuid, notice text, channels text, channel_indexes integer[], ends integer[], body bytea,
    headers text[], lifetimes bigint[], places integer[])
LANGUAGE plpgsql STABLE SET lock_timeout = '5s'
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
    FROM ${schema}.floor f, ${schema}.head h;

    IF p_sequence = head_sequence THEN
        batch_id := head_batch_id;
    ELSIF p_sequence = floor_sequence THEN
        batch_id := floor_batch_id;
    ELSIF p_sequence > floor_sequence THEN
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
    <<page>>
    WHILE sequence < least(head_sequence, p_through) AND batches_left > 0 LOOP
        stretch_end := head_sequence;
        IF p_patterns IS NOT NULL AND least(head_sequence, p_through) - sequence > few_entries THEN
            SELECT s.after, s.through INTO STRICT skip_to, stretch_end
            FROM ${schema}.stretches(p_patterns, sequence, true) s ORDER BY s.after LIMIT 1;
            IF skip_to > sequence THEN
                SELECT b.last_sequence, b.id INTO STRICT sequence, batch_id FROM ${schema}.batch b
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
            FROM ${schema}.batch b WHERE b.last_sequence > sequence AND b.last_sequence <= stretch_end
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
                    weight := weight + ${schema}.headers_weight(array_to_string(candidate.headers, '":"'));
                END IF;
                IF weight > 2 * slice_bytes AND candidate.messages > 1 THEN
                    EXIT page WHEN page_bytes > 0;
                    -- Each slice decompresses the body from its start, so their number has a bound.
                    part := ${schema}.slice(candidate.last_sequence, (sequence + 2 - candidate.first_sequence)::integer,
                        greatest(slice_bytes, (
                            SELECT octet_length(b.body) / 32 FROM ${schema}.batch b
                            WHERE b.last_sequence = candidate.last_sequence AND pg_column_compression(b.body) IS NOT NULL)));
                    RETURN QUERY
                    SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, sequence + 1, b.id,
                           b.created_at, ${schema}.millis_since(b.created_at),
                           160::bigint + octet_length(part.body) + octet_length(part.channels)
                               + 8 * cardinality(part.ends) + coalesce(pg_column_size(part.headers), 0),
                           cardinality(part.ends)::bigint, b.writer, NULL::text, content.*
                    FROM ${schema}.batch b, (
                        (SELECT * FROM ${schema}.pick(p_wanted, part.channels, part.channel_indexes, part.ends,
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
                           b.created_at, ${schema}.millis_since(b.created_at), b.size, candidate.messages, b.writer,
                           NULL::text, content.*
                    FROM ${schema}.batch b,
                         ${schema}.pick(p_wanted, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes) content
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
               CASE WHEN b.lifetimes IS NOT NULL THEN ${schema}.millis_since(b.created_at) END,
               b.size, b.last_sequence - b.first_sequence + 1, b.writer,
               CASE WHEN octet_length(b.notice) > max_notice_bytes THEN '' ELSE b.notice END,
               b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, NULL::integer[]
        FROM ${schema}.batch b WHERE b.last_sequence = ANY (whole);
    END IF;
    IF unwanted <> '{}' THEN
        RETURN QUERY
        SELECT NULL::bigint, NULL::bigint, NULL::bigint, NULL::bigint, NULL::text, b.first_sequence, b.id, b.created_at,
               NULL::bigint, b.size, b.last_sequence - b.first_sequence + 1, NULL::uuid, NULL::text,
               NULL::text, NULL::integer[], NULL::integer[], NULL::bytea, NULL::text[], NULL::bigint[], '{}'::integer[]
        FROM ${schema}.batch b WHERE b.last_sequence = ANY (unwanted);
    END IF;
    RETURN NEXT;
END $$;

-- The last message of each matching channel, as of a position or, if that is null, the head.
--
-- The first row has the position and its continuity. Each later row is a message, unless it says too_large, which ends
-- the answer. The filters are as for read_page(); a needle with no p_regex stands for a single channel. p_max_bytes
-- bounds the payloads and headers, and apart from them the rest of the weight.
CREATE FUNCTION ${schema}.latest_messages(p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text,
    p_patterns text[], p_max_channels integer, p_max_bytes bigint)
RETURNS TABLE (continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamptz,
    channel text, payload bytea, headers text, remaining_ms bigint, writer uuid)
LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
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
        SELECT h.sequence, h.batch_id INTO STRICT p_sequence, p_batch_id FROM ${schema}.head h;
    END IF;
    SELECT r.continuity, false, p_sequence, p_batch_id, r.floor_sequence
    INTO STRICT continuity, too_large, sequence, batch_id, batches_after
    FROM ${schema}.read(p_sequence, p_batch_id, 0, NULL, NULL, 1) r;
    RETURN NEXT;
    IF continuity <> 'INTACT' OR p_sequence = batches_after THEN
        RETURN;
    END IF;

    SELECT b.first_sequence, b.last_sequence,
           CASE WHEN b.last_sequence > p_sequence THEN b.channel_indexes[:p_sequence - b.first_sequence + 1] END
    INTO final_first, batches_end, divided FROM ${schema}.batch b
    WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1;
    IF p_needle IS NOT NULL AND p_regex IS NULL THEN
        -- A batch that the position divides may have the channel only in its later part.
        batches_after := coalesce(${schema}.last_batch_with(btrim(p_needle, E'\n'), batches_after,
            CASE WHEN divided IS NULL THEN batches_end ELSE final_first - 1 END), batches_end) - 1;
        batches_end := CASE WHEN divided IS NULL THEN batches_after + 1 ELSE batches_end END;
    END IF;

    -- A batch has no more channels than sequences, so one number, the slot, names a batch and a channel's index in it.
    FOR channel, slot IN
        SELECT c.name, c.slot FROM (
            SELECT n.name, max(b.first_sequence + n.index - 1) AS slot
            FROM ${schema}.stretches(CASE WHEN batches_end > batches_after + 1 THEN p_patterns END, batches_after, false) s,
                 LATERAL (SELECT x.first_sequence, x.last_sequence, x.channels FROM ${schema}.batch x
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
            FROM ${schema}.batch b WHERE b.last_sequence >= slot ORDER BY b.last_sequence LIMIT 1;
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
        remaining_ms := b_lifetimes[place] - greatest(0, ${schema}.millis_since(created_at));
        CONTINUE WHEN remaining_ms <= 0;

        sequence := b_first + place - 1;
        headers := b_headers[place];
        payload_start := coalesce(b_ends[place - 1], 0);
        channel_count := channel_count + 1;
        bytes := bytes + b_ends[place] - payload_start + coalesce(octet_length(headers), 0);
        overhead := overhead + 64 + 112 + octet_length(channel)
            + coalesce(${schema}.headers_weight(headers) - octet_length(headers), 0);
        too_large := channel_count > p_max_channels OR greatest(bytes, overhead) > p_max_bytes;
        payload := CASE WHEN NOT too_large
                        THEN substring(b_body FROM payload_start + 1 FOR b_ends[place] - payload_start) END;
        RETURN NEXT;
        EXIT WHEN too_large;
    END LOOP;
END $$;

-- For 0.1.0.
CREATE OR REPLACE FUNCTION ${schema}.latest(
    p_sequence bigint, p_batch_id bigint, p_needle text, p_regex text, p_max_channels integer, p_max_bytes bigint)
RETURNS TABLE (continuity text, too_large boolean, sequence bigint, batch_id bigint, created_at timestamptz,
    channel text, payload bytea, headers text, remaining_ms bigint)
LANGUAGE sql STABLE AS $$
    SELECT l.continuity, l.too_large, l.sequence, l.batch_id, l.created_at, l.channel, l.payload, l.headers, l.remaining_ms
    FROM ${schema}.latest_messages(p_sequence, p_batch_id, p_needle, p_regex, NULL, p_max_channels, p_max_bytes) l
$$;

DO $$ BEGIN PERFORM ${schema}.extend_grants('${schema}.batch', '${schema}.span'); END $$;
