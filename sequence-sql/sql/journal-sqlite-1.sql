-- The journal, version 1. Rows are only ever added. Each is a range of numbers and what became
-- of it, or an operator's act. A request id stands for one answer, whose parts commit together.
--
-- Run this in the file that `sequence.sqlite.path` names. Running it again changes nothing.

CREATE TABLE IF NOT EXISTS sequence_journal (
    event TEXT NOT NULL,
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    period TEXT NOT NULL,
    first_number INTEGER NOT NULL,
    id INTEGER NOT NULL,
    last_number INTEGER NOT NULL,
    part INTEGER NOT NULL,
    at_millis INTEGER NOT NULL,
    request_id TEXT,
    detail TEXT NOT NULL,
    serials TEXT NOT NULL,
    actor TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (event, namespace, name, kind, period, first_number, id),
    UNIQUE (request_id, namespace, name, kind, part)
) STRICT, WITHOUT ROWID;

-- A process changes `confirmed` before it repeats an answer that it has only read. That commit
-- waits for the disk, which the answer's own may not have reached.
CREATE TABLE IF NOT EXISTS sequence_journal_schema (version INTEGER PRIMARY KEY, confirmed INTEGER NOT NULL) STRICT;
INSERT OR IGNORE INTO sequence_journal_schema VALUES (1, 0);
