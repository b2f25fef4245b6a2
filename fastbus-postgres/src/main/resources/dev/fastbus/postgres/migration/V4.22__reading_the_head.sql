-- read_page() for a reader that skips no batch. One that keeps up has usually been woken for one small batch, which this
-- finds with one query instead of four. That batch and the page are then one row, and the page ends at the head.
CREATE FUNCTION ${schema}.read_live(p_sequence bigint, p_batch_id bigint, p_wanted text, p_max_bytes bigint)
RETURNS TABLE (floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint,
    continuity text, sequence bigint, batch_id bigint, created_at timestamptz, age_ms bigint, size bigint,
    messages bigint, writer uuid, notice text, channels text, channel_indexes integer[], ends integer[], body bytea,
    headers text[], lifetimes bigint[], places integer[])
LANGUAGE plpgsql STABLE SET lock_timeout = '5s'
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    RETURN QUERY
    SELECT f.sequence, f.batch_id, b.last_sequence, b.id, 'INTACT', b.first_sequence, b.id, b.created_at,
           CASE WHEN b.lifetimes IS NOT NULL THEN ${schema}.millis_since(b.created_at) END, b.size, NULL::bigint,
           b.writer, NULL::text, b.channels, b.channel_indexes, b.ends, b.body, b.headers, b.lifetimes, NULL::integer[]
    FROM ${schema}.floor f, (SELECT * FROM ${schema}.batch x ORDER BY x.last_sequence DESC LIMIT 1) b
    WHERE b.first_sequence = p_sequence + 1
      AND p_batch_id = (SELECT x.id FROM ${schema}.batch x WHERE x.last_sequence = p_sequence)
      -- There is nothing to slice, to pick from or to leave out.
      AND (b.first_sequence = b.last_sequence OR b.size <= 2048) AND b.notice IS NULL
      AND (p_wanted IS NULL OR b.channels ~ p_wanted COLLATE "C");
    IF NOT FOUND THEN
        RETURN QUERY
        SELECT * FROM ${schema}.read_page(p_sequence, p_batch_id, 9223372036854775807, NULL, NULL, NULL, p_wanted, p_max_bytes);
    END IF;
END $$;

DO $$ BEGIN PERFORM ${schema}.extend_grants(NULL, NULL); END $$;
