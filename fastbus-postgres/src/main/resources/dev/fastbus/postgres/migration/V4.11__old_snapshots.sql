-- While any transaction holds an old snapshot, the server keeps every row that was deleted or replaced since. Staging
-- and durable listeners leave one behind for each call, so they must find their rows without passing those.

-- Staging ------------------------------------------------------------------------------------------------------------

-- The last row counts. Each replaces the one before under a higher key, so that it is found first.
CREATE TABLE ${schema}.staged_mark (
    id      bigint PRIMARY KEY, -- the last unit that had been moved
    emptied bigint NOT NULL,    -- no unit up to this one is staged, or can still commit
    pending bigint NOT NULL,    -- none up to this one can commit once the holders have ended
    holders text[] NOT NULL,    -- virtual transaction ids
    -- Ids may start again in a copy of the database, and do when their sequence is restarted.
    server  timestamptz NOT NULL DEFAULT pg_postmaster_start_time(),
    file    oid NOT NULL
) WITH (vacuum_truncate = false);

CREATE FUNCTION ${schema}.last_mark() RETURNS SETOF ${schema}.staged_mark LANGUAGE sql STABLE AS $$
    SELECT * FROM (SELECT * FROM ${schema}.staged_mark ORDER BY id DESC LIMIT 1) m
    WHERE m.server = pg_postmaster_start_time() AND m.file = pg_relation_filenode('${schema}.staged_id_seq')
$$;

-- Units commit out of order. But a transaction locks the table before it takes an id, and until others can see its
-- commit, so the locks tell who may yet commit a lower one. The caller holds the log's lock.
CREATE FUNCTION ${schema}.mark_staged(p_moved bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    mark ${schema}.staged_mark;
    open_now text[];
    prepared boolean;
BEGIN
    SELECT * INTO mark FROM ${schema}.last_mark();
    IF NOT FOUND THEN
        DELETE FROM ${schema}.staged_mark m WHERE m.id > 0;
        SELECT 0, 0, 0, '{}' INTO mark.id, mark.emptied, mark.pending, mark.holders;
    END IF;
    SELECT coalesce(array_agg(l.virtualtransaction), '{}'), bool_or(l.pid IS NULL) INTO open_now, prepared
    FROM pg_catalog.pg_locks l
    WHERE l.relation = '${schema}.staged'::regclass AND l.mode = 'RowExclusiveLock'
      AND l.database = (SELECT d.oid FROM pg_catalog.pg_database d WHERE d.datname = current_database())
      AND l.pid IS DISTINCT FROM pg_backend_pid();
    -- A transaction gets another virtual id when it is prepared.
    IF NOT (mark.holders && open_now) AND prepared IS NOT TRUE THEN
        mark.emptied := greatest(mark.emptied, least(CASE WHEN open_now = '{}' THEN p_moved ELSE mark.pending END,
            (SELECT s.id - 1 FROM ${schema}.staged s WHERE s.id > mark.emptied ORDER BY s.id LIMIT 1)));
        mark.pending := p_moved;
        mark.holders := open_now;
    END IF;
    DELETE FROM ${schema}.staged_mark m WHERE m.id = mark.id;
    INSERT INTO ${schema}.staged_mark (id, emptied, pending, holders, file)
    VALUES (greatest(p_moved, mark.id), mark.emptied, mark.pending, mark.holders,
        pg_relation_filenode('${schema}.staged_id_seq'));
END $$;

-- Forgets receipts that have been read, then moves about one batch of the oldest committed units.
CREATE OR REPLACE FUNCTION ${schema}.move_staged(p_timeout_ms integer, p_max_messages integer, p_max_bytes bigint,
    p_read_ids bigint[], p_read_tokens bigint[], OUT more boolean, OUT refused integer, OUT refusal text)
LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- Each is a subtransaction, and past 64 of those every other session's snapshots get slower.
    max_attempts CONSTANT integer := 24;
    ids_between_marks CONSTANT integer := 512;
    mark ${schema}.staged_mark;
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
        DELETE FROM ${schema}.staged_receipt r USING unnest(p_read_ids, p_read_tokens) AS seen (id, token)
        WHERE r.id = seen.id AND r.token = seen.token;
    END IF;
    SELECT * INTO mark FROM ${schema}.last_mark();
    emptied := coalesce(mark.emptied, 0);
    PERFORM FROM ${schema}.staged s WHERE s.id > emptied ORDER BY s.id LIMIT 1;
    IF NOT FOUND THEN
        RETURN;
    END IF;

    PERFORM ${schema}.lock_log(p_timeout_ms);
    SET CONSTRAINTS ALL IMMEDIATE;
    FOR candidate IN
        SELECT s.id, cardinality(s.ends) AS messages,
               octet_length(s.body) + coalesce(pg_column_size(s.headers), 0) AS bytes
        FROM ${schema}.staged s WHERE s.id > emptied ORDER BY s.id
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
    IF newest >= coalesce(mark.id, 0) + ids_between_marks THEN
        PERFORM ${schema}.mark_staged(newest);
    END IF;
END $$;

-- Deletes a bounded number of receipts that nobody came for and of old refusals, and says whether more may be left.
CREATE OR REPLACE FUNCTION ${schema}.purge_staged() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    max_rows CONSTANT integer := 10000;
    receipts integer;
    refusals integer;
BEGIN
    -- Only ids that were set back with setval can get below a mark.
    DELETE FROM ${schema}.staged_mark m WHERE m.emptied >= (SELECT min(s.id) FROM ${schema}.staged s);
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

-- Durable listeners --------------------------------------------------------------------------------------------------

-- The last statement of a listener's transaction, and the first to lock anything that a takeover needs. Should the
-- owner freeze between this and its commit, the server ends its session after one lease. The partitions come sorted.
-- It returns those that it moved, and none if the dead letter is gone.
--
-- p_rows says where each partition's row was left, and "rows" where it is now. That is only a hint: a search by key
-- passes every old version of the row, but finds it wherever it is.
--
-- It serves whoever may update durable_listener, so that an application's role needs no rights on other tables.
CREATE FUNCTION ${schema}.advance_partitions_at(p_name text, p_lease_ms bigint, p_numbers integer[], p_tokens uuid[],
    p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[], p_to_batch_ids bigint[],
    p_letter_sequence bigint, p_letter_batch_id bigint, p_rows text[], OUT moved integer[], OUT rows text[])
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
SET enable_seqscan = off SET enable_tidscan = on SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    caller CONSTANT name := coalesce(nullif(current_setting('role'), 'none')::name, session_user);
    hint tid;
    left_at tid;
BEGIN
    IF NOT has_table_privilege(caller, '${schema}.durable_listener'::regclass, 'UPDATE') THEN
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
            UPDATE ${schema}.durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE ctid = hint AND ((name, token, sequence, batch_id)
                = (p_name, p_tokens[i], p_from_sequences[i], p_from_batch_ids[i])) IS TRUE
            RETURNING ctid INTO left_at;
        END IF;
        IF hint IS NOT NULL AND left_at IS NULL THEN
            UPDATE ${schema}.durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE ctid = hint AND ((name, number, token, sequence, batch_id)
                = (p_name, p_numbers[i], p_tokens[i], p_from_sequences[i], p_from_batch_ids[i])) IS TRUE
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NULL THEN
            UPDATE ${schema}.durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND number = p_numbers[i] AND token = p_tokens[i]
              AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NULL AND p_numbers[i] = 0 THEN
            UPDATE ${schema}.durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND token = p_tokens[i] AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i]
            RETURNING ctid INTO left_at;
        END IF;
        IF left_at IS NOT NULL THEN
            moved := moved || p_numbers[i];
            rows := rows || left_at::text;
        END IF;
    END LOOP;
    IF p_letter_sequence IS NOT NULL AND moved <> '{}' THEN
        DELETE FROM ${schema}.dead_letter WHERE name = p_name AND sequence = p_letter_sequence AND batch_id = p_letter_batch_id;
        IF NOT FOUND THEN
            moved := '{}';
        END IF;
    END IF;
END $$;

CREATE OR REPLACE FUNCTION ${schema}.advance_partitions(p_name text, p_lease_ms bigint, p_numbers integer[],
    p_tokens uuid[], p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[],
    p_to_batch_ids bigint[], p_letter_sequence bigint, p_letter_batch_id bigint) RETURNS integer[] LANGUAGE sql AS $$
    SELECT moved FROM ${schema}.advance_partitions_at(p_name, p_lease_ms, p_numbers, p_tokens, p_from_sequences,
        p_from_batch_ids, p_to_sequences, p_to_batch_ids, p_letter_sequence, p_letter_batch_id, NULL)
$$;

-- Disk use -----------------------------------------------------------------------------------------------------------

-- The size of the schema's files, of the log and of all that has been trimmed from it, and whatever keeps the oldest
-- transaction id in use. Another database's snapshots don't count, but its transactions are in everybody's snapshots.
CREATE FUNCTION ${schema}.footprint(OUT disk_bytes bigint, OUT retained_bytes bigint, OUT trimmed_bytes bigint,
    OUT horizon text, OUT holder text)
LANGUAGE plpgsql STABLE SET lock_timeout = '5s' SET jit = off AS $$
BEGIN
    SELECT sum(pg_total_relation_size(c.oid)) INTO disk_bytes FROM pg_catalog.pg_class c
    WHERE c.relnamespace = '${schema}'::regnamespace AND c.relkind = 'r';
    SELECT h.total_size - f.total_size, f.total_size INTO retained_bytes, trimmed_bytes
    FROM ${schema}.floor f, ${schema}.head h;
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

-- Grants -------------------------------------------------------------------------------------------------------------

-- 0.1.0 moves staged units through the same function, so whoever may write receipts may write marks.
DO $$
DECLARE
    added CONSTANT regprocedure := '${schema}.advance_partitions_at'::regproc::oid;
    known record;
BEGIN
    PERFORM ${schema}.extend_grants('${schema}.staged_receipt', '${schema}.staged_mark');
    FOR known IN
        SELECT a.grantee FROM pg_catalog.pg_proc f, aclexplode(coalesce(f.proacl, acldefault('f', f.proowner))) a
        WHERE f.oid = '${schema}.advance_partitions'::regproc
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', added,
            CASE WHEN known.grantee = 0 THEN 'PUBLIC' ELSE known.grantee::regrole::text END);
    END LOOP;
END $$;
