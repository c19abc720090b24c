//! What a MySQL or MariaDB session does to callers who wait for one row.

/// Answers the server's version, then the session's isolation level. Each server skips the other's comment.
pub(super) const ASK: &str =
    "SELECT CONCAT_WS(' ', @@version /*M! , @@tx_isolation */ /*!50720 , @@transaction_isolation */) AS answer";

/// The first release of each series of MariaDB that has `innodb_snapshot_isolation`. All later series have it.
const SNAPSHOT_ISOLATION_SINCE: [[u32; 3]; 6] =
    [[10, 6, 18], [10, 11, 8], [11, 0, 6], [11, 1, 5], [11, 2, 4], [11, 4, 2]];

#[derive(Clone, Copy)]
pub(super) struct Session {
    /// Whether the server has `innodb_snapshot_isolation`. While that is on, a caller who has waited for a row
    /// fails with error 1020.
    pub(super) has_snapshot_isolation: bool,
    /// Whether a plain read takes a shared lock. Two callers who read a row and then write it would deadlock.
    pub(super) is_serializable: bool,
}

impl Session {
    /// `answer` is that of [`ASK`].
    pub(super) fn new(answer: &str) -> Self {
        let mut numbers = answer.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
        let version = [(); 3].map(|()| numbers.next().unwrap_or(0));
        let [.., newest] = SNAPSHOT_ISOLATION_SINCE;
        let is_since = |first: &[u32; 3]| version >= *first && (version[..2] == first[..2] || *first == newest);
        Self {
            has_snapshot_isolation: answer.contains("MariaDB") && SNAPSHOT_ISOLATION_SINCE.iter().any(is_since),
            is_serializable: answer.ends_with("SERIALIZABLE"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_server_that_has_the_variable_is_told_to_set_it() {
        let has_it = |version| Session::new(&format!("{version} REPEATABLE-READ")).has_snapshot_isolation;
        assert_eq!(["10.11.8-MariaDB", "11.4.2-MariaDB-log", "12.0.2-MariaDB-ubu2404"].map(has_it), [true; 3]);
        assert_eq!(["10.11.7-MariaDB", "10.9.8-MariaDB", "11.3.2-MariaDB", "26.7.0", ""].map(has_it), [false; 5]);
    }
}
