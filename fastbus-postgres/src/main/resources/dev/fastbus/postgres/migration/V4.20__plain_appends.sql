-- append() for messages with nothing but a channel and a payload. Each query starts an executor and each expression is
-- prepared anew in every transaction, which for a small batch costs more than storing it. So this stores the usual
-- batch in as few steps as can be, and leaves every other case to append().
--
-- Answers with the tickets, first sequence and id of the writer's last batch, or if fenced with the generation alone.
CREATE FUNCTION ${schema}.append_plain(
    p_timeout_ms integer, p_writer uuid, p_generation bigint, p_first_ticket bigint, p_last_ticket bigint,
    p_channels text, p_channel_indexes integer[], p_ends integer[], p_body bytea)
RETURNS bigint[] LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    -- As store_batch() counts them.
    bytes CONSTANT bigint := 160 + octet_length(p_body)::bigint + octet_length(p_channels) + 8 * cardinality(p_ends);
    new_id CONSTANT bigint := uuid_hash_extended(gen_random_uuid(), 0);
    done text := CASE WHEN current_setting('lock_timeout') = '0'
                       AND current_setting('transaction_isolation') = 'read committed'
                      THEN set_config('lock_timeout', p_timeout_ms::text, true)
                      ELSE ${schema}.prepare_to_lock(p_timeout_ms)::text END;
    head record;
BEGIN
    PERFORM FROM ${schema}.bus FOR UPDATE;
    IF FOUND THEN
        SELECT b.last_sequence, b.total_size, b.created_at, clock_timestamp() AS moment,
               CASE WHEN b.writer = p_writer THEN b.last_ticket END AS last_ticket,
               (SELECT w.generation FROM ${schema}.writer w WHERE w.id = p_writer) AS generation
        INTO head FROM ${schema}.batch b ORDER BY b.last_sequence DESC LIMIT 1;
        IF head.last_ticket IS NULL THEN
            SELECT b.last_ticket INTO head.last_ticket FROM ${schema}.batch b
            WHERE b.writer = p_writer ORDER BY b.last_ticket DESC LIMIT 1;
        END IF;
        IF p_first_ticket > head.last_ticket AND p_generation >= coalesce(head.generation, 0)
                AND head.created_at <= head.moment THEN
            INSERT INTO ${schema}.batch (last_sequence, first_sequence, id, created_at, size, total_size,
                first_ticket, last_ticket, writer, channels, channel_indexes, ends, body)
            VALUES (head.last_sequence + cardinality(p_ends), head.last_sequence + 1, new_id, head.moment, bytes,
                head.total_size + bytes, p_first_ticket, p_last_ticket, p_writer, p_channels, p_channel_indexes, p_ends,
                p_body);
            NOTIFY ${schema};
            RETURN ARRAY[p_first_ticket, p_last_ticket, head.last_sequence + 1, new_id];
        END IF;
    END IF;
    RETURN (
        SELECT CASE a.result WHEN 'stored' THEN ARRAY[a.first_ticket, a.last_ticket, a.sequence, a.batch_id]
                             WHEN 'fenced' THEN ARRAY[a.number] END
        FROM ${schema}.append(p_timeout_ms, p_writer, p_generation, p_first_ticket, p_last_ticket,
            p_channels, p_channel_indexes, p_ends, p_body) a);
END $$;

DO $$ BEGIN PERFORM ${schema}.extend_grants(NULL, NULL); END $$;
