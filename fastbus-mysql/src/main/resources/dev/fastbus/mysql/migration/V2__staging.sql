-- Broadcasts that commit with the caller's own transaction. The caller only inserts a row, and takes no lock that
-- anybody waits for. Afterwards any instance moves the row into the log, as a batch of its own.

CREATE TABLE IF NOT EXISTS ${prefix}_staged (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    token      BIGINT,     -- random, because ids are reused after a restore; null if no receipt is wanted
    staged_at  BIGINT NOT NULL,
    entries    INT NOT NULL,
    size       BIGINT NOT NULL,
    weight     BIGINT NOT NULL,
    key_digest BINARY(32),
    key_window BIGINT,
    channels   LONGBLOB NOT NULL,
    offsets    LONGBLOB NOT NULL,
    body       LONGBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- What became of a staged unit, until its sender has read it.
CREATE TABLE IF NOT EXISTS ${prefix}_receipt (
    id         BIGINT NOT NULL,
    token      BIGINT NOT NULL,
    sequence   BIGINT,     -- null if the log refused it
    batch_id   BIGINT,
    repeated   BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (id, token),
    INDEX age (created_at)
) ENGINE = InnoDB;

-- Committed units that a constraint or trigger kept out of the log, for 30 days.
CREATE TABLE IF NOT EXISTS ${prefix}_refused_message (
    id         BIGINT AUTO_INCREMENT PRIMARY KEY,
    refused_at BIGINT NOT NULL,
    channels   LONGBLOB NOT NULL,
    body       LONGBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A procedure keeps the mode that it was created in.
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

DELIMITER //

-- Runs in the application's transaction. It reads no table, which at SERIALIZABLE would lock rows.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_stage(p_token BIGINT, p_key_digest BINARY(32), p_key_window BIGINT,
    p_entries INT, p_weight BIGINT, p_channels LONGBLOB, p_offsets LONGBLOB, p_body LONGBLOB) SQL SECURITY INVOKER
BEGIN
    DECLARE v_callers_id BIGINT UNSIGNED DEFAULT LAST_INSERT_ID();
    DECLARE v_now, v_id BIGINT;
    CALL ${prefix}_clock(v_now);
    INSERT INTO ${prefix}_staged (token, staged_at, entries, size, weight, key_digest, key_window, channels, offsets, body)
    VALUES (p_token, v_now, p_entries, LENGTH(p_body), p_weight, p_key_digest, p_key_window, p_channels, p_offsets, p_body);
    SET v_id = LAST_INSERT_ID();
    -- The application may be about to ask for the id of its own last row.
    DO LAST_INSERT_ID(v_callers_id);
    SELECT v_id AS id;
END//

-- Moves one unit, unless its key is taken or the log refuses it. The caller holds the log's lock.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_move_unit(p_id BIGINT, OUT p_refused BOOLEAN) SQL SECURITY INVOKER
BEGIN
    DECLARE v_token, v_staged_at, v_entries, v_weight, v_window, v_now, v_sequence, v_batch_id BIGINT;
    DECLARE v_digest BINARY(32);
    DECLARE v_channels, v_offsets, v_body LONGBLOB;
    DECLARE v_repeated BOOLEAN DEFAULT FALSE;
    SET p_refused = FALSE;
    CALL ${prefix}_clock(v_now);
    SELECT token, LEAST(staged_at, v_now), entries, weight, key_digest, key_window, channels, offsets, body
    INTO v_token, v_staged_at, v_entries, v_weight, v_digest, v_window, v_channels, v_offsets, v_body
    FROM ${prefix}_staged WHERE id = p_id;
    IF v_digest IS NOT NULL THEN
        SELECT sequence, batch_id, TRUE INTO v_sequence, v_batch_id, v_repeated FROM ${prefix}_key
        WHERE digest = v_digest AND expires_at > v_now;
    END IF;
    IF NOT v_repeated THEN
        BEGIN
            -- A constraint, a trigger's SIGNAL, and MySQL's CHECK. Each undoes only its statement.
            DECLARE EXIT HANDLER FOR SQLSTATE '23000', SQLSTATE '45000', 3819 SET p_refused = TRUE;
            CALL ${prefix}_store_batch(0, v_staged_at, v_entries, v_weight, v_channels, v_offsets, v_body,
                v_sequence, v_batch_id);
        END;
    END IF;
    IF p_refused THEN
        INSERT INTO ${prefix}_refused_message (refused_at, channels, body) VALUES (v_now, v_channels, v_body);
        BEGIN
            -- What was refused may be the channel's name. If this fails too, everything stays staged.
            DECLARE EXIT HANDLER FOR SQLSTATE '23000', SQLSTATE '45000', 3819
                CALL ${prefix}_store_batch(0, v_now, 0, 128, '', '', '', v_sequence, v_batch_id);
            CALL ${prefix}_store_batch(0, v_now, 0, 128 + LENGTH(v_channels), v_channels, '', '', v_sequence, v_batch_id);
        END;
        SET v_sequence = NULL;
    ELSEIF v_digest IS NOT NULL AND NOT v_repeated THEN
        REPLACE INTO ${prefix}_key (digest, sequence, batch_id, taken_at, expires_at)
        VALUES (v_digest, v_sequence, v_batch_id, v_now, v_now + v_window);
    END IF;
    IF v_token IS NOT NULL THEN
        INSERT INTO ${prefix}_receipt (id, token, sequence, batch_id, repeated, created_at)
        VALUES (p_id, v_token, v_sequence, v_batch_id, v_repeated, v_now);
    END IF;
    DELETE FROM ${prefix}_staged WHERE id = p_id;
END//

-- Each unit is [id, token].
CREATE PROCEDURE IF NOT EXISTS ${prefix}_forget_receipts(p_units LONGTEXT CHARACTER SET utf8mb4) SQL SECURITY INVOKER
BEGIN
    DECLARE v_done BOOLEAN DEFAULT FALSE;
    DECLARE v_id, v_token BIGINT;
    DECLARE units CURSOR FOR
        SELECT j.id, j.token FROM JSON_TABLE(p_units, '$[*]' COLUMNS (id BIGINT PATH '$[0]', token BIGINT PATH '$[1]')) j;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    OPEN units;
    FETCH units INTO v_id, v_token;
    WHILE NOT v_done DO
        DELETE FROM ${prefix}_receipt WHERE id = v_id AND token = v_token;
        FETCH units INTO v_id, v_token;
    END WHILE;
END//

-- Forgets receipts that have been read, then moves some of the oldest committed units.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_move_staged(p_timeout_seconds INT, p_max_messages INT, p_max_bytes BIGINT,
    p_settled LONGTEXT CHARACTER SET utf8mb4) SQL SECURITY INVOKER
BEGIN
    DECLARE v_done, v_more, v_was_refused BOOLEAN DEFAULT FALSE;
    DECLARE v_id, v_entries, v_size, v_head, v_newest BIGINT;
    DECLARE v_units, v_messages, v_bytes, v_refused BIGINT DEFAULT 0;
    DECLARE oldest CURSOR FOR SELECT id, entries, size FROM ${prefix}_staged WHERE id <= v_newest ORDER BY id LIMIT 257;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    IF p_settled IS NOT NULL THEN
        CALL ${prefix}_forget_receipts(p_settled);
    END IF;
    SELECT id INTO v_id FROM ${prefix}_staged ORDER BY id LIMIT 1;
    IF v_id IS NOT NULL THEN
        CALL ${prefix}_lock_log(v_head);
        -- From an earlier snapshot, as in read: whatever committed before a unit was staged is then seen with it.
        SELECT MAX(id) INTO v_newest FROM ${prefix}_staged;
        OPEN oldest;
        moves: LOOP
            SET v_done = FALSE;
            FETCH oldest INTO v_id, v_entries, v_size;
            SET v_more = NOT v_done AND v_units > 0
                AND (v_units = 256 OR v_messages + v_entries > p_max_messages OR v_bytes + v_size > p_max_bytes);
            IF v_done OR v_more THEN
                LEAVE moves;
            END IF;
            CALL ${prefix}_move_unit(v_id, v_was_refused);
            SET v_units = v_units + 1, v_messages = v_messages + v_entries, v_bytes = v_bytes + v_size,
                v_refused = v_refused + v_was_refused * v_entries;
        END LOOP;
    END IF;
    COMMIT;
    SELECT v_more AS more, v_refused AS refused, v_units AS units;
END//

-- A row for each unit that is no longer staged, with its place from 1.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_staged_results(p_timeout_seconds INT, p_units LONGTEXT CHARACTER SET utf8mb4)
SQL SECURITY INVOKER
BEGIN
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    SELECT j.place, r.id IS NOT NULL AS known, r.sequence, r.batch_id, r.repeated
    FROM JSON_TABLE(p_units, '$[*]' COLUMNS (place FOR ORDINALITY, id BIGINT PATH '$[0]', token BIGINT PATH '$[1]')) j
    LEFT JOIN ${prefix}_receipt r ON r.id = j.id AND r.token = j.token
    LEFT JOIN ${prefix}_staged s ON s.id = j.id AND s.token = j.token
    WHERE s.id IS NULL;
    CALL ${prefix}_commit_durably();
END//

-- Deletes a bounded number of receipts that nobody came for and of old refusals, and says whether more may be left.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_purge_staged(p_timeout_seconds INT, p_callers_now BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_day BIGINT DEFAULT 86400 * 1000000;
    DECLARE v_now, v_receipts, v_refusals BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_clock(v_now);
    -- A clock that has jumped ahead would take every row for old.
    SET v_now = LEAST(v_now, p_callers_now);
    DELETE FROM ${prefix}_receipt WHERE created_at < v_now - v_day ORDER BY created_at LIMIT 1000;
    SET v_receipts = ROW_COUNT();
    DELETE FROM ${prefix}_refused_message WHERE refused_at < v_now - 30 * v_day ORDER BY id LIMIT 1000;
    SET v_refusals = ROW_COUNT();
    COMMIT;
    SELECT 1000 IN (v_receipts, v_refusals) AS more;
END//

DELIMITER ;
