-- Durable listeners. The lease has a row of its own, because renewing it must not conflict with a listener's
-- transaction, which updates the position at whatever isolation level the application uses.

CREATE TABLE ${schema}.durable_listener (
    name     text COLLATE "C" PRIMARY KEY,
    pattern  text NOT NULL,
    token    uuid NOT NULL DEFAULT gen_random_uuid(), -- random, because a counter would be reused after a restore
    sequence bigint NOT NULL,
    batch_id bigint NOT NULL
) WITH (fillfactor = 20);

CREATE TABLE ${schema}.durable_lease (
    name       text COLLATE "C" PRIMARY KEY REFERENCES ${schema}.durable_listener ON DELETE CASCADE,
    token      uuid,
    expires_at timestamptz NOT NULL DEFAULT '-infinity',
    failure    text
) WITH (fillfactor = 20);

CREATE FUNCTION ${schema}.create_listener(p_name text, p_pattern text, p_sequence bigint, p_batch_id bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- ON CONFLICT alone would wait for an owner's open transaction.
    INSERT INTO ${schema}.durable_listener (name, pattern, sequence, batch_id)
    SELECT p_name, p_pattern, p_sequence, p_batch_id
    WHERE NOT EXISTS (SELECT FROM ${schema}.durable_listener WHERE name = p_name)
    ON CONFLICT DO NOTHING;
    IF FOUND THEN
        INSERT INTO ${schema}.durable_lease (name) VALUES (p_name);
    END IF;
END $$;

CREATE VIEW ${schema}.listener AS
SELECT d.name, d.pattern, d.sequence, d.batch_id, d.token, l.expires_at > clock_timestamp() AS owned, l.failure
FROM ${schema}.durable_listener d JOIN ${schema}.durable_lease l USING (name);

-- Never waits: one thread keeps all of an instance's leases.
CREATE FUNCTION ${schema}.acquire_listener(p_name text, p_token uuid, p_lease_ms bigint, p_pattern text)
RETURNS SETOF ${schema}.listener LANGUAGE plpgsql AS $$
BEGIN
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

-- The last statement of a listener's transaction, and the first to lock anything that a takeover needs. Should the
-- owner freeze between this and its commit, the server ends its session after one lease.
CREATE FUNCTION ${schema}.advance_listener(p_name text, p_token uuid, p_lease_ms bigint,
    p_from_sequence bigint, p_from_batch_id bigint, p_to_sequence bigint, p_to_batch_id bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('idle_in_transaction_session_timeout', p_lease_ms::text, true);
    UPDATE ${schema}.durable_listener SET sequence = p_to_sequence, batch_id = p_to_batch_id
    WHERE name = p_name AND token = p_token AND sequence = p_from_sequence AND batch_id = p_from_batch_id;
    RETURN FOUND;
END $$;

CREATE FUNCTION ${schema}.move_listener(p_timeout_ms integer, p_name text, p_sequence bigint, p_batch_id bigint)
RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    PERFORM ${schema}.prepare_to_lock(p_timeout_ms);
    UPDATE ${schema}.durable_listener SET token = DEFAULT, sequence = p_sequence, batch_id = p_batch_id
    WHERE name = p_name;
    UPDATE ${schema}.durable_lease SET token = NULL, expires_at = DEFAULT, failure = NULL WHERE name = p_name;
    RETURN FOUND;
END $$;
