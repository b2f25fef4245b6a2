-- The last message of each matching channel, as of a position or, if that is null, the head.
--
-- The first row has the position and its continuity. Each later row is a message, unless it says too_large, which
-- ends the answer. p_needle and p_regex are as for read(); a needle alone stands for a single channel.
-- The search reads only the column "channels", and of a body only the payloads that it returns.
CREATE FUNCTION ${schema}.latest(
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
        too_large := channel_count > p_max_channels OR bytes > p_max_bytes;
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
