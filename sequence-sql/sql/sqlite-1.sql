-- Version 1. A counter's `high` is at or above every number handed out: never lower it,
-- and never delete a row. `owner` may serve `base + 1` to `high`; 0 is nobody.

CREATE TABLE sequence_records (
    namespace TEXT NOT NULL,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    period TEXT NOT NULL,
    owner INTEGER NOT NULL,
    base INTEGER NOT NULL,
    high INTEGER NOT NULL,
    label TEXT NOT NULL,
    PRIMARY KEY (namespace, name, kind, period)
) STRICT, WITHOUT ROWID;

-- "SEQN" in ASCII.
PRAGMA application_id = 1397051726;
PRAGMA user_version = 1;
