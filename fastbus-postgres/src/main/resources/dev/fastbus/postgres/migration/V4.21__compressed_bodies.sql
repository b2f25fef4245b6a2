-- New batches that don't fit in a page have their payloads compressed. No reader can tell, and nothing is rewritten.
--
-- Part of a compressed value costs about as much as all of it. So a function that wants many parts of a body fetches
-- it once, with "body || ''::bytea".
DO $$
DECLARE
    compress CONSTANT text := 'ALTER TABLE ${schema}.batch ALTER body SET STORAGE EXTENDED, ALTER body SET COMPRESSION lz4';
BEGIN
    -- The server's other method would take longer than the rest of an append.
    IF NOT EXISTS (SELECT FROM pg_catalog.pg_settings WHERE name = 'default_toast_compression' AND 'lz4' = ANY (enumvals)) THEN
        RAISE NOTICE 'fastbus stores payloads uncompressed, because this server was built without lz4';
        RETURN;
    END IF;
    -- Waiting for the lock, as behind a backup, would make appends wait too.
    FOR attempt IN 1 .. 300 LOOP
        BEGIN
            LOCK TABLE ${schema}.batch NOWAIT;
            EXECUTE compress;
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_catalog.pg_sleep(0.01);
        END;
    END LOOP;
    RAISE WARNING 'fastbus stores payloads uncompressed, because its log was never free. To change that, run: %', compress;
END $$;
