-- The log: one row per batch.
--
-- These rules hold in every script:
-- * A procedure that fastbus calls begins and ends its own transaction, and answers only once it holds no lock. So a
--   client that freezes holds up nobody.
-- * Text is UTF-8 in binary columns, and time is microseconds since 1970, so no character set or time zone matters.
-- * There are no functions or triggers, which need SUPER when the binary log is on.
-- * Tables are read with SELECT ... INTO. A subquery in SET or IF would lock its rows.
-- * DDL commits by itself, so each statement can be repeated after a crash.

-- The head, and the log's lock.
CREATE TABLE IF NOT EXISTS ${prefix}_bus (
    singleton    BOOLEAN PRIMARY KEY,
    id           BINARY(16) NOT NULL,
    sequence     BIGINT NOT NULL,
    batch_id     BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    batches      BIGINT NOT NULL DEFAULT 0,
    total_size   BIGINT NOT NULL DEFAULT 0,
    total_weight BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;

-- The last batch trimmed.
CREATE TABLE IF NOT EXISTS ${prefix}_floor (
    singleton  BOOLEAN PRIMARY KEY,
    sequence   BIGINT NOT NULL,
    batch_id   BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    batches    BIGINT NOT NULL DEFAULT 0,
    total_size BIGINT NOT NULL DEFAULT 0
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS ${prefix}_batch (
    last_sequence  BIGINT PRIMARY KEY,
    first_sequence BIGINT NOT NULL,
    id             BIGINT NOT NULL,   -- random, because sequences are reused after a restore
    created_at     BIGINT NOT NULL,   -- never decreases along the log
    sent_at        BIGINT NOT NULL,   -- when its messages' times to live began
    origin         BIGINT NOT NULL,
    size           BIGINT NOT NULL,
    weight         BIGINT NOT NULL,   -- about the heap that it takes once decoded
    batches        BIGINT NOT NULL,   -- this and the two totals count every batch so far, trimmed ones included
    total_size     BIGINT NOT NULL,
    total_weight   BIGINT NOT NULL,
    notice         BOOLEAN NOT NULL,
    channels       LONGBLOB NOT NULL, -- the class EncodedBatch describes these three
    offsets        LONGBLOB NOT NULL,
    body           LONGBLOB NOT NULL
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

CREATE TABLE IF NOT EXISTS ${prefix}_writer (
    id           BINARY(16) PRIMARY KEY,
    generation   BIGINT NOT NULL DEFAULT 0,
    permanent    BOOLEAN NOT NULL DEFAULT FALSE,
    touched_at   BIGINT NOT NULL,
    -- Its last stored batch.
    first_ticket BIGINT,
    last_ticket  BIGINT,
    sequence     BIGINT,
    batch_id     BIGINT
) ENGINE = InnoDB;

CREATE TABLE IF NOT EXISTS ${prefix}_key (
    digest     BINARY(32) PRIMARY KEY, -- the SHA-256 of an idempotency key
    sequence   BIGINT NOT NULL,
    batch_id   BIGINT NOT NULL,
    taken_at   BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    INDEX expiry (expires_at)
) ENGINE = InnoDB;

-- Null is a limit that no instance has set, and the largest BIGINT is one that was set to "none".
CREATE TABLE IF NOT EXISTS ${prefix}_retention (
    singleton      BOOLEAN PRIMARY KEY,
    max_age_ms     BIGINT,
    max_bytes      BIGINT,
    keep_unhandled BOOLEAN
) ENGINE = InnoDB;

INSERT IGNORE INTO ${prefix}_bus (singleton, id, sequence, batch_id, created_at)
VALUES (TRUE, RANDOM_BYTES(16), 0, CAST(CONV(HEX(RANDOM_BYTES(8)), 16, 10) AS UNSIGNED) >> 1, 0);

INSERT IGNORE INTO ${prefix}_floor (singleton, sequence, batch_id, created_at)
SELECT TRUE, sequence, batch_id, created_at FROM ${prefix}_bus;

INSERT IGNORE INTO ${prefix}_retention (singleton) VALUES (TRUE);

-- A procedure keeps the mode that it was created in.
SET SESSION sql_mode = 'STRICT_ALL_TABLES,NO_ENGINE_SUBSTITUTION';

DELIMITER //

-- Transactions -------------------------------------------------------------------------------------------------------

CREATE PROCEDURE IF NOT EXISTS ${prefix}_clock(OUT p_now BIGINT) SQL SECURITY INVOKER
    SET p_now = TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))//

-- A replica's answers may be behind, and an administrator's account could even write there.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_require_primary() SQL SECURITY INVOKER
BEGIN
    IF CONCAT(@@global.read_only) NOT IN ('0', 'OFF') OR CONCAT(@@global.innodb_read_only) NOT IN ('0', 'OFF') THEN
        SIGNAL SQLSTATE '25F01' SET MESSAGE_TEXT = 'the server is read-only, as a replica is; connect fastbus to the primary';
    END IF;
END//

-- At this level a statement sees what the last holder of a lock did, and locks no gaps.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_begin(p_timeout_seconds INT) SQL SECURITY INVOKER
BEGIN
    CALL ${prefix}_require_primary();
    SET SESSION innodb_lock_wait_timeout = p_timeout_seconds, lock_wait_timeout = p_timeout_seconds;
    SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    START TRANSACTION;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_snapshot() SQL SECURITY INVOKER
BEGIN
    SET TRANSACTION ISOLATION LEVEL REPEATABLE READ;
    START TRANSACTION READ ONLY;
END//

-- Commits a transaction that may have written nothing, but whose answer promises that what it saw will last. InnoDB
-- shows a commit before it is on disk or on a replica, and only a commit that wrote waits for those.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_commit_durably() SQL SECURITY INVOKER
BEGIN
    INSERT INTO ${prefix}_writer (id, permanent, touched_at)
    VALUES (UNHEX(LPAD(HEX(CONNECTION_ID() % 16), 32, '0')), TRUE, 0)
    ON DUPLICATE KEY UPDATE touched_at = touched_at + 1;
    COMMIT;
END//

-- Changes nothing, and fails for a user who could not run the bus.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_check_privileges() SQL SECURITY INVOKER
BEGIN
    INSERT INTO ${prefix}_writer (id, touched_at) SELECT id, 0 FROM ${prefix}_bus WHERE FALSE;
    UPDATE ${prefix}_bus SET batches = 0 WHERE FALSE;
    DELETE FROM ${prefix}_batch WHERE FALSE;
END//

-- Writing ------------------------------------------------------------------------------------------------------------

CREATE PROCEDURE IF NOT EXISTS ${prefix}_lock_log(OUT p_head BIGINT) SQL SECURITY INVOKER
BEGIN
    SELECT sequence INTO p_head FROM ${prefix}_bus WHERE singleton = TRUE FOR UPDATE;
    IF p_head IS NULL THEN
        SIGNAL SQLSTATE '55000' SET MESSAGE_TEXT = 'the row of ${prefix}_bus has been deleted';
    END IF;
END//

-- Stores a batch at the head, or a loss notice if it has no entries. The caller holds the log's lock.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_store_batch(p_origin BIGINT, p_sent_at BIGINT, p_entries INT, p_weight BIGINT,
    p_channels LONGBLOB, p_offsets LONGBLOB, p_body LONGBLOB, OUT p_sequence BIGINT, OUT p_batch_id BIGINT)
SQL SECURITY INVOKER
BEGIN
    -- 128 is about what the row's fixed part takes.
    DECLARE v_size BIGINT DEFAULT 128 + LENGTH(p_channels) + LENGTH(p_offsets) + LENGTH(p_body);
    DECLARE v_last, v_now, v_batches, v_total_size, v_total_weight BIGINT;
    SELECT sequence + 1, sequence + GREATEST(p_entries, 1), CAST(CONV(HEX(RANDOM_BYTES(8)), 16, 10) AS UNSIGNED) >> 1,
           GREATEST(created_at, TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6))),
           batches + 1, total_size + v_size, total_weight + p_weight
    INTO p_sequence, v_last, p_batch_id, v_now, v_batches, v_total_size, v_total_weight
    FROM ${prefix}_bus WHERE singleton = TRUE;
    INSERT INTO ${prefix}_batch (last_sequence, first_sequence, id, created_at, sent_at, origin, size, weight,
        batches, total_size, total_weight, notice, channels, offsets, body)
    VALUES (v_last, p_sequence, p_batch_id, v_now, p_sent_at, p_origin, v_size, p_weight,
        v_batches, v_total_size, v_total_weight, p_entries = 0, p_channels, p_offsets, p_body);
    UPDATE ${prefix}_bus SET sequence = v_last, batch_id = p_batch_id, created_at = v_now, batches = v_batches,
        total_size = v_total_size, total_weight = v_total_weight
    WHERE singleton = TRUE;
END//

-- The sequence of a channel's last message in the batches that end past a sequence, or null.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_last_on_channel(p_needle BLOB, p_after BIGINT, OUT p_sequence BIGINT)
SQL SECURITY INVOKER
    SELECT first_sequence - 1 + CAST(
        SUBSTRING_INDEX(SUBSTRING(channels, LOCATE(p_needle, channels) + LENGTH(p_needle), 11), x'0A', 1) AS SIGNED)
    INTO p_sequence FROM ${prefix}_batch
    WHERE last_sequence > p_after AND NOT notice AND LOCATE(p_needle, channels) > 0
    ORDER BY last_sequence DESC LIMIT 1//

-- Finds the first of some expectations that fails. Each is [needle, sequence, head then, last on the channel then],
-- since the caller has searched the log before others had to wait. An empty needle stands for the whole log.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_check_expectations(p_expectations LONGTEXT CHARACTER SET utf8mb4,
    p_head BIGINT, OUT p_failed BIGINT, OUT p_actual BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_done BOOLEAN;
    DECLARE v_needle BLOB;
    DECLARE v_place, v_expected, v_searched, v_seen BIGINT;
    DECLARE expectations CURSOR FOR
        SELECT j.place, UNHEX(j.needle), j.expected, j.searched, IF(j.seen > f.sequence, j.seen, 0)
        FROM JSON_TABLE(p_expectations, '$[*]' COLUMNS (place FOR ORDINALITY, needle TEXT CHARACTER SET ascii PATH '$[0]',
            expected BIGINT PATH '$[1]', searched BIGINT PATH '$[2]', seen BIGINT PATH '$[3]')) j, ${prefix}_floor f
        ORDER BY j.place;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    OPEN expectations;
    checks: LOOP
        SET v_done = FALSE;
        FETCH expectations INTO v_place, v_needle, v_expected, v_searched, v_seen;
        IF v_done THEN
            LEAVE checks;
        ELSEIF LENGTH(v_needle) > 0 THEN
            CALL ${prefix}_last_on_channel(v_needle, v_searched, p_actual);
            SET p_actual = COALESCE(p_actual, v_seen);
        ELSE
            SET p_actual = p_head;
        END IF;
        IF p_actual <> v_expected THEN
            SET p_failed = v_place;
            LEAVE checks;
        END IF;
    END LOOP;
END//

-- The head, and a channel's last message up to there or beyond.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_search(p_needle BLOB) SQL SECURITY INVOKER
BEGIN
    DECLARE v_head, v_floor, v_seen BIGINT;
    CALL ${prefix}_require_primary();
    SELECT h.sequence, f.sequence INTO v_head, v_floor FROM ${prefix}_bus h, ${prefix}_floor f;
    CALL ${prefix}_last_on_channel(p_needle, v_floor, v_seen);
    SELECT v_head AS searched, COALESCE(v_seen, 0) AS seen;
END//

-- Each key is [digest, place in the batch from 0, window]. The answer's "result" is one of:
--   stored      with the tickets, first sequence and id of the writer's last batch
--   fenced      with the current generation in "number"
--   repeated    followed by a row for each taken key
--   unexpected  with the place of the failed expectation, from 1, in "number", and the actual sequence
CREATE PROCEDURE IF NOT EXISTS ${prefix}_append(p_timeout_seconds INT, p_writer BINARY(16), p_origin BIGINT,
    p_generation BIGINT, p_first_ticket BIGINT, p_last_ticket BIGINT,
    p_entries INT, p_weight BIGINT, p_channels LONGBLOB, p_offsets LONGBLOB, p_body LONGBLOB,
    p_keys LONGTEXT CHARACTER SET utf8mb4, p_expectations LONGTEXT CHARACTER SET utf8mb4) SQL SECURITY INVOKER
BEGIN
    DECLARE v_sent_at BIGINT DEFAULT TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(6));
    DECLARE v_result VARBINARY(10);
    DECLARE v_head, v_now, v_number, v_first_ticket, v_last_ticket, v_sequence, v_batch_id BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_lock_log(v_head);
    SELECT generation, first_ticket, last_ticket, sequence, batch_id
    INTO v_number, v_first_ticket, v_last_ticket, v_sequence, v_batch_id FROM ${prefix}_writer WHERE id = p_writer;
    IF p_first_ticket <= v_last_ticket THEN
        SET v_result = 'stored';
    ELSEIF p_generation < v_number THEN
        SET v_result = 'fenced';
    ELSEIF p_keys IS NOT NULL THEN
        CALL ${prefix}_clock(v_now);
        SELECT 'repeated' INTO v_result
        FROM JSON_TABLE(p_keys, '$[*]' COLUMNS (digest CHAR(64) CHARACTER SET ascii PATH '$[0]')) j
        STRAIGHT_JOIN ${prefix}_key k FORCE INDEX (PRIMARY) ON k.digest = UNHEX(j.digest)
        WHERE k.expires_at > v_now LIMIT 1;
    END IF;
    IF v_result IS NULL AND p_expectations IS NOT NULL THEN
        CALL ${prefix}_check_expectations(p_expectations, v_head, v_number, v_sequence);
        SET v_result = IF(v_number IS NULL, NULL, 'unexpected');
    END IF;
    IF v_result IS NULL THEN
        CALL ${prefix}_store_batch(p_origin, v_sent_at, p_entries, p_weight, p_channels, p_offsets, p_body,
            v_sequence, v_batch_id);
        INSERT INTO ${prefix}_writer (id, touched_at, first_ticket, last_ticket, sequence, batch_id)
        VALUES (p_writer, v_sent_at, p_first_ticket, p_last_ticket, v_sequence, v_batch_id)
        ON DUPLICATE KEY UPDATE touched_at = v_sent_at, first_ticket = p_first_ticket, last_ticket = p_last_ticket,
            sequence = v_sequence, batch_id = v_batch_id;
        IF p_keys IS NOT NULL THEN
            REPLACE INTO ${prefix}_key (digest, sequence, batch_id, taken_at, expires_at)
            SELECT UNHEX(j.digest), v_sequence + j.place, v_batch_id, v_now, v_now + j.lasts
            FROM JSON_TABLE(p_keys, '$[*]' COLUMNS (digest CHAR(64) CHARACTER SET ascii PATH '$[0]', place INT PATH '$[1]',
                lasts BIGINT PATH '$[2]')) j;
        END IF;
        COMMIT;
        SET v_result = 'stored', v_first_ticket = p_first_ticket, v_last_ticket = p_last_ticket;
    ELSE
        CALL ${prefix}_commit_durably();
    END IF;
    SELECT v_result AS result, v_number AS number, v_first_ticket AS first_ticket, v_last_ticket AS last_ticket,
           v_sequence AS sequence, v_batch_id AS batch_id;
    IF v_result = 'repeated' THEN
        SELECT j.place, k.sequence, k.batch_id
        FROM JSON_TABLE(p_keys, '$[*]' COLUMNS (place FOR ORDINALITY, digest CHAR(64) CHARACTER SET ascii PATH '$[0]')) j
        STRAIGHT_JOIN ${prefix}_key k FORCE INDEX (PRIMARY) ON k.digest = UNHEX(j.digest)
        WHERE k.expires_at > v_now AND k.sequence <= v_head;
    END IF;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_fence(p_timeout_seconds INT, p_writer BINARY(16), p_generation BIGINT,
    p_permanent BOOLEAN) SQL SECURITY INVOKER
BEGIN
    DECLARE v_head, v_now, v_generation, v_first_ticket, v_last_ticket, v_sequence, v_batch_id BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_lock_log(v_head);
    CALL ${prefix}_clock(v_now);
    INSERT INTO ${prefix}_writer (id, generation, permanent, touched_at)
    VALUES (p_writer, p_generation + 1, p_permanent, v_now)
    ON DUPLICATE KEY UPDATE generation = GREATEST(generation, p_generation) + 1, permanent = permanent OR p_permanent,
        touched_at = v_now;
    SELECT generation, first_ticket, last_ticket, sequence, batch_id
    INTO v_generation, v_first_ticket, v_last_ticket, v_sequence, v_batch_id FROM ${prefix}_writer WHERE id = p_writer;
    COMMIT;
    SELECT v_generation AS generation, v_first_ticket AS first_ticket, v_last_ticket AS last_ticket,
           v_sequence AS sequence, v_batch_id AS batch_id;
END//

-- Reading ------------------------------------------------------------------------------------------------------------

-- The floor, the head, and the id of the batch that holds a sequence.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_range(p_sequence BIGINT) SQL SECURITY INVOKER
BEGIN
    CALL ${prefix}_require_primary();
    SELECT f.sequence AS floor_sequence, f.batch_id AS floor_batch_id,
           h.sequence AS head_sequence, h.batch_id AS head_batch_id,
           IF(p_sequence = f.sequence, f.batch_id,
              (SELECT id FROM ${prefix}_batch WHERE last_sequence >= p_sequence ORDER BY last_sequence LIMIT 1)) AS batch_id
    FROM ${prefix}_floor f, ${prefix}_bus h WHERE f.singleton = TRUE AND h.singleton = TRUE;
END//

-- Answers with the range and then, if there are any, a page's batches. One is wanted if it is a notice or has the
-- needle among its channels. The page's last batch comes even if it is not, and one that is too heavy has no body.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_read(p_after BIGINT, p_through BIGINT, p_needle BLOB, p_max_weight BIGINT,
    p_too_heavy BIGINT) SQL SECURITY INVOKER
page: BEGIN
    DECLARE v_batches, v_weight, v_end, v_now BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    SELECT sequence INTO v_end FROM ${prefix}_bus WHERE singleton = TRUE;
    IF v_end <= p_after THEN
        -- Most polls end here.
        CALL ${prefix}_range(p_after);
        LEAVE page;
    END IF;
    -- MariaDB doesn't take a snapshot at one instant, so it can show a commit without the one before. The page
    -- therefore ends at that earlier head, by which all had committed.
    SET v_end = LEAST(v_end, p_through);
    CALL ${prefix}_snapshot();
    CALL ${prefix}_range(p_after);
    SELECT batches, total_weight - weight INTO v_batches, v_weight FROM ${prefix}_batch
    WHERE last_sequence > p_after ORDER BY last_sequence LIMIT 1;
    IF v_batches IS NOT NULL AND p_after < p_through THEN
        SELECT last_sequence INTO v_end FROM ${prefix}_batch
        WHERE last_sequence > p_after AND (last_sequence >= v_end OR batches - v_batches >= 4096
            OR total_weight - v_weight >= IF(p_needle IS NULL, 1, 64) * p_max_weight)
        ORDER BY last_sequence LIMIT 1;
        IF p_needle IS NOT NULL THEN
            SELECT COALESCE(MIN(last_sequence), v_end) INTO v_end FROM (
                SELECT last_sequence, SUM(weight) OVER (ORDER BY last_sequence) AS so_far FROM ${prefix}_batch
                WHERE last_sequence > p_after AND last_sequence <= v_end AND (notice OR LOCATE(p_needle, channels) > 0)
            ) wanted WHERE so_far >= p_max_weight;
        END IF;
        CALL ${prefix}_clock(v_now);
        -- The join keeps InnoDB from fetching the bodies that are skipped.
        SELECT b.first_sequence, b.last_sequence, b.id, b.created_at, v_now - b.sent_at AS age, b.origin, b.size, b.notice,
               b.channels, IF(b.weight <= p_too_heavy AND (p_needle IS NULL OR LOCATE(p_needle, b.channels) > 0),
                              b.body, NULL) AS body,
               p_needle IS NULL OR b.notice OR LOCATE(p_needle, b.channels) > 0 AS wanted
        FROM ${prefix}_batch c STRAIGHT_JOIN ${prefix}_batch b ON b.last_sequence = c.last_sequence
        WHERE c.last_sequence > p_after AND c.last_sequence <= v_end
          AND (p_needle IS NULL OR c.notice OR c.last_sequence = v_end OR LOCATE(p_needle, c.channels) > 0)
        ORDER BY c.last_sequence;
    END IF;
    COMMIT;
END//

-- A batch's body from one message on: at least that message, and otherwise at most p_max_bytes. No row if it is gone.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_slice(p_last_sequence BIGINT, p_batch_id BIGINT, p_place INT, p_max_bytes INT)
SQL SECURITY INVOKER
BEGIN
    DECLARE v_start, v_end BIGINT;
    SELECT CONV(HEX(SUBSTRING(offsets, 4 * p_place + 1, 4)), 16, 10), CONV(HEX(SUBSTRING(offsets, 4 * p_place + 5, 4)), 16, 10)
    INTO v_start, v_end FROM ${prefix}_batch WHERE last_sequence = p_last_sequence AND id = p_batch_id;
    SELECT SUBSTRING(body, v_start + 1, GREATEST(v_end - v_start, p_max_bytes)) AS body
    FROM ${prefix}_batch WHERE last_sequence = p_last_sequence AND id = p_batch_id;
END//

-- One step of a search backward from the batch that holds a sequence. It answers with the sequence to go on from,
-- and then with the batches that have the needle. Only the small ones have their bodies.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_look_back(p_sequence BIGINT, p_needle BLOB, p_max_batches INT)
SQL SECURITY INVOKER
BEGIN
    DECLARE v_top, v_batches, v_weight, v_rest, v_now BIGINT;
    SELECT last_sequence, batches, total_weight INTO v_top, v_batches, v_weight FROM ${prefix}_batch
    WHERE last_sequence >= p_sequence
    ORDER BY last_sequence LIMIT 1;
    SELECT sequence INTO v_rest FROM ${prefix}_floor WHERE singleton = TRUE;
    SELECT last_sequence INTO v_rest FROM ${prefix}_batch
    WHERE last_sequence > v_rest AND last_sequence < v_top
      AND (v_batches - batches >= p_max_batches OR v_weight - total_weight >= 16 * 1024 * 1024)
    ORDER BY last_sequence DESC LIMIT 1;
    SELECT IF(v_rest < p_sequence, v_rest, 0) AS rest;
    CALL ${prefix}_clock(v_now);
    SELECT first_sequence, last_sequence, id, created_at, v_now - sent_at AS age, origin, size, notice, channels,
           IF(size <= 2048, body, NULL) AS body
    FROM ${prefix}_batch
    WHERE last_sequence > v_rest AND last_sequence <= v_top AND first_sequence <= p_sequence AND NOT notice
      AND (p_needle IS NULL OR LOCATE(p_needle, channels) > 0)
    ORDER BY last_sequence DESC;
END//

-- The last entry stored before a time. Times rise with sequences, so a binary search needs no index of its own.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_last_before(p_time BIGINT, OUT p_sequence BIGINT, OUT p_batch_id BIGINT,
    OUT p_expired BOOLEAN) SQL SECURITY INVOKER
BEGIN
    DECLARE v_high, v_middle, v_first, v_last, v_id, v_created_at BIGINT;
    SELECT f.sequence, f.batch_id, f.sequence > 0 AND f.created_at >= p_time, h.sequence
    INTO p_sequence, p_batch_id, p_expired, v_high FROM ${prefix}_floor f, ${prefix}_bus h;
    WHILE p_sequence < v_high DO
        SET v_middle = (p_sequence + v_high) DIV 2, v_created_at = NULL, v_first = v_high;
        SELECT first_sequence, last_sequence, id, created_at INTO v_first, v_last, v_id, v_created_at
        FROM ${prefix}_batch WHERE last_sequence > v_middle ORDER BY last_sequence LIMIT 1;
        IF v_created_at < p_time THEN
            SET p_sequence = v_last, p_batch_id = v_id;
        ELSE
            SET v_high = LEAST(v_first - 1, v_middle);
        END IF;
    END WHILE;
END//

CREATE PROCEDURE IF NOT EXISTS ${prefix}_seek(p_time BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_sequence, v_batch_id BIGINT;
    DECLARE v_expired BOOLEAN;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_require_primary();
    CALL ${prefix}_snapshot();
    CALL ${prefix}_last_before(p_time, v_sequence, v_batch_id, v_expired);
    COMMIT;
    SELECT v_sequence AS sequence, v_batch_id AS batch_id, v_expired AS expired;
END//

-- Upkeep -------------------------------------------------------------------------------------------------------------

-- Removes a bounded prefix of the batches that are too old, over the size, or end by a sequence.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_trim(p_timeout_seconds INT, p_max_age BIGINT, p_age_through BIGINT,
    p_max_bytes BIGINT, p_through BIGINT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_now, v_floor, v_batches, v_old_size, v_new_size, v_head_size, v_end BIGINT;
    DECLARE v_more BOOLEAN DEFAULT FALSE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    -- Instances take turns here.
    SELECT sequence, batches, total_size, total_size INTO v_floor, v_batches, v_old_size, v_new_size
    FROM ${prefix}_floor WHERE singleton = TRUE FOR UPDATE;
    SELECT sequence, total_size INTO v_end, v_head_size FROM ${prefix}_bus WHERE singleton = TRUE;
    CALL ${prefix}_clock(v_now);
    -- The first batch that stays.
    SELECT first_sequence - 1, batches - v_batches > 10000 OR total_size - size - v_old_size >= 16 * 1024 * 1024
    INTO v_end, v_more FROM ${prefix}_batch
    WHERE last_sequence > v_floor AND last_sequence <= v_end
      AND (batches - v_batches > 10000 OR total_size - size - v_old_size >= 16 * 1024 * 1024
           OR ((created_at < v_now - p_max_age AND last_sequence <= p_age_through)
               OR v_head_size - (total_size - size) > p_max_bytes OR last_sequence <= p_through) IS NOT TRUE)
    ORDER BY last_sequence LIMIT 1;
    IF v_end > v_floor THEN
        UPDATE ${prefix}_floor f JOIN ${prefix}_batch b ON b.last_sequence = v_end
        SET f.sequence = b.last_sequence, f.batch_id = b.id, f.created_at = b.created_at, f.batches = b.batches,
            f.total_size = b.total_size
        WHERE f.singleton = TRUE;
        SELECT sequence, total_size INTO v_end, v_new_size FROM ${prefix}_floor WHERE singleton = TRUE;
        DELETE FROM ${prefix}_batch WHERE last_sequence > v_floor AND last_sequence <= v_end;
    END IF;
    COMMIT;
    SELECT v_end - v_floor AS entries, v_new_size - v_old_size AS bytes, v_more AS more;
END//

-- Forgets a bounded number of expired keys and idle writers, and says whether more may be left.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_purge(p_timeout_seconds INT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_now, v_idle_since, v_keys BIGINT;
    DECLARE v_writers INT DEFAULT 0;
    DECLARE v_done BOOLEAN DEFAULT FALSE;
    DECLARE v_id BINARY(16);
    DECLARE idle CURSOR FOR SELECT id FROM ${prefix}_writer WHERE NOT permanent AND touched_at < v_idle_since LIMIT 1000;
    DECLARE CONTINUE HANDLER FOR NOT FOUND SET v_done = TRUE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    CALL ${prefix}_clock(v_now);
    SET v_idle_since = v_now - 30 * 86400 * 1000000;
    DELETE FROM ${prefix}_key WHERE expires_at <= v_now ORDER BY expires_at LIMIT 1000;
    SET v_keys = ROW_COUNT();
    -- One DELETE would wait for each writer that is at work.
    OPEN idle;
    FETCH idle INTO v_id;
    WHILE NOT v_done DO
        DELETE FROM ${prefix}_writer WHERE id = v_id AND NOT permanent AND touched_at < v_idle_since;
        SET v_writers = v_writers + 1;
        FETCH idle INTO v_id;
    END WHILE;
    COMMIT;
    SELECT 1000 IN (v_keys, v_writers) AS more;
END//

-- Gives the present time to some of the batches and keys that are dated ahead, oldest first so that times still rise
-- along the log. The caller knows the clock to be right.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_redate(p_timeout_seconds INT) SQL SECURITY INVOKER
BEGIN
    DECLARE v_now, v_head, v_head_at, v_sequence, v_batch_id BIGINT;
    DECLARE v_expired, v_more BOOLEAN DEFAULT FALSE;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_clock(v_now);
    SELECT created_at INTO v_head_at FROM ${prefix}_bus WHERE singleton = TRUE;
    IF v_head_at > v_now + 60 * 1000000 THEN
        CALL ${prefix}_begin(p_timeout_seconds);
        UPDATE ${prefix}_floor SET created_at = LEAST(created_at, v_now) WHERE singleton = TRUE;
        CALL ${prefix}_lock_log(v_head);
        CALL ${prefix}_clock(v_now);
        CALL ${prefix}_last_before(v_now + 1, v_sequence, v_batch_id, v_expired);
        UPDATE ${prefix}_batch SET created_at = v_now, sent_at = LEAST(sent_at, v_now)
        WHERE last_sequence > v_sequence ORDER BY last_sequence LIMIT 100;
        SET v_more = ROW_COUNT() = 100;
        IF NOT v_more THEN
            UPDATE ${prefix}_key SET expires_at = expires_at - (taken_at - v_now), taken_at = v_now
            WHERE expires_at > v_now AND taken_at > v_now LIMIT 10000;
            SET v_more = ROW_COUNT() = 10000;
        END IF;
        UPDATE ${prefix}_bus SET created_at = v_now WHERE singleton = TRUE AND NOT v_more;
        COMMIT;
    END IF;
    SELECT v_more AS more;
END//

-- Answers with the limits as they were before.
CREATE PROCEDURE IF NOT EXISTS ${prefix}_store_limits(p_timeout_seconds INT, p_max_age_ms BIGINT, p_max_bytes BIGINT,
    p_keep_unhandled BOOLEAN) SQL SECURITY INVOKER
BEGIN
    DECLARE v_max_age_ms, v_max_bytes, v_keep_unhandled BIGINT;
    DECLARE EXIT HANDLER FOR SQLEXCEPTION BEGIN ROLLBACK; RESIGNAL; END;
    CALL ${prefix}_begin(p_timeout_seconds);
    SELECT max_age_ms, max_bytes, keep_unhandled INTO v_max_age_ms, v_max_bytes, v_keep_unhandled
    FROM ${prefix}_retention WHERE singleton = TRUE FOR UPDATE;
    UPDATE ${prefix}_retention SET max_age_ms = COALESCE(p_max_age_ms, max_age_ms),
        max_bytes = COALESCE(p_max_bytes, max_bytes), keep_unhandled = COALESCE(p_keep_unhandled, keep_unhandled)
    WHERE singleton = TRUE;
    COMMIT;
    SELECT v_max_age_ms AS max_age_ms, v_max_bytes AS max_bytes, v_keep_unhandled AS keep_unhandled;
END//

DELIMITER ;
