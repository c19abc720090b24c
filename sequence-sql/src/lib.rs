//! Serial numbers, ledgers and worker leases on SQLite and PostgreSQL.
