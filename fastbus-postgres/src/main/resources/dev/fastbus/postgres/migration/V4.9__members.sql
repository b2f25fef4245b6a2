-- The instances that run on the bus. docs/storage.md explains the table.

CREATE TABLE ${schema}.member (
    id          uuid PRIMARY KEY,
    -- In UTF-8, which the database's own encoding may not be able to hold.
    application bytea NOT NULL,
    version     bytea NOT NULL,
    host        bytea NOT NULL,
    started_at  timestamptz NOT NULL,
    renewed_at  timestamptz NOT NULL,
    expires_at  timestamptz NOT NULL,
    sequence    bigint NOT NULL,      -- how far its slowest listener is
    batch_id    bigint NOT NULL,
    lag         bigint NOT NULL,
    will        text COLLATE "C",     -- the internal channel that gets a gap if it lapses
    due_at      timestamptz NOT NULL  -- a lease after the time through which it has sent everything there
) WITH (fillfactor = 20);

-- A renewal well after the present was made before the clock jumped back.
CREATE FUNCTION ${schema}.is_live(m ${schema}.member, p_now timestamptz) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT p_now < m.expires_at AND m.renewed_at < p_now + interval '1 second'
$$;

-- Returns a row about the caller, and then one for each of some lapsed members.
CREATE FUNCTION ${schema}.renew_member(p_id uuid, p_application bytea, p_version bytea, p_host bytea,
    p_started_at timestamptz, p_lease_ms bigint, p_sequence bigint, p_batch_id bigint,
    p_will text, p_unsent_ms bigint, p_sent_through timestamptz, p_max_lapsed integer)
RETURNS TABLE (id uuid, renewed_at timestamptz, will text, lag bigint, members integer, overdue_ms bigint)
LANGUAGE plpgsql SET lock_timeout = '5s' SET enable_seqscan = off SET jit = off AS $$
DECLARE
    moment CONSTANT timestamptz := clock_timestamp();
    lease CONSTANT interval := p_lease_ms * interval '1 ms';
BEGIN
    INSERT INTO ${schema}.member AS m
    SELECT p_id, p_application, p_version, p_host, p_started_at, moment, moment + lease,
           coalesce(p_sequence, h.sequence), coalesce(p_batch_id, h.batch_id), greatest(h.sequence - p_sequence, 0),
           p_will, least(moment - p_unsent_ms * interval '1 ms', p_sent_through, moment) + lease
    FROM ${schema}.head h
    ON CONFLICT ON CONSTRAINT member_pkey DO UPDATE
    SET (renewed_at, expires_at, sequence, batch_id, lag, will, due_at) = (excluded.renewed_at, excluded.expires_at,
        excluded.sequence, excluded.batch_id, excluded.lag, excluded.will, excluded.due_at)
    RETURNING m.id, m.renewed_at, m.lag INTO STRICT id, renewed_at, lag;

    SELECT count(*) FILTER (WHERE ${schema}.is_live(m, clock_timestamp())),
           greatest(ceil(1000 * extract(epoch FROM
               moment - min(m.due_at) FILTER (WHERE m.will = p_will AND m.id <> p_id))), 0)
    INTO members, overdue_ms FROM ${schema}.member m;
    RETURN NEXT;

    RETURN QUERY
    SELECT m.id, m.renewed_at, m.will COLLATE "default", NULL::bigint, NULL::integer, NULL::bigint
    FROM ${schema}.member m WHERE NOT ${schema}.is_live(m, clock_timestamp()) LIMIT p_max_lapsed;
END $$;

DO $$ BEGIN PERFORM ${schema}.extend_grants('${schema}.writer', '${schema}.member'); END $$;
