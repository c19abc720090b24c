//! The SQL. Parameters 1 to 4 are the key.

pub(super) const GET: &str = "
    SELECT owner, base, high, label FROM sequence_records
    WHERE namespace = ?1 AND name = ?2 AND kind = ?3 AND period = ?4";

pub(super) const PUT: &str = "
    INSERT INTO sequence_records (namespace, name, kind, period, owner, base, high, label)
    VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
    ON CONFLICT DO UPDATE SET owner = ?5, base = ?6, high = ?7, label = ?8";

pub(super) const SCAN: &str = "
    SELECT owner, base, high, label, name, kind, period FROM sequence_records
    WHERE namespace = ?1 AND (name, kind, period) > (?2, ?3, ?4)
    ORDER BY name, kind, period LIMIT ?5";

pub(super) const DELETE: &str =
    "DELETE FROM sequence_records WHERE namespace = ?1 AND name = ?2 AND kind = ?3 AND period = ?4";
