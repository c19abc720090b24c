-- Draws from, raises and swaps many rows, each named once, and gives each one's outcome in order.
--
-- A row is written only while this statement holds its lock, and a row that someone else has locked is passed over.
-- Only the insert of a new row can wait, and every process inserts in the same order, so none can deadlock.
-- Each step finds its rows through the index, so the cost per row stays flat however large the table is.
WITH planned AS (
    SELECT w.place, w.name, w.kind, w.period,
           -- A draw has a count, and its floor in `high`. A raise is a draw of 0, and keeps a row that is high enough.
           CASE WHEN w.count = 0 AND r.high >= w.high THEN r.owner ELSE w.owner END AS owner,
           CASE WHEN w.count = 0 AND r.high >= w.high THEN r.base ELSE w.base END AS base,
           CASE WHEN w.count = 0 AND r.high >= w.high THEN r.label ELSE w.label END AS label,
           CASE WHEN w.count >= 0 AND r.high <= w.max_high THEN greatest(r.high, w.high) ELSE w.high END
               + coalesce(w.count, 0) AS high,
           CASE
               WHEN r.high IS NULL THEN CASE
                   WHEN (SELECT true FROM {records}
                         WHERE namespace = $1 AND name = w.name AND kind = w.kind AND period = w.period) THEN 'locked'
                   WHEN w.may_create THEN 'insert'
                   ELSE 'refuse'
               END
               WHEN r.high NOT BETWEEN w.min_high AND w.max_high THEN 'refuse'
               WHEN w.count >= 0 AND r.owner >= 0 THEN 'update'
               WHEN (r.owner, r.base, r.label) = (w.old_owner, w.old_base, w.old_label) THEN 'update'
               ELSE 'refuse'
           END AS action
    FROM unnest($2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15) WITH ORDINALITY AS w (
        name, kind, period, may_create, min_high, max_high, old_owner, old_base, old_label,
        owner, base, high, label, count, place
    )
    LEFT JOIN LATERAL (
        SELECT owner, base, high, label FROM {records}
        WHERE namespace = $1 AND name = w.name AND kind = w.kind AND period = w.period
        FOR NO KEY UPDATE SKIP LOCKED
    ) AS r ON true
    WHERE {settings}
), updated AS (
    INSERT INTO {records} (namespace, name, kind, period, owner, base, high, label)
    SELECT $1, name, kind, period, owner, base, high, label FROM planned WHERE action = 'update'
    ON CONFLICT (namespace, name, kind, period) DO UPDATE
    SET owner = excluded.owner, base = excluded.base, high = excluded.high, label = excluded.label
), inserted AS (
    INSERT INTO {records} (namespace, name, kind, period, owner, base, high, label)
    SELECT $1, name, kind, period, owner, base, high, label FROM planned WHERE action = 'insert'
    ORDER BY name COLLATE "C", kind COLLATE "C", period COLLATE "C"
    ON CONFLICT DO NOTHING
    RETURNING name, kind, period
)
SELECT CASE WHEN action = 'update' OR (name, kind, period) IN (TABLE inserted) THEN high END AS written,
       action = 'refuse' AS refused
FROM planned ORDER BY place
