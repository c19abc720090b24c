-- The journal, version 1. Rows are only ever added. Each is a range of numbers and what became
-- of it, or an operator's act. A request id stands for one answer, whose parts commit together.
--
-- Run this in one transaction, with `search_path` set to `sequence.postgres.schema`. Running it
-- again changes nothing. Then:
--   GRANT USAGE ON SCHEMA <schema> TO <role>;
--   GRANT SELECT, INSERT ON sequence_journal TO <role>;
--   GRANT SELECT, UPDATE ON sequence_journal_schema TO <role>;
-- Only `retire` and `prune` need more: DELETE on sequence_journal and on sequence_records.

-- The two indexes begin with different columns, so that the planner never takes one for the other.
CREATE TABLE IF NOT EXISTS sequence_journal (
    event text COLLATE "C" NOT NULL,
    namespace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    kind text COLLATE "C" NOT NULL,
    period text COLLATE "C" NOT NULL,
    first_number bigint NOT NULL,
    id bigint NOT NULL,
    last_number bigint NOT NULL,
    part bigint NOT NULL,
    at_millis bigint NOT NULL,
    request_id text COLLATE "C",
    detail text NOT NULL,
    serials text NOT NULL,
    actor text NOT NULL,
    reason text NOT NULL,
    PRIMARY KEY (event, namespace, name, kind, period, first_number, id),
    UNIQUE (request_id, namespace, name, kind, part)
);

-- A process changes `confirmed` before it repeats an answer that it has only read. That commit
-- waits for the disk and the replicas, which the answer's own may not have reached.
CREATE TABLE IF NOT EXISTS sequence_journal_schema (version integer PRIMARY KEY, confirmed integer NOT NULL);
INSERT INTO sequence_journal_schema VALUES (1, 0) ON CONFLICT DO NOTHING;
