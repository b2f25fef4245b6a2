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
