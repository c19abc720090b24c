-- Version 1. A counter's `high` is at or above every number handed out: never lower it,
-- and never delete a row. `owner` may serve `base + 1` to `high`; 0 is nobody.
--
-- Run this in one transaction, with `search_path` set to `sequence.postgres.schema`. Then:
--   GRANT USAGE ON SCHEMA <schema> TO <role>;
--   GRANT SELECT ON sequence_schema TO <role>;
--   GRANT SELECT, INSERT, UPDATE ON sequence_records TO <role>;

CREATE TABLE sequence_records (
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    period text COLLATE "C" NOT NULL,
    owner bigint NOT NULL,
    base bigint NOT NULL,
    high bigint NOT NULL,
    label text NOT NULL,
    PRIMARY KEY (namespace, name, kind, period)
) WITH (fillfactor = 70); -- Room in each page lets an update leave the index alone.

-- Read at start-up only. A version that running processes must not write to renames the table above.
CREATE TABLE sequence_schema (version integer PRIMARY KEY);
INSERT INTO sequence_schema VALUES (1);
