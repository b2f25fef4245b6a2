-- MariaDB turns every parameter of a CALL, and every variable that a procedure's statement names, into text for a log
-- that may not even want it. For a large batch that takes longer than storing it. A user variable is spared.

SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

DROP PROCEDURE IF EXISTS ${prefix}_store_batch;

DELIMITER //

-- Stores a batch at the head, or a loss notice if it has no entries. The caller holds the log's lock.
-- A null body stands for the variable @fastbus_body.
CREATE PROCEDURE ${prefix}_store_batch(p_origin BIGINT, p_sent_at BIGINT, p_entries INT, p_weight BIGINT,
    p_channels LONGBLOB, p_offsets LONGBLOB, p_body LONGBLOB, OUT p_sequence BIGINT, OUT p_batch_id BIGINT)
SQL SECURITY INVOKER
BEGIN
    -- 128 is about what the row's fixed part takes.
    DECLARE v_size BIGINT DEFAULT 128 + LENGTH(p_channels) + LENGTH(p_offsets) + LENGTH(COALESCE(p_body, @fastbus_body));
    DECLARE v_last, v_now, v_batches, v_total_size, v_total_weight BIGINT;
    IF v_size IS NULL THEN
        SIGNAL SQLSTATE '55000' SET MESSAGE_TEXT = 'the session has lost a user variable; a proxy must not share sessions';
    END IF;
    SELECT sequence + 1, sequence + GREATEST(p_entries, 1), CAST(CONV(HEX(RANDOM_BYTES(8)), 16, 10) AS UNSIGNED) >> 1,
           GREATEST(created_at, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))),
           batches + 1, total_size + v_size, total_weight + p_weight
    INTO p_sequence, v_last, p_batch_id, v_now, v_batches, v_total_size, v_total_weight
    FROM ${prefix}_bus WHERE singleton = TRUE;
    INSERT INTO ${prefix}_batch (last_sequence, first_sequence, id, created_at, sent_at, origin, size, weight,
        batches, total_size, total_weight, notice, channels, offsets, body)
    VALUES (v_last, p_sequence, p_batch_id, v_now, p_sent_at, p_origin, v_size, p_weight,
        v_batches, v_total_size, v_total_weight, p_entries = 0, p_channels, p_offsets, COALESCE(p_body, @fastbus_body));
    UPDATE ${prefix}_bus SET sequence = v_last, batch_id = p_batch_id, created_at = v_now, batches = v_batches,
        total_size = v_total_size, total_weight = v_total_weight
    WHERE singleton = TRUE;
    SET @fastbus_body = NULL;
END//

DELIMITER ;
