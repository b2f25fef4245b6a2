-- Judges a channel by its UTF-8 form. In another encoding, the numbers of UTF-8's control characters are letters,
-- and SQL_ASCII takes bytes that no reader could decode.
CREATE OR REPLACE FUNCTION ${schema}.broadcast(channel text, payload bytea) RETURNS void LANGUAGE plpgsql
SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    max_bytes CONSTANT integer := 4 * 1024 * 1024;
    utf8 CONSTANT bytea := convert_to(channel, 'UTF8');
    problem text := CASE
        WHEN length(utf8, 'UTF8') NOT BETWEEN 1 AND 255
            THEN format('The channel must have 1 to 255 characters, not %s', length(utf8, 'UTF8'))
        WHEN encode(utf8, 'hex') COLLATE "C" ~ '^(?:..)*(?:[01].|7f|c2[89].)'
            THEN 'The channel has a control character'
        WHEN '' = ANY (string_to_array(channel COLLATE "C", '.'))
            THEN format('The channel %L has an empty segment: a ''.'' goes only between segments', channel)
        WHEN string_to_array(channel COLLATE "C", '.') && ARRAY['*', '**']
            THEN format('The channel %L has a segment * or **, which only a pattern may have', channel)
        WHEN octet_length(payload) > max_bytes
            THEN format('The message on %L has %s bytes, and the most is %s', channel, octet_length(payload), max_bytes)
    END;
BEGIN
    IF channel IS NULL OR payload IS NULL THEN
        RAISE 'The % must not be null', CASE WHEN channel IS NULL THEN 'channel' ELSE 'payload' END
            USING ERRCODE = 'null_value_not_allowed';
    ELSIF problem IS NOT NULL THEN
        RAISE '%', problem USING ERRCODE = 'invalid_parameter_value';
    END IF;
    INSERT INTO ${schema}.staged (channels, ends, body) VALUES (ARRAY[channel], ARRAY[octet_length(payload)], payload);
END $$;

-- Where PUBLIC has no EXECUTE, running instances would fail on the functions added since version 4. So whoever may
-- call range() may call them too. They run with the caller's rights, so this opens no table to anybody.
DO $$
DECLARE
    missing record;
BEGIN
    FOR missing IN
        SELECT f.oid::regprocedure AS signature, caller.grantee
        FROM pg_catalog.pg_proc known
        CROSS JOIN pg_catalog.aclexplode(coalesce(known.proacl, pg_catalog.acldefault('f', known.proowner))) caller
        JOIN pg_catalog.pg_proc f ON f.pronamespace = known.pronamespace
        WHERE known.oid = '${schema}.range()'::regprocedure
            AND f.prokind = 'f' AND NOT f.prosecdef AND pg_catalog.pg_has_role(f.proowner, 'USAGE')
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', missing.signature,
            CASE WHEN missing.grantee = 0 THEN 'PUBLIC' ELSE missing.grantee::regrole::text END);
    END LOOP;
END $$;
