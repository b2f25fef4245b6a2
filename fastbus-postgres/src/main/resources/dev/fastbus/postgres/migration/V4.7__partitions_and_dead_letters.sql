-- Partitions, dead letters and keys. The Javadoc of DurableStore says what each operation promises.
--
-- A listener with one partition keeps its position, token and lease where 0.1.0 has them, so that the two versions can
-- take it from each other. The view listener_partition hides that from readers, and put_partition from writers.
--
-- Locks are taken in the order durable_listener, durable_partition by number, durable_lease. What the lease thread
-- calls passes over a locked position instead of waiting, since one thread keeps all of an instance's leases.

-- Running instances hold these briefly, in every order, and senders never do. Taking all or none, with short waits,
-- neither deadlocks with them nor leaves their leases queued behind a long reader such as a backup.
DO $$
BEGIN
    FOR attempt IN 1 .. 100 LOOP
        BEGIN
            SET LOCAL lock_timeout = '100ms';
            LOCK ${schema}.listener, ${schema}.retention;
            SET LOCAL lock_timeout = 0;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(0.2);
        END;
    END LOOP;
    RAISE 'A long transaction, such as a backup, is using the tables of durable listeners' USING ERRCODE = 'lock_not_available';
END $$;

-- One row for each instance that declares a listener: its lease on all the partitions that it owns.
CREATE TABLE ${schema}.durable_member (
    name       text COLLATE "C" REFERENCES ${schema}.durable_listener ON DELETE CASCADE,
    id         uuid,
    label      text NOT NULL,
    since      bigint NOT NULL,
    accepting  boolean NOT NULL,
    renewed_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL,
    PRIMARY KEY (name, id)
) WITH (fillfactor = 20);

CREATE TABLE ${schema}.durable_partition (
    name              text COLLATE "C" REFERENCES ${schema}.durable_listener ON DELETE CASCADE,
    number            integer,
    token             uuid NOT NULL,
    sequence          bigint,          -- null for a listener's only partition
    batch_id          bigint,
    owner             uuid,
    -- The columns after these two count only at this position, so saving a position needn't clear them.
    marked_sequence   bigint NOT NULL,
    marked_batch_id   bigint NOT NULL,
    crashes           integer NOT NULL DEFAULT 0,
    failure           text,
    gap_reason        text,
    gap_missed        bigint,
    obstacle_sequence bigint,
    obstacle_batch_id bigint,
    PRIMARY KEY (name, number)
) WITH (fillfactor = 20);

CREATE TABLE ${schema}.dead_letter (
    name       text COLLATE "C" REFERENCES ${schema}.durable_listener ON DELETE CASCADE,
    sequence   bigint,
    batch_id   bigint,
    channel    text NOT NULL,
    payload    bytea NOT NULL,
    headers    text NOT NULL,
    key_hash   bigint NOT NULL,
    created_at timestamptz NOT NULL,
    attempts   integer NOT NULL,
    error_type text NOT NULL,
    error      bytea NOT NULL,         -- UTF-8, since an exception's message may hold what text cannot
    failed_at  timestamptz NOT NULL DEFAULT clock_timestamp(),
    retrying   boolean NOT NULL DEFAULT false,
    retry_calls integer NOT NULL DEFAULT 0,
    PRIMARY KEY (name, sequence, batch_id)
);

CREATE INDEX dead_letter_retries ON ${schema}.dead_letter (name) WHERE retrying;

-- Here and not beside the position, where a change would conflict with a listener's transaction.
ALTER TABLE ${schema}.durable_lease
    ADD partitions integer NOT NULL DEFAULT 1,
    ADD declared integer NOT NULL DEFAULT 1,
    ADD paused boolean NOT NULL DEFAULT false;

-- Reading ------------------------------------------------------------------------------------------------------------

-- When 0.1.0 takes a listener it changes the token, and so leaves this version's row for it behind.
CREATE VIEW ${schema}.listener_partition AS
SELECT d.name, d.pattern, l.partitions, l.declared, l.paused,
       coalesce(p.number, 0) AS number,
       coalesce(p.sequence, d.sequence) AS sequence,
       coalesce(p.batch_id, d.batch_id) AS batch_id,
       coalesce(p.token, d.token) AS token,
       p.owner,
       coalesce(CASE WHEN l.partitions = 1 THEN l.expires_at ELSE m.expires_at END > clock_timestamp(), false) AS owned,
       CASE WHEN mark.holds THEN p.crashes ELSE 0 END AS crashes,
       CASE WHEN mark.holds THEN p.failure ELSE l.failure END AS failure,
       CASE WHEN mark.holds THEN p.gap_reason END AS gap_reason,
       CASE WHEN mark.holds THEN p.gap_missed END AS gap_missed,
       CASE WHEN mark.holds THEN p.obstacle_sequence END AS obstacle_sequence,
       CASE WHEN mark.holds THEN p.obstacle_batch_id END AS obstacle_batch_id
FROM ${schema}.durable_listener d
JOIN ${schema}.durable_lease l ON l.name = d.name
LEFT JOIN ${schema}.durable_partition p ON p.name = d.name AND (l.partitions > 1 OR p.token = d.token)
LEFT JOIN ${schema}.durable_member m ON m.name = p.name AND m.id = p.owner
CROSS JOIN LATERAL (
    SELECT p.marked_sequence = coalesce(p.sequence, d.sequence) AND p.marked_batch_id = coalesce(p.batch_id, d.batch_id)
) mark (holds);

CREATE OR REPLACE VIEW ${schema}.listener AS
SELECT DISTINCT ON (v.name) v.name, v.pattern, v.sequence, v.batch_id, v.token,
       bool_or(v.owned) OVER same AS owned, min(v.failure) OVER same AS failure
FROM ${schema}.listener_partition v
WINDOW same AS (PARTITION BY v.name)
ORDER BY v.name, v.sequence;

COMMENT ON VIEW ${schema}.listener IS 'One row per durable listener, at the position of its slowest partition.';

-- What belongs to the listener as a whole comes with its first partition.
CREATE VIEW ${schema}.listener_state AS
SELECT v.*, m.member_ids, m.member_labels, m.member_accepting, r.retry_sequences, r.retry_batch_ids, r.retry_hashes,
       (SELECT count(*) FROM ${schema}.dead_letter x WHERE v.number = 0 AND x.name = v.name) AS dead_letters
FROM ${schema}.listener_partition v
CROSS JOIN LATERAL (
    SELECT array_agg(x.id ORDER BY x.since, x.id), array_agg(x.label ORDER BY x.since, x.id),
           array_agg(x.accepting ORDER BY x.since, x.id)
    FROM ${schema}.durable_member x WHERE v.number = 0 AND x.name = v.name AND x.expires_at > clock_timestamp()
) m (member_ids, member_labels, member_accepting)
CROSS JOIN LATERAL (
    SELECT array_agg(x.sequence ORDER BY x.sequence, x.batch_id), array_agg(x.batch_id ORDER BY x.sequence, x.batch_id),
           array_agg(x.key_hash ORDER BY x.sequence, x.batch_id)
    FROM ${schema}.dead_letter x WHERE v.number = 0 AND x.name = v.name AND x.retrying
) r (retry_sequences, retry_batch_ids, retry_hashes);

-- Changing one partition ---------------------------------------------------------------------------------------------

-- Locks and returns those partitions that have the given tokens and that nobody else has locked.
CREATE FUNCTION ${schema}.lock_partitions(p_name text, p_numbers integer[], p_tokens uuid[])
RETURNS SETOF ${schema}.listener_partition LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    locked integer[];
BEGIN
    IF (SELECT l.partitions = 1 FROM ${schema}.durable_lease l WHERE l.name = p_name) THEN
        locked := ARRAY(SELECT 0 FROM ${schema}.durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE SKIP LOCKED);
    ELSE
        locked := ARRAY(
            SELECT p.number FROM ${schema}.durable_partition p
            WHERE p.name = p_name AND p.token = p_tokens[array_position(p_numbers, p.number)]
            FOR NO KEY UPDATE SKIP LOCKED);
    END IF;
    RETURN QUERY SELECT * FROM ${schema}.listener_partition v
    WHERE v.name = p_name AND v.number = ANY (locked) AND v.token = p_tokens[array_position(p_numbers, v.number)]
    ORDER BY v.number;
END $$;

-- Writes back a row of the view. The caller has locked the partition.
CREATE FUNCTION ${schema}.put_partition(p ${schema}.listener_partition) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO ${schema}.durable_partition VALUES (p.name, p.number, p.token,
        CASE WHEN p.partitions > 1 THEN p.sequence END, CASE WHEN p.partitions > 1 THEN p.batch_id END, p.owner,
        p.sequence, p.batch_id, p.crashes, p.failure, p.gap_reason, p.gap_missed, p.obstacle_sequence, p.obstacle_batch_id)
    ON CONFLICT (name, number) DO UPDATE SET token = excluded.token, sequence = excluded.sequence,
        batch_id = excluded.batch_id, owner = excluded.owner, marked_sequence = p.sequence, marked_batch_id = p.batch_id,
        crashes = p.crashes, failure = p.failure, gap_reason = p.gap_reason, gap_missed = p.gap_missed,
        obstacle_sequence = p.obstacle_sequence, obstacle_batch_id = p.obstacle_batch_id;
    IF p.partitions = 1 THEN
        UPDATE ${schema}.durable_listener d SET token = p.token, sequence = p.sequence, batch_id = p.batch_id
        WHERE d.name = p.name AND d.token <> p.token;
        UPDATE ${schema}.durable_lease l
        SET token = CASE WHEN p.owner IS NOT NULL THEN p.token END, failure = NULL, expires_at = coalesce(
            (SELECT m.expires_at FROM ${schema}.durable_member m WHERE m.name = p.name AND m.id = p.owner), '-infinity')
        WHERE l.name = p.name;
    END IF;
END $$;

-- Leaves a partition at a position with a new token, and nothing else.
CREATE FUNCTION ${schema}.reset_partition(p_name text, p_partitions integer, p_number integer, p_sequence bigint,
    p_batch_id bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    p ${schema}.listener_partition;
BEGIN
    SELECT p_name, p_partitions, p_number, p_sequence, p_batch_id, gen_random_uuid(), 0
    INTO p.name, p.partitions, p.number, p.sequence, p.batch_id, p.token, p.crashes;
    PERFORM ${schema}.put_partition(p);
END $$;

-- Owners -------------------------------------------------------------------------------------------------------------

-- A lease that ends this much later than a new one would was renewed while the clock was ahead.
CREATE FUNCTION ${schema}.shorten_leases(p_names text[], p_lease_ms bigint) RETURNS void LANGUAGE sql AS $$
    UPDATE ${schema}.durable_lease SET expires_at = clock_timestamp() + p_lease_ms * interval '1 ms'
    WHERE name = ANY (ARRAY(
        SELECT l.name FROM ${schema}.durable_lease l
        WHERE l.name = ANY (p_names)
          AND l.expires_at > clock_timestamp() + p_lease_ms * interval '1 ms' + interval '10 minutes'
        FOR UPDATE SKIP LOCKED))
$$;

CREATE FUNCTION ${schema}.renew_listeners(p_member uuid, p_label text, p_since bigint, p_lease_ms bigint,
    p_names text[], p_accepting boolean[]) RETURNS SETOF ${schema}.listener_state LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    expiry CONSTANT timestamptz := moment + p_lease_ms * interval '1 ms';
BEGIN
    PERFORM ${schema}.shorten_leases(p_names, p_lease_ms);
    UPDATE ${schema}.durable_lease l SET expires_at = expiry FROM ${schema}.durable_partition p
    WHERE l.name = ANY (p_names) AND p.name = l.name AND p.owner = p_member AND p.token = l.token;
    INSERT INTO ${schema}.durable_member
    SELECT d.name, p_member, p_label, p_since, p_accepting[array_position(p_names, d.name::text COLLATE "default")],
           moment, expiry
    FROM ${schema}.durable_listener d WHERE d.name = ANY (p_names)
    ON CONFLICT (name, id) DO UPDATE SET accepting = excluded.accepting, renewed_at = moment, expires_at = expiry;
    DELETE FROM ${schema}.durable_member WHERE (name, id) IN (
        SELECT m.name, m.id FROM ${schema}.durable_member m
        WHERE m.name = ANY (p_names) AND (m.expires_at < moment OR m.renewed_at > moment + interval '10 minutes')
        FOR UPDATE SKIP LOCKED);
    RETURN QUERY SELECT * FROM ${schema}.listener_state s WHERE s.name = ANY (p_names);
END $$;

CREATE FUNCTION ${schema}.claim_partitions(p_name text, p_pattern text, p_member uuid, p_token uuid, p_head bigint,
    p_numbers integer[], p_tokens uuid[]) RETURNS SETOF ${schema}.listener_partition LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    p ${schema}.listener_partition;
BEGIN
    -- Keeps an only partition's owner from renewing between the look at its lease and the claim.
    PERFORM FROM ${schema}.durable_lease l WHERE l.name = p_name AND l.partitions = 1 FOR UPDATE SKIP LOCKED;
    IF FOUND OR (SELECT l.partitions > 1 FROM ${schema}.durable_lease l WHERE l.name = p_name) THEN
        FOR p IN SELECT * FROM ${schema}.lock_partitions(p_name, p_numbers, p_tokens) v WHERE NOT (v.owned OR v.paused) LOOP
            IF p.owner <> p_member AND p.sequence <> p_head THEN
                p.crashes := p.crashes + 1;
            END IF;
            p.owner := p_member;
            p.token := p_token;
            PERFORM ${schema}.put_partition(p);
            IF p.pattern <> p_pattern THEN
                UPDATE ${schema}.durable_listener SET pattern = p_pattern WHERE name = (
                    SELECT d.name FROM ${schema}.durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE SKIP LOCKED);
            END IF;
        END LOOP;
    END IF;
    RETURN QUERY SELECT * FROM ${schema}.listener_partition v WHERE v.name = p_name AND v.number = ANY (p_numbers);
END $$;

CREATE FUNCTION ${schema}.release_partitions(p_name text, p_numbers integer[], p_tokens uuid[], p_failure text,
    p_gap_reason text, p_gap_missed bigint, p_sequence bigint, p_batch_id bigint,
    p_saved_numbers integer[], p_saved_sequences bigint[], p_saved_batch_ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    p ${schema}.listener_partition;
BEGIN
    FOR p IN SELECT * FROM ${schema}.lock_partitions(p_name, p_numbers, p_tokens) LOOP
        p.owner := NULL;
        IF (p_failure IS NOT NULL OR p_gap_reason IS NOT NULL) AND (p.number, p.sequence, p.batch_id) IN (
                SELECT * FROM unnest(p_saved_numbers, p_saved_sequences, p_saved_batch_ids)) THEN
            SELECT p_failure, p_gap_reason, p_gap_missed, p_sequence, p_batch_id
            INTO p.failure, p.gap_reason, p.gap_missed, p.obstacle_sequence, p.obstacle_batch_id;
        END IF;
        PERFORM ${schema}.put_partition(p);
    END LOOP;
END $$;

-- The last statement of a listener's transaction, and the first to lock anything that a takeover needs. Should the
-- owner freeze between this and its commit, the server ends its session after one lease. The partitions come sorted.
-- It returns those that it moved, and none if the dead letter is gone.
--
-- It serves whoever may update durable_listener, so that an application's role needs no rights on the tables above.
CREATE FUNCTION ${schema}.advance_partitions(p_name text, p_lease_ms bigint, p_numbers integer[], p_tokens uuid[],
    p_from_sequences bigint[], p_from_batch_ids bigint[], p_to_sequences bigint[], p_to_batch_ids bigint[],
    p_letter_sequence bigint, p_letter_batch_id bigint) RETURNS integer[] LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
DECLARE
    caller CONSTANT name := coalesce(nullif(current_setting('role'), 'none')::name, session_user);
    moved integer[] := '{}';
BEGIN
    IF NOT has_table_privilege(caller, '${schema}.durable_listener'::regclass, 'UPDATE') THEN
        RAISE 'permission denied for table durable_listener' USING ERRCODE = 'insufficient_privilege';
    END IF;
    PERFORM set_config('idle_in_transaction_session_timeout', p_lease_ms::text, true);
    FOR i IN 1 .. cardinality(p_numbers) LOOP
        UPDATE ${schema}.durable_partition SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
        WHERE name = p_name AND number = p_numbers[i] AND token = p_tokens[i]
          AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i];
        IF NOT FOUND AND p_numbers[i] = 0 THEN
            UPDATE ${schema}.durable_listener SET sequence = p_to_sequences[i], batch_id = p_to_batch_ids[i]
            WHERE name = p_name AND token = p_tokens[i] AND sequence = p_from_sequences[i] AND batch_id = p_from_batch_ids[i];
        END IF;
        IF FOUND THEN
            moved := moved || p_numbers[i];
        END IF;
    END LOOP;
    IF p_letter_sequence IS NOT NULL AND moved <> '{}' THEN
        DELETE FROM ${schema}.dead_letter WHERE name = p_name AND sequence = p_letter_sequence AND batch_id = p_letter_batch_id;
        IF NOT FOUND THEN
            RETURN '{}';
        END IF;
    END IF;
    RETURN moved;
END $$;

CREATE FUNCTION ${schema}.repartition_listener(p_name text) RETURNS boolean LANGUAGE plpgsql SET jit = off AS $$
DECLARE
    lease ${schema}.durable_lease;
    p ${schema}.listener_partition;
BEGIN
    SELECT l.* INTO lease FROM ${schema}.durable_listener d JOIN ${schema}.durable_lease l USING (name)
    WHERE name = p_name AND l.declared <> l.partitions FOR NO KEY UPDATE SKIP LOCKED;
    IF NOT FOUND OR lease.partitions > 1 AND lease.partitions <> cardinality(ARRAY(
            SELECT 1 FROM ${schema}.durable_partition x WHERE x.name = p_name FOR UPDATE SKIP LOCKED)) THEN
        RETURN false;
    END IF;
    SELECT * INTO p FROM ${schema}.listener_partition v WHERE v.name = p_name AND v.number = 0;
    IF EXISTS (SELECT FROM ${schema}.listener_partition v
               WHERE v.name = p_name AND (v.owned OR (v.sequence, v.batch_id) <> (p.sequence, p.batch_id))) THEN
        RETURN false;
    END IF;
    DELETE FROM ${schema}.durable_partition WHERE name = p_name;
    UPDATE ${schema}.durable_listener SET token = DEFAULT WHERE name = p_name;
    UPDATE ${schema}.durable_lease SET partitions = declared, token = NULL, expires_at = DEFAULT, failure = NULL
    WHERE name = p_name;
    PERFORM ${schema}.reset_partition(p_name, lease.declared, n, p.sequence, p.batch_id)
    FROM generate_series(0, lease.declared - 1) n;
    RETURN true;
END $$;

CREATE FUNCTION ${schema}.add_dead_letter(p_name text, p_lease_ms bigint, p_number integer, p_token uuid,
    p_from_sequence bigint, p_from_batch_id bigint, p_sequence bigint, p_batch_id bigint, p_limit integer,
    p_channel text, p_payload bytea, p_headers text, p_key_hash bigint, p_created_at timestamptz, p_attempts integer,
    p_error_type text, p_error bytea) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    -- The foreign key would take this last, and deadlock with the listener's deletion.
    PERFORM FROM ${schema}.durable_listener WHERE name = p_name FOR KEY SHARE;
    IF ${schema}.advance_partitions(p_name, p_lease_ms, ARRAY[p_number], ARRAY[p_token], ARRAY[p_from_sequence],
            ARRAY[p_from_batch_id], ARRAY[p_from_sequence], ARRAY[p_from_batch_id], NULL, NULL) = '{}' THEN
        RETURN 'FENCED';
    END IF;
    -- Partitions count one after another.
    PERFORM FROM ${schema}.durable_lease WHERE name = p_name FOR UPDATE;
    DELETE FROM ${schema}.dead_letter WHERE name = p_name AND sequence = p_sequence AND batch_id = p_batch_id;
    IF NOT FOUND AND (SELECT count(*) FROM ${schema}.dead_letter WHERE name = p_name) >= p_limit THEN
        RETURN 'FULL';
    END IF;
    INSERT INTO ${schema}.dead_letter VALUES (p_name, p_sequence, p_batch_id, p_channel, p_payload, p_headers, p_key_hash,
        p_created_at, p_attempts, p_error_type, p_error);
    PERFORM ${schema}.advance_partitions(p_name, p_lease_ms, ARRAY[p_number], ARRAY[p_token], ARRAY[p_from_sequence],
        ARRAY[p_from_batch_id], ARRAY[p_sequence], ARRAY[p_batch_id], NULL, NULL);
    RETURN 'KEPT';
END $$;

-- Operators ----------------------------------------------------------------------------------------------------------

-- Sets the declared number of partitions, the pause, or both. An owner of 0.1.0 knows neither, so it loses its lease's
-- token: it then finishes its call and gives up, and the lease runs out.
CREATE FUNCTION ${schema}.steer_listener(p_name text, p_declared integer, p_paused boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
BEGIN
    UPDATE ${schema}.durable_lease l SET declared = coalesce(p_declared, l.declared), paused = coalesce(p_paused, l.paused)
    WHERE l.name = p_name AND (l.declared <> p_declared OR l.paused <> p_paused);
    IF FOUND THEN
        UPDATE ${schema}.durable_lease l SET token = NULL
        WHERE l.name = p_name AND (l.declared > 1 OR l.paused)
          AND NOT EXISTS (SELECT FROM ${schema}.durable_partition p WHERE p.name = l.name AND p.token = l.token);
    END IF;
    RETURN EXISTS (SELECT FROM ${schema}.durable_lease l WHERE l.name = p_name);
END $$;

-- Waits for all of a listener's partitions, and returns them.
CREATE FUNCTION ${schema}.lock_listener(p_timeout_ms integer, p_name text) RETURNS SETOF ${schema}.listener_partition
LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    PERFORM ${schema}.prepare_to_lock(p_timeout_ms);
    PERFORM FROM ${schema}.durable_listener d WHERE d.name = p_name FOR NO KEY UPDATE;
    PERFORM FROM ${schema}.durable_partition p WHERE p.name = p_name ORDER BY p.number FOR NO KEY UPDATE;
    RETURN QUERY SELECT * FROM ${schema}.listener_partition v WHERE v.name = p_name;
END $$;

CREATE OR REPLACE FUNCTION ${schema}.move_listener(p_timeout_ms integer, p_name text, p_sequence bigint, p_batch_id bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM ${schema}.reset_partition(p_name, v.partitions, v.number, p_sequence, p_batch_id)
    FROM ${schema}.lock_listener(p_timeout_ms, p_name) v;
    RETURN FOUND;
END $$;

CREATE FUNCTION ${schema}.restart_listener(p_timeout_ms integer, p_name text, p_skip bigint) RETURNS integer
LANGUAGE plpgsql AS $$
DECLARE
    restarted integer;
BEGIN
    PERFORM ${schema}.reset_partition(p_name, v.partitions, v.number, coalesce(p_skip, v.sequence),
        CASE WHEN p_skip IS NULL THEN v.batch_id ELSE v.obstacle_batch_id END)
    FROM ${schema}.lock_listener(p_timeout_ms, p_name) v
    WHERE v.failure IS NOT NULL AND (p_skip IS NULL OR v.obstacle_sequence = p_skip);
    GET DIAGNOSTICS restarted = ROW_COUNT;
    UPDATE ${schema}.durable_partition SET crashes = 0 WHERE name = p_name AND crashes > 0 AND owner IS NULL AND restarted > 0;
    RETURN restarted;
END $$;

-- Only 0.1.0 calls this. It gets no listener that is paused, or has or is to have several partitions.
CREATE OR REPLACE FUNCTION ${schema}.acquire_listener(p_name text, p_token uuid, p_lease_ms bigint, p_pattern text)
RETURNS SETOF ${schema}.listener LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    PERFORM ${schema}.shorten_leases(ARRAY[p_name], p_lease_ms);
    PERFORM FROM ${schema}.durable_listener d JOIN ${schema}.durable_lease l USING (name)
    WHERE name = p_name AND l.expires_at <= clock_timestamp() AND l.partitions = 1 AND l.declared = 1 AND NOT l.paused
    FOR NO KEY UPDATE SKIP LOCKED;
    IF FOUND THEN
        UPDATE ${schema}.durable_listener SET token = p_token, pattern = p_pattern WHERE name = p_name;
        UPDATE ${schema}.durable_lease
        SET token = p_token, expires_at = clock_timestamp() + p_lease_ms * interval '1 ms', failure = NULL
        WHERE name = p_name;
    END IF;
    RETURN QUERY SELECT * FROM ${schema}.listener WHERE name = p_name;
END $$;

-- Retention ----------------------------------------------------------------------------------------------------------

ALTER TABLE ${schema}.retention ADD keep_unhandled boolean;

CREATE VIEW ${schema}.listener_backlog AS
SELECT l.name, l.sequence, greatest(r.head_sequence - l.sequence, 0) AS entries,
       coalesce(r.total_size - (b.total_size - b.size), 0) AS bytes,
       greatest(extract(epoch FROM now() - b.created_at) * 1000, 0)::bigint AS age_ms,
       l.sequence < f.sequence AS overtaken
FROM ${schema}.listener l
CROSS JOIN ${schema}.floor f
CROSS JOIN (SELECT h.sequence, h.total_size FROM ${schema}.head h) r (head_sequence, total_size)
LEFT JOIN LATERAL (
    SELECT x.created_at, x.size, x.total_size FROM ${schema}.batch x
    WHERE x.last_sequence > l.sequence ORDER BY x.last_sequence LIMIT 1) b ON true;

-- Raises an age limit until it spares the first batch after a sequence, for the rest of this transaction. A trim stops
-- at the first batch that it keeps.
CREATE FUNCTION ${schema}.age_sparing(p_max_age_ms bigint, p_sequence bigint) RETURNS bigint LANGUAGE sql STABLE AS $$
    SELECT greatest(p_max_age_ms, (
        SELECT ceil(extract(epoch FROM now() - b.created_at) * 1000)::bigint + 1 FROM ${schema}.batch b
        WHERE b.last_sequence > p_sequence ORDER BY b.last_sequence LIMIT 1))
    WHERE p_max_age_ms IS NOT NULL
$$;

-- For 0.1.0, which now follows the stored keep_unhandled as well.
CREATE OR REPLACE FUNCTION ${schema}.trim(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint,
    OUT entries bigint, OUT bytes bigint, OUT more boolean)
LANGUAGE plpgsql AS $$
DECLARE
    no_limit CONSTANT bigint := 9223372036854775807;
    stored ${schema}.retention;
BEGIN
    SELECT * INTO STRICT stored FROM ${schema}.retention;
    SELECT * INTO entries, bytes, more FROM ${schema}.trim_beyond(p_timeout_ms,
        ${schema}.age_sparing(
            CASE WHEN p_max_age_ms IS NOT NULL THEN nullif(greatest(p_max_age_ms, stored.max_age_ms), no_limit) END,
            (SELECT min(l.sequence) FROM ${schema}.listener l WHERE stored.keep_unhandled)),
        CASE WHEN p_max_bytes IS NOT NULL THEN greatest(p_max_bytes, stored.max_bytes) END,
        p_through);
END $$;

-- Keys from SQL ------------------------------------------------------------------------------------------------------

CREATE FUNCTION ${schema}.broadcast(channel text, payload bytea, key text) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET enable_seqscan = off AS $$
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
    PERFORM ${schema}.broadcast(channel, payload);
    staged_id := currval('${schema}.staged_id_seq');
    UPDATE ${schema}.staged s SET headers = ARRAY[header] WHERE s.id = staged_id;
END $$;

CREATE FUNCTION ${schema}.broadcast(channel text, payload text, key text) RETURNS void LANGUAGE sql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT ${schema}.broadcast(channel, convert_to(payload, 'UTF8'), key)
$$;

REVOKE ALL ON FUNCTION ${schema}.broadcast(text, bytea, text), ${schema}.broadcast(text, text, text) FROM PUBLIC;

COMMENT ON FUNCTION ${schema}.broadcast(text, bytea, text) IS 'Broadcasts bytes with a key if the transaction commits.';
COMMENT ON FUNCTION ${schema}.broadcast(text, text, text) IS 'Broadcasts text with a key if the transaction commits.';

-- Grants -------------------------------------------------------------------------------------------------------------

-- Each new object gets the grants of the one that it is most like. Dead letters hold payloads, as the log does. The
-- functions that run with the caller's rights open no table to anybody.
DO $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT a.privilege_type AS privilege, 'TABLE ${schema}.' || kin.added AS object, a.grantee
        FROM (VALUES ('durable_lease', 'durable_member'), ('durable_lease', 'durable_partition'), ('batch', 'dead_letter'),
                     ('listener', 'listener_partition'), ('listener', 'listener_state'),
                     ('listener', 'listener_backlog')) kin (known, added)
        JOIN pg_catalog.pg_class c ON c.oid = ('${schema}.' || kin.known)::regclass
        CROSS JOIN pg_catalog.aclexplode(coalesce(c.relacl, pg_catalog.acldefault('r', c.relowner))) a
        UNION
        SELECT 'EXECUTE', 'FUNCTION ' || f.oid::regprocedure::text, a.grantee
        FROM pg_catalog.pg_proc known
        CROSS JOIN pg_catalog.aclexplode(coalesce(known.proacl, pg_catalog.acldefault('f', known.proowner))) a
        JOIN pg_catalog.pg_proc f ON f.pronamespace = known.pronamespace AND CASE known.proname
            WHEN 'range' THEN f.prokind = 'f' AND NOT f.prosecdef
            WHEN 'advance_listener' THEN f.proname = 'advance_partitions'
            WHEN 'broadcast' THEN f.proname = 'broadcast' AND f.pronargs = 3 AND known.pronargs = 2
                AND f.proargtypes[1] = known.proargtypes[1] END
        WHERE known.pronamespace = '${schema}'::regnamespace AND pg_catalog.pg_has_role(f.proowner, 'USAGE')
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', missing.privilege, missing.object,
            CASE WHEN missing.grantee = 0 THEN 'PUBLIC' ELSE missing.grantee::regrole::text END);
    END LOOP;
END $$;
