-- Draws from many counters, each named once. A counter that needs more than a plain addition
-- (blocked, behind what the caller has seen, or out of room) is left as it is and gives no row.
--
-- Every process takes its row locks in the same order, so none can deadlock.
-- $5 holds `kind:period:name`, which leads from a row back to its place in the arrays.
INSERT INTO {records} AS r (namespace, name, kind, period, owner, base, high, label)
SELECT $1, d.name, d.kind, d.period, 0, 0, d.floor + d.count, ''
FROM unnest($2, $3, $4, $6, $7, $8) AS d (name, kind, period, count, floor, seen)
WHERE d.seen < 0 OR (
    SELECT true FROM {records} AS e
    WHERE e.namespace = $1 AND e.name = d.name AND e.kind = d.kind AND e.period = d.period
)
ORDER BY d.name COLLATE "C", d.kind COLLATE "C", d.period COLLATE "C"
ON CONFLICT (namespace, name, kind, period) DO UPDATE
SET owner = 0, base = 0, label = '', high = (
    SELECT greatest(r.high, $7[i]) + $6[i]
    FROM array_position($5, r.kind || ':' || r.period || ':' || r.name) AS i
)
WHERE r.owner >= 0 AND (
    SELECT r.high BETWEEN $8[i] AND $9[i]
    FROM array_position($5, r.kind || ':' || r.period || ':' || r.name) AS i
)
RETURNING array_position($5, r.kind || ':' || r.period || ':' || r.name), r.high, {durable}
