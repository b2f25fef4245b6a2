-- The instances that run on the bus.

CREATE TABLE IF NOT EXISTS ${prefix}_member (
    id          BINARY(16) PRIMARY KEY,
    application MEDIUMBLOB NOT NULL,
    version     MEDIUMBLOB NOT NULL,
    host        MEDIUMBLOB NOT NULL,
    started_at  BIGINT NOT NULL,
    renewed_at  BIGINT NOT NULL,
    expires_at  BIGINT NOT NULL,
    sequence    BIGINT NOT NULL, -- how far its slowest listener is
    batch_id    BIGINT NOT NULL,
    behind      BIGINT NOT NULL,
    will        BLOB,            -- the internal channel that gets a gap if it lapses
    due_at      BIGINT NOT NULL  -- a lease after the time through which it has sent everything there
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A procedure keeps the mode that it was created in.
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

DELIMITER //

-- Answers with a row about the caller, and then with some lapsed members. Here and below, a renewal well after the
-- present was made before the clock jumped back. That test reads the clock afresh, since the commit may have taken long.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_renew_member(p_timeout_seconds INT, p_id BINARY(16), p_application MEDIUMBLOB,
    p_version MEDIUMBLOB, p_host MEDIUMBLOB, p_started_at BIGINT, p_lease BIGINT, p_sequence BIGINT, p_batch_id BIGINT,
    p_will BLOB, p_unsent_for BIGINT, p_sent_through BIGINT, p_max_lapsed INT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_now, v_behind, v_due_at BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_clock(v_now);
    SELECT GREATEST(sequence - COALESCE(p_sequence, sequence), 0), COALESCE(p_sequence, sequence), COALESCE(p_batch_id, batch_id)
    INTO v_behind, p_sequence, p_batch_id FROM ${prefix}_bus WHERE singleton = TRUE;
    SET v_due_at = LEAST(v_now - COALESCE(p_unsent_for, 0), COALESCE(p_sent_through, v_now)) + p_lease;
    INSERT INTO ${prefix}_member (id, application, version, host, started_at, renewed_at, expires_at, sequence, batch_id,
        behind, will, due_at)
    VALUES (p_id, p_application, p_version, p_host, p_started_at, v_now, v_now + p_lease, p_sequence, p_batch_id,
        v_behind, p_will, v_due_at)
    ON DUPLICATE KEY UPDATE renewed_at = v_now, expires_at = v_now + p_lease, sequence = p_sequence,
        batch_id = p_batch_id, behind = v_behind, will = p_will, due_at = v_due_at;
    COMMIT;
    SELECT v_now AS renewed_at, v_behind AS behind,
           COALESCE(SUM(v_now < expires_at
               AND renewed_at < TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) + 1000000), 0) AS members,
           COALESCE(GREATEST(v_now - MIN(IF(will = p_will AND id <> p_id, due_at, NULL)), 0), 0) AS overdue
    FROM ${prefix}_member;
    SELECT id, renewed_at, will FROM ${prefix}_member
    WHERE NOT (v_now < expires_at AND renewed_at < TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) + 1000000)
    LIMIT p_max_lapsed;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_list_members() SQL SECURITY INVOKER
BEGIN
    DECLARE v_now BIGINT;
    CALL ${prefix}_require_primary();
    CALL ${prefix}_clock(v_now);
    SELECT v_now AS moment;
    SELECT * FROM ${prefix}_member
    WHERE v_now < expires_at AND renewed_at < TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6)) + 1000000;
END//

DELIMITER ;
