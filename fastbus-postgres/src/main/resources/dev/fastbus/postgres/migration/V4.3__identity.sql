-- Tells this bus from every other, so that a spool is forwarded only to the bus that its messages were sent to.
-- The id is the same on a standby and in a restored backup.

CREATE TABLE ${schema}.identity (
    singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton),
    id        uuid NOT NULL DEFAULT gen_random_uuid()
);

INSERT INTO ${schema}.identity DEFAULT VALUES;

-- Whoever may read the log's lock may read this. That includes the lock's owner, who need not be the one migrating.
DO $$
DECLARE
    reader text;
BEGIN
    FOR reader IN
        SELECT DISTINCT CASE WHEN a.grantee = 0 THEN 'PUBLIC' ELSE a.grantee::regrole::text END
        FROM pg_catalog.pg_class c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) a
        WHERE c.oid = '${schema}.bus'::regclass AND a.privilege_type = 'SELECT'
    LOOP
        EXECUTE 'GRANT SELECT ON ${schema}.identity TO ' || reader;
    END LOOP;
END $$;
