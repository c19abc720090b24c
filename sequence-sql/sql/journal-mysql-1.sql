-- The journal, version 1. Rows are only ever added. Each is a range of numbers and what became
-- of it, or an operator's act. A request id stands for one answer, whose parts commit together.
--
-- Run this in the database that `sequence.mysql.url` names. Running it again changes nothing. Then:
--   GRANT SELECT, INSERT ON sequence_journal TO <user>
--   GRANT SELECT, UPDATE ON sequence_journal_schema TO <user>
-- Only `retire` and `prune` need more: DELETE on sequence_journal and on sequence_records.

-- The text is UTF-8 kept as bytes, since collations ignore case, accents or trailing spaces.
CREATE TABLE IF NOT EXISTS sequence_journal (
    `event` VARBINARY(16) NOT NULL,
    `namespace` VARBINARY(512) NOT NULL,
    `name` VARBINARY(512) NOT NULL,
    `kind` VARBINARY(32) NOT NULL,
    `period` VARBINARY(64) NOT NULL,
    `first_number` BIGINT NOT NULL,
    `id` BIGINT NOT NULL,
    `last_number` BIGINT NOT NULL,
    `part` BIGINT NOT NULL,
    `at_millis` BIGINT NOT NULL,
    `request_id` VARBINARY(255),
    `detail` VARBINARY(1024) NOT NULL,
    `serials` MEDIUMBLOB NOT NULL,
    `actor` VARBINARY(512) NOT NULL,
    `reason` VARBINARY(1000) NOT NULL,
    PRIMARY KEY (`event`, `namespace`, `name`, `kind`, `period`, `first_number`, `id`),
    UNIQUE KEY `request` (`request_id`, `namespace`, `name`, `kind`, `part`)
) ENGINE = InnoDB ROW_FORMAT = DYNAMIC;

-- A process changes `confirmed` before it repeats an answer that it has only read. That commit
-- waits for the disk and the replicas, which the answer's own may not have reached.
CREATE TABLE IF NOT EXISTS sequence_journal_schema (
    `version` INT NOT NULL PRIMARY KEY,
    `confirmed` INT NOT NULL
) ENGINE = InnoDB;
INSERT IGNORE INTO sequence_journal_schema VALUES (1, 0);
COMMIT;
