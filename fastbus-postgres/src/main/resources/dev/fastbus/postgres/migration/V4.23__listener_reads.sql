-- The planner rates these views at up to a thousand times their cost, above all while a table of one row has no
-- statistics. Read directly, they would be compiled for each call, which takes up to a second.

-- All listeners, or the one named.
CREATE FUNCTION ${schema}.listener_states(p_name text) RETURNS SETOF ${schema}.listener_state
LANGUAGE plpgsql SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM ${schema}.listener_state s WHERE p_name IS NULL OR s.name = p_name;
END $$;

CREATE FUNCTION ${schema}.listener_backlogs() RETURNS SETOF ${schema}.listener_backlog
LANGUAGE plpgsql SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM ${schema}.listener_backlog;
END $$;

DO $$ BEGIN PERFORM ${schema}.extend_grants(NULL, NULL); END $$;
