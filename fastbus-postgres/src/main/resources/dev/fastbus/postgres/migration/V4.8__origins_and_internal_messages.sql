-- Who sent a message, and fastbus's own messages. docs/storage.md explains both.

-- An internal channel begins with a dot. A message that was staged has its origin in a header.
CREATE OR REPLACE VIEW ${schema}.message AS
SELECT b.first_sequence + m.number - 1 AS sequence,
       whole.names[m.channel_index] COLLATE "default" AS channel,
       substring(whole.body FROM m.start + 1 FOR m.stop - m.start) AS payload,
       coalesce(CASE WHEN b.writer IS NULL THEN m.headers::jsonb - 'fastbus-origin' ELSE m.headers::jsonb END, '{}')
           AS headers,
       b.created_at
FROM ${schema}.batch b
-- The concatenation fetches the body, and OFFSET 0 makes that happen once a batch instead of once a message.
CROSS JOIN LATERAL (
    SELECT b.body || ''::bytea AS body, string_to_array(btrim(b.channels, E'\n'), E'\n') AS names OFFSET 0
) whole
CROSS JOIN LATERAL unnest(b.channel_indexes, 0 || b.ends[:cardinality(b.ends) - 1], b.ends, b.headers)
    WITH ORDINALITY AS m (channel_index, start, stop, headers, number)
WHERE b.notice IS NULL AND NOT starts_with(whole.names[m.channel_index], '.');

CREATE FUNCTION ${schema}.writer_at(p_sequence bigint) RETURNS uuid LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT b.writer FROM ${schema}.batch b WHERE b.last_sequence >= p_sequence ORDER BY b.last_sequence LIMIT 1);
END $$;

-- It gains the column writer.
DROP FUNCTION ${schema}.read_page(bigint, bigint, bigint, text, text, bigint);

-- As read(), which 0.1.0 calls, but p_max_bytes counts weight, and a batch of over twice that comes a slice at a time.
CREATE FUNCTION ${schema}.read_page(
    p_sequence bigint, p_batch_id bigint, p_through bigint, p_needle text, p_regex text, p_max_bytes bigint)
RETURNS TABLE (floor_sequence bigint, floor_batch_id bigint, head_sequence bigint, head_batch_id bigint,
    continuity text, sequence bigint, batch_id bigint, created_at timestamptz, age_ms bigint, size bigint,
    channels text, channel_indexes integer[], ends integer[], body bytea, headers text[], lifetimes bigint[],
    notice text, writer uuid)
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
        SELECT b.first_sequence, b.last_sequence, b.id, b.created_at, b.size, b.headers, b.writer,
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
                       NULL::text, candidate.writer;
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
               CASE WHEN octet_length(b.notice) > max_notice_bytes THEN '' ELSE b.notice END, b.writer
        FROM ${schema}.batch b WHERE b.last_sequence = ANY (wanted) ORDER BY b.last_sequence;
    END IF;
END $$;

-- Gives a new table or view the grants of the one that it is most like, and lets whoever may call range() call every
-- function that runs with its caller's rights, which opens no table to anybody. Migrations end with it.
CREATE FUNCTION ${schema}.extend_grants(p_known regclass, p_added regclass) RETURNS void LANGUAGE plpgsql AS $$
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
        WHERE known.oid = '${schema}.range()'::regprocedure AND pg_catalog.pg_has_role(f.proowner, 'USAGE')
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', missing.privilege, missing.object,
            CASE WHEN missing.grantee = 0 THEN 'PUBLIC' ELSE missing.grantee::regrole::text END);
    END LOOP;
END $$;

DO $$ BEGIN PERFORM ${schema}.extend_grants(NULL, NULL); END $$;
