-- Durable listeners. The Javadoc of DurableStore says what each operation promises.
--
-- Whoever waits for a partition does so before locking the listener's row. What the lease thread calls passes over a
-- locked partition, since one thread keeps all of an instance's leases. A list of names has a newline around each.

CREATE TABLE IF NOT EXISTS ${prefix}_listener (
    name     VARBINARY(1020) PRIMARY KEY,
    pattern  VARBINARY(1020) NOT NULL,
    declared INT NOT NULL DEFAULT 1,
    paused   BOOLEAN NOT NULL DEFAULT FALSE
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS ${prefix}_partition (
    name              VARBINARY(1020) NOT NULL,
    number            INT NOT NULL,
    token             BINARY(16) NOT NULL, -- random, because a counter would be reused after a restore
    sequence          BIGINT NOT NULL,
    batch_id          BIGINT NOT NULL,
    owner             BINARY(16),
    crashes           INT NOT NULL DEFAULT 0,
    failure           MEDIUMBLOB,
    gap_reason        VARBINARY(64),
    gap_missed        BIGINT,
    obstacle_sequence BIGINT,
    obstacle_batch_id BIGINT,
    -- The connection that last locked the row to save a position, by when it had to commit, and how many have.
    held_by           BIGINT NOT NULL DEFAULT 0,
    held_until        BIGINT NOT NULL DEFAULT 0,
    holds             BIGINT NOT NULL DEFAULT 0,
    PRIMARY KEY (name, number)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- One row for each instance that declares a listener: its lease on all the partitions that it owns.
CREATE TABLE IF NOT EXISTS ${prefix}_lease (
    name       VARBINARY(1020) NOT NULL,
    id         BINARY(16) NOT NULL,
    label      BLOB NOT NULL,
    since      BIGINT NOT NULL,
    accepting  BOOLEAN NOT NULL,
    renewed_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    PRIMARY KEY (name, id)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- Dead letters.
CREATE TABLE IF NOT EXISTS ${prefix}_letter (
    name        VARBINARY(1020) NOT NULL,
    sequence    BIGINT NOT NULL,
    batch_id    BIGINT NOT NULL,
    channel     VARBINARY(1020) NOT NULL,
    key_hash    BIGINT NOT NULL,
    created_at  BIGINT NOT NULL,
    attempts    INT NOT NULL,
    failed_at   BIGINT NOT NULL,
    retrying    BOOLEAN NOT NULL DEFAULT FALSE,
    retry_calls INT NOT NULL DEFAULT 0,
    error_type  BLOB NOT NULL,
    error_text  LONGBLOB NOT NULL,
    body        LONGBLOB NOT NULL,
    PRIMARY KEY (name, sequence, batch_id),
    INDEX retries (retrying, name)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A procedure keeps the mode that it was created in.
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

DELIMITER //

-- Reading ------------------------------------------------------------------------------------------------------------

CREATE PROCEDURE IF NOT EXISTS ${prefix}_select_partitions(p_names MEDIUMBLOB, p_now BIGINT) SQL SECURITY INVOKER
    SELECT p.*, COALESCE(l.expires_at > p_now, FALSE) AS owned
    FROM ${prefix}_partition p LEFT JOIN ${prefix}_lease l ON l.name = p.name AND l.id = p.owner
    WHERE p_names IS NULL OR LOCATE(CONCAT(x'0A', p.name, x'0A'), p_names) > 0
    ORDER BY p.name, p.number//

-- Answers with the partitions, members and retries of the named listeners, or of all, and then with the listeners.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_describe(p_names MEDIUMBLOB) SQL SECURITY INVOKER
BEGIN
    DECLARE v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_require_primary();
    CALL ${prefix}_snapshot();
    CALL ${prefix}_clock(v_now);
    CALL ${prefix}_select_partitions(p_names, v_now);
    SELECT name, id, label, accepting FROM ${prefix}_lease
    WHERE expires_at > v_now AND (p_names IS NULL OR LOCATE(CONCAT(x'0A', name, x'0A'), p_names) > 0)
    ORDER BY since, id;
    SELECT name, sequence, batch_id, key_hash FROM ${prefix}_letter
    WHERE retrying = TRUE AND (p_names IS NULL OR LOCATE(CONCAT(x'0A', name, x'0A'), p_names) > 0)
    ORDER BY name, sequence, batch_id;
    SELECT l.*, (SELECT COUNT(*) FROM ${prefix}_letter x WHERE x.name = l.name) AS dead_letters FROM ${prefix}_listener l
    WHERE p_names IS NULL OR LOCATE(CONCAT(x'0A', l.name, x'0A'), p_names) > 0
    ORDER BY l.name;
    COMMIT;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_backlogs() SQL SECURITY INVOKER
BEGIN
    DECLARE v_now BIGINT;
    CALL ${prefix}_require_primary();
    CALL ${prefix}_clock(v_now);
    SELECT l.name, l.sequence, GREATEST(h.sequence - l.sequence, 0) AS entries, l.sequence < f.sequence AS overtaken,
           COALESCE(h.total_size - (b.total_size - b.size), 0) AS bytes, COALESCE(GREATEST(v_now - b.created_at, 0), 0) AS age
    FROM (SELECT name, MIN(sequence) AS sequence FROM ${prefix}_partition GROUP BY name) l
    JOIN ${prefix}_bus h JOIN ${prefix}_floor f
    LEFT JOIN ${prefix}_batch b ON b.last_sequence = (
        SELECT x.last_sequence FROM ${prefix}_batch x WHERE x.last_sequence > l.sequence ORDER BY x.last_sequence LIMIT 1)
    ORDER BY l.name;
END//

-- Owners -------------------------------------------------------------------------------------------------------------

CREATE PROCEDURE IF NOT EXISTS ${prefix}_create_listener(p_timeout_seconds INT, p_name VARBINARY(1020),
    p_pattern VARBINARY(1020), p_sequence BIGINT, p_batch_id BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_found INT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    INSERT INTO ${prefix}_listener (name, pattern) VALUES (p_name, p_pattern) ON DUPLICATE KEY UPDATE name = name;
    SELECT COUNT(*) INTO v_found FROM ${prefix}_partition WHERE name = p_name;
    IF v_found = 0 THEN
        INSERT INTO ${prefix}_partition (name, number, token, sequence, batch_id)
        VALUES (p_name, 0, RANDOM_BYTES(16), p_sequence, p_batch_id);
    END IF;
    CALL ${prefix}_commit_durably();
END//

-- Answers with the holds on partitions that are overdue, uncommitted ones included, then with all committed holds, and
-- then as describe does.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_renew_listeners(p_timeout_seconds INT, p_member BINARY(16), p_label BLOB,
    p_since BIGINT, p_lease BIGINT, p_names MEDIUMBLOB, p_accepting MEDIUMBLOB) SQL SECURITY INVOKER
BEGIN
    DECLARE v_now BIGINT;
    DECLARE v_name VARBINARY(1020);
    DECLARE v_id BINARY(16);
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_clock(v_now);
    INSERT INTO ${prefix}_lease (name, id, label, since, accepting, renewed_at, expires_at)
    SELECT l.name, p_member, p_label, p_since, LOCATE(CONCAT(x'0A', l.name, x'0A'), p_accepting) > 0, v_now, v_now + p_lease
    FROM ${prefix}_listener l WHERE LOCATE(CONCAT(x'0A', l.name, x'0A'), p_names) > 0
    ON DUPLICATE KEY UPDATE accepting = LOCATE(CONCAT(x'0A', l.name, x'0A'), p_accepting) > 0, renewed_at = v_now,
        expires_at = v_now + p_lease;
    -- One at a time keeps up. A renewal far ahead was made before the clock jumped back.
    SELECT name, id INTO v_name, v_id FROM ${prefix}_lease
    WHERE expires_at < v_now OR renewed_at > v_now + 600 * 1000000 LIMIT 1 FOR UPDATE SKIP LOCKED;
    DELETE FROM ${prefix}_lease WHERE name = v_name AND id = v_id;
    COMMIT;
    SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED;
    START TRANSACTION READ ONLY;
    SELECT name, number, held_by, holds FROM ${prefix}_partition
    WHERE held_by > 0 AND held_until < v_now AND LOCATE(CONCAT(x'0A', name, x'0A'), p_names) > 0;
    COMMIT;
    SELECT name, number, held_by, holds FROM ${prefix}_partition WHERE LOCATE(CONCAT(x'0A', name, x'0A'), p_names) > 0;
    CALL ${prefix}_describe(p_names);
END//

-- Each partition is [number, token seen]. It answers with all of the listener's partitions.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_claim_partitions(p_timeout_seconds INT, p_name VARBINARY(1020),
    p_pattern VARBINARY(1020), p_member BINARY(16), p_token BINARY(16), p_head BIGINT,
    p_partitions LONGTEXT CHARACTER SET utf8mb4) SQL SECURITY INVOKER
BEGIN
    DECLARE v_done, v_paused BOOLEAN;
    DECLARE v_now, v_number, v_found, v_owned BIGINT;
    DECLARE v_seen, v_owner BINARY(16);
    DECLARE wanted CURSOR FOR SELECT j.number, UNHEX(j.token)
        FROM JSON_TABLE(p_partitions, '$[*]' COLUMNS (number INT PATH '$[0]', token CHAR(32) CHARACTER SET ascii PATH '$[1]')) j;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    SELECT paused INTO v_paused FROM ${prefix}_listener WHERE name = p_name FOR UPDATE;
    CALL ${prefix}_clock(v_now);
    OPEN wanted;
    claims: WHILE NOT v_paused DO
        SET v_done = FALSE, v_found = NULL;
        FETCH wanted INTO v_number, v_seen;
        IF v_done THEN
            LEAVE claims;
        END IF;
        SELECT number, owner INTO v_found, v_owner FROM ${prefix}_partition
        WHERE name = p_name AND number = v_number AND token = v_seen FOR UPDATE SKIP LOCKED;
        SELECT COUNT(*) INTO v_owned FROM ${prefix}_lease WHERE name = p_name AND id = v_owner AND expires_at > v_now;
        IF v_found IS NOT NULL AND v_owned = 0 THEN
            UPDATE ${prefix}_partition
            SET crashes = crashes + ((v_owner <> p_member AND sequence <> p_head) IS TRUE), owner = p_member, token = p_token
            WHERE name = p_name AND number = v_number;
            UPDATE ${prefix}_listener SET pattern = p_pattern WHERE name = p_name;
        END IF;
    END WHILE;
    COMMIT;
    CALL ${prefix}_select_partitions(CONCAT(x'0A', p_name, x'0A'), v_now);
END//

-- Each partition is [number, token, saved sequence, saved batch]. The sequence is -1 if it is to get no obstacle.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_release_partitions(p_timeout_seconds INT, p_name VARBINARY(1020),
    p_partitions LONGTEXT CHARACTER SET utf8mb4, p_failure MEDIUMBLOB, p_gap_reason VARBINARY(64), p_gap_missed BIGINT,
    p_sequence BIGINT, p_batch_id BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_done, v_at_saved BOOLEAN;
    DECLARE v_number, v_sequence, v_batch_id BIGINT;
    DECLARE v_token BINARY(16);
    DECLARE held CURSOR FOR SELECT j.number, UNHEX(j.token), j.sequence, j.batch_id
        FROM JSON_TABLE(p_partitions, '$[*]' COLUMNS (number INT PATH '$[0]', token CHAR(32) CHARACTER SET ascii PATH '$[1]',
            sequence BIGINT PATH '$[2]', batch_id BIGINT PATH '$[3]')) j;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    OPEN held;
    releases: LOOP
        SET v_done = FALSE, v_at_saved = NULL;
        FETCH held INTO v_number, v_token, v_sequence, v_batch_id;
        IF v_done THEN
            LEAVE releases;
        END IF;
        SELECT sequence = v_sequence AND batch_id = v_batch_id INTO v_at_saved FROM ${prefix}_partition
        WHERE name = p_name AND number = v_number AND token = v_token FOR UPDATE SKIP LOCKED;
        IF v_at_saved THEN
            UPDATE ${prefix}_partition SET owner = NULL, failure = p_failure, gap_reason = p_gap_reason,
                gap_missed = p_gap_missed, obstacle_sequence = p_sequence, obstacle_batch_id = p_batch_id
            WHERE name = p_name AND number = v_number;
        ELSEIF NOT v_at_saved THEN
            UPDATE ${prefix}_partition SET owner = NULL WHERE name = p_name AND number = v_number;
        END IF;
    END LOOP;
    COMMIT;
END//

-- Saves positions in the current transaction, and gives the numbers of the partitions that moved, each after a comma.
-- Each advance is [number, token, from sequence, from batch, to sequence, to batch], and they come sorted.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_save_positions(p_name VARBINARY(1020), p_lease BIGINT,
    p_advances LONGTEXT CHARACTER SET utf8mb4, OUT p_moved MEDIUMBLOB) SQL SECURITY INVOKER
BEGIN
    DECLARE v_done BOOLEAN;
    DECLARE v_now, v_current, v_number, v_from_sequence, v_from_batch_id, v_to_sequence, v_to_batch_id BIGINT;
    DECLARE v_token BINARY(16);
    DECLARE advances CURSOR FOR
        SELECT j.number, UNHEX(j.token), j.from_sequence, j.from_batch_id, j.to_sequence, j.to_batch_id
        FROM JSON_TABLE(p_advances, '$[*]' COLUMNS (number INT PATH '$[0]', token CHAR(32) CHARACTER SET ascii PATH '$[1]',
            from_sequence BIGINT PATH '$[2]', from_batch_id BIGINT PATH '$[3]',
            to_sequence BIGINT PATH '$[4]', to_batch_id BIGINT PATH '$[5]')) j;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    SET p_moved = '';
    CALL ${prefix}_clock(v_now);
    OPEN advances;
    saves: LOOP
        SET v_done = FALSE;
        FETCH advances INTO v_number, v_token, v_from_sequence, v_from_batch_id, v_to_sequence, v_to_batch_id;
        IF v_done THEN
            LEAVE saves;
        END IF;
        -- Whoever locks the row signs it, current or not, so that others know whom to end should it never commit.
        UPDATE ${prefix}_partition SET held_by = CONNECTION_ID(), held_until = v_now + p_lease, holds = holds + 1
        WHERE name = p_name AND number = v_number;
        SELECT COUNT(*) INTO v_current FROM ${prefix}_partition
        WHERE name = p_name AND number = v_number
          AND token = v_token AND sequence = v_from_sequence AND batch_id = v_from_batch_id FOR UPDATE;
        IF v_current > 0 THEN
            UPDATE ${prefix}_partition SET sequence = v_to_sequence, batch_id = v_to_batch_id, crashes = 0, failure = NULL,
                gap_reason = NULL, gap_missed = NULL, obstacle_sequence = NULL, obstacle_batch_id = NULL
            WHERE name = p_name AND number = v_number AND (sequence <> v_to_sequence OR batch_id <> v_to_batch_id);
            SET p_moved = CONCAT(p_moved, ',', v_number);
        END IF;
    END LOOP;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_advance_alone(p_timeout_seconds INT, p_name VARBINARY(1020), p_lease BIGINT,
    p_advances LONGTEXT CHARACTER SET utf8mb4) SQL SECURITY INVOKER
BEGIN
    DECLARE v_moved MEDIUMBLOB;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_save_positions(p_name, p_lease, p_advances, v_moved);
    COMMIT;
    SELECT v_moved AS moved;
END//

-- The last statement of a listener's transaction, on the application's connection. Nothing counts as moved if the dead
-- letter that the call handled is gone.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_advance_with_call(p_name VARBINARY(1020), p_lease BIGINT,
    p_advances LONGTEXT CHARACTER SET utf8mb4, p_letter_sequence BIGINT, p_letter_batch_id BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_moved MEDIUMBLOB;
    CALL ${prefix}_save_positions(p_name, p_lease, p_advances, v_moved);
    IF p_letter_sequence IS NOT NULL AND v_moved <> '' THEN
        DELETE FROM ${prefix}_letter WHERE name = p_name AND sequence = p_letter_sequence AND batch_id = p_letter_batch_id;
        SET v_moved = IF(ROW_COUNT() > 0, v_moved, '');
    END IF;
    SELECT v_moved AS moved;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_repartition(p_timeout_seconds INT, p_name VARBINARY(1020)) SQL SECURITY INVOKER
BEGIN
    DECLARE v_declared, v_count, v_locked, v_owned, v_positions, v_sequence, v_batch_id, v_now BIGINT;
    DECLARE v_number INT DEFAULT 0;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    SELECT declared INTO v_declared FROM ${prefix}_listener WHERE name = p_name FOR UPDATE;
    SELECT COUNT(*) INTO v_locked FROM ${prefix}_partition WHERE name = p_name FOR UPDATE SKIP LOCKED;
    CALL ${prefix}_clock(v_now);
    SELECT COUNT(*), COUNT(l.id), COUNT(DISTINCT p.sequence, p.batch_id), MIN(p.sequence), MIN(p.batch_id)
    INTO v_count, v_owned, v_positions, v_sequence, v_batch_id
    FROM ${prefix}_partition p LEFT JOIN ${prefix}_lease l ON l.name = p.name AND l.id = p.owner AND l.expires_at > v_now
    WHERE p.name = p_name;
    IF v_declared <> v_count AND v_locked = v_count AND v_owned = 0 AND v_positions = 1 THEN
        WHILE v_number < GREATEST(v_count, v_declared) DO
            DELETE FROM ${prefix}_partition WHERE name = p_name AND number = v_number;
            IF v_number < v_declared THEN
                INSERT INTO ${prefix}_partition (name, number, token, sequence, batch_id)
                VALUES (p_name, v_number, RANDOM_BYTES(16), v_sequence, v_batch_id);
            END IF;
            SET v_number = v_number + 1;
        END WHILE;
    END IF;
    COMMIT;
    SELECT v_number > 0 AS done;
END//

-- Dead letters -------------------------------------------------------------------------------------------------------

CREATE PROCEDURE IF NOT EXISTS ${prefix}_add_letter(p_timeout_seconds INT, p_name VARBINARY(1020), p_lease BIGINT,
    p_advances LONGTEXT CHARACTER SET utf8mb4, p_sequence BIGINT, p_batch_id BIGINT, p_limit INT,
    p_channel VARBINARY(1020), p_body LONGBLOB, p_key_hash BIGINT, p_created_at BIGINT, p_attempts INT,
    p_error_type BLOB, p_error_text LONGBLOB) SQL SECURITY INVOKER
BEGIN
    DECLARE v_moved MEDIUMBLOB;
    DECLARE v_now, v_declared, v_others, v_replaced BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_save_positions(p_name, p_lease, p_advances, v_moved);
    -- Partitions count one after another.
    SELECT declared INTO v_declared FROM ${prefix}_listener WHERE name = p_name FOR UPDATE;
    SELECT COUNT(*), COALESCE(SUM(sequence = p_sequence AND batch_id = p_batch_id), 0) INTO v_others, v_replaced
    FROM ${prefix}_letter WHERE name = p_name;
    IF v_moved = '' OR (v_replaced = 0 AND v_others >= p_limit) THEN
        ROLLBACK;
        SELECT IF(v_moved = '', 'FENCED', 'FULL') AS added;
    ELSE
        CALL ${prefix}_clock(v_now);
        REPLACE INTO ${prefix}_letter (name, sequence, batch_id, channel, key_hash, created_at, attempts, failed_at,
            error_type, error_text, body)
        VALUES (p_name, p_sequence, p_batch_id, p_channel, p_key_hash, p_created_at, p_attempts, v_now,
            p_error_type, p_error_text, p_body);
        COMMIT;
        SELECT 'KEPT' AS added;
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_request_retry(p_timeout_seconds INT, p_name VARBINARY(1020), p_sequence BIGINT)
SQL SECURITY INVOKER
BEGIN
    DECLARE v_found INT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    UPDATE ${prefix}_letter SET retrying = TRUE WHERE name = p_name AND sequence = p_sequence AND NOT retrying;
    SELECT COUNT(*) INTO v_found FROM ${prefix}_letter WHERE name = p_name AND sequence = p_sequence;
    CALL ${prefix}_commit_durably();
    SELECT v_found > 0 AS done;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_start_retry(p_timeout_seconds INT, p_name VARBINARY(1020), p_sequence BIGINT,
    p_batch_id BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_calls INT DEFAULT 0;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    UPDATE ${prefix}_letter SET retry_calls = retry_calls + 1
    WHERE name = p_name AND sequence = p_sequence AND batch_id = p_batch_id AND retrying;
    SELECT retry_calls INTO v_calls FROM ${prefix}_letter
    WHERE name = p_name AND sequence = p_sequence AND batch_id = p_batch_id AND retrying;
    COMMIT;
    SELECT v_calls AS calls;
END//

-- Operators ----------------------------------------------------------------------------------------------------------

-- Sets the declared number of partitions, the pause, or both.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_steer_listener(p_timeout_seconds INT, p_name VARBINARY(1020), p_declared INT,
    p_paused BOOLEAN) SQL SECURITY INVOKER
BEGIN
    DECLARE v_found INT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    UPDATE ${prefix}_listener SET declared = COALESCE(p_declared, declared), paused = COALESCE(p_paused, paused)
    WHERE name = p_name;
    SELECT COUNT(*) INTO v_found FROM ${prefix}_listener WHERE name = p_name;
    CALL ${prefix}_commit_durably();
    SELECT v_found > 0 AS done;
END//

-- Waits for all of a listener's partitions.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_lock_listener(p_name VARBINARY(1020), OUT p_found BOOLEAN) SQL SECURITY INVOKER
BEGIN
    DECLARE v_count INT;
    SELECT COUNT(*) INTO v_count FROM ${prefix}_partition WHERE name = p_name FOR UPDATE;
    SELECT COUNT(*) INTO p_found FROM ${prefix}_listener WHERE name = p_name FOR UPDATE;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_move_listener(p_timeout_seconds INT, p_name VARBINARY(1020), p_sequence BIGINT,
    p_batch_id BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_found BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_lock_listener(p_name, v_found);
    UPDATE ${prefix}_partition SET sequence = p_sequence, batch_id = p_batch_id, token = RANDOM_BYTES(16), owner = NULL,
        crashes = 0, failure = NULL, gap_reason = NULL, gap_missed = NULL, obstacle_sequence = NULL, obstacle_batch_id = NULL
    WHERE name = p_name;
    COMMIT;
    SELECT v_found AS done;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_restart_listener(p_timeout_seconds INT, p_name VARBINARY(1020), p_skip BIGINT)
SQL SECURITY INVOKER
BEGIN
    DECLARE v_found BOOLEAN;
    DECLARE v_restarted INT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_lock_listener(p_name, v_found);
    UPDATE ${prefix}_partition SET sequence = COALESCE(p_skip, sequence),
        batch_id = IF(p_skip IS NULL, batch_id, obstacle_batch_id), token = RANDOM_BYTES(16), owner = NULL,
        crashes = 0, failure = NULL, gap_reason = NULL, gap_missed = NULL, obstacle_sequence = NULL, obstacle_batch_id = NULL
    WHERE name = p_name AND failure IS NOT NULL AND (p_skip IS NULL OR obstacle_sequence = p_skip);
    SET v_restarted = ROW_COUNT();
    UPDATE ${prefix}_partition SET crashes = 0 WHERE name = p_name AND owner IS NULL AND v_restarted > 0;
    COMMIT;
    SELECT v_restarted AS restarted;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_delete_listener(p_timeout_seconds INT, p_name VARBINARY(1020))
SQL SECURITY INVOKER
BEGIN
    DECLARE v_found BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_lock_listener(p_name, v_found);
    DELETE FROM ${prefix}_partition WHERE name = p_name;
    DELETE FROM ${prefix}_letter WHERE name = p_name;
    DELETE FROM ${prefix}_lease WHERE name = p_name;
    DELETE FROM ${prefix}_listener WHERE name = p_name;
    CALL ${prefix}_commit_durably();
    SELECT v_found AS done;
END//

DELIMITER ;
