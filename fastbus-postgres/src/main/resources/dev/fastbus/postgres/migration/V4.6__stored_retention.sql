-- Retention belongs to the bus, so that a service which sets none can't trim what another was told to keep.
-- Null is a limit that no instance has set, and the largest bigint is one that was set to "none".
CREATE TABLE ${schema}.retention (
    singleton  boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    max_age_ms bigint CHECK (max_age_ms > 0),
    max_bytes  bigint CHECK (max_bytes > 0)
);

INSERT INTO ${schema}.retention DEFAULT VALUES;

-- Trims by exactly the limits that it is given.
ALTER FUNCTION ${schema}.trim(integer, bigint, bigint, bigint) RENAME TO trim_beyond;

-- For 0.1.0, which passes its defaults as if they had been chosen. A limit that it passes is raised to the stored one.
CREATE FUNCTION ${schema}.trim(p_timeout_ms integer, p_max_age_ms bigint, p_max_bytes bigint, p_through bigint,
    OUT entries bigint, OUT bytes bigint, OUT more boolean)
LANGUAGE plpgsql AS $$
DECLARE
    no_limit CONSTANT bigint := 9223372036854775807;
    stored ${schema}.retention;
BEGIN
    SELECT * INTO STRICT stored FROM ${schema}.retention;
    SELECT * INTO entries, bytes, more FROM ${schema}.trim_beyond(p_timeout_ms,
        CASE WHEN p_max_age_ms IS NOT NULL THEN nullif(greatest(p_max_age_ms, stored.max_age_ms), no_limit) END,
        CASE WHEN p_max_bytes IS NOT NULL THEN greatest(p_max_bytes, stored.max_bytes) END,
        p_through);
END $$;

-- Whoever could trim still can, and nobody else. That includes the owners, who need not be the one migrating.
REVOKE ALL ON FUNCTION ${schema}.trim(integer, bigint, bigint, bigint) FROM PUBLIC;

DO $$
DECLARE
    held record;
BEGIN
    FOR held IN
        SELECT a.privilege_type, '${schema}.retention' AS object, a.grantee
        FROM pg_catalog.pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
        WHERE c.oid = '${schema}.floor'::regclass AND a.privilege_type IN ('SELECT', 'UPDATE')
        UNION
        SELECT a.privilege_type, 'FUNCTION ${schema}.trim(integer, bigint, bigint, bigint)', a.grantee
        FROM pg_catalog.pg_proc f, aclexplode(coalesce(f.proacl, acldefault('f', f.proowner))) a
        WHERE f.oid = '${schema}.trim_beyond(integer, bigint, bigint, bigint)'::regprocedure
    LOOP
        EXECUTE format('GRANT %s ON %s TO %s', held.privilege_type, held.object,
            CASE WHEN held.grantee = 0 THEN 'PUBLIC' ELSE held.grantee::regrole::text END);
    END LOOP;
END $$;
