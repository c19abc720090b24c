//! What one caller, and all together, may ask of the server, and the other numbers that tune it.
//! `docs/http.md` states those that a caller can meet.

use std::time::Duration;

use crate::latest::Pace;

/// Room for the longest module and prefix with every byte escaped.
pub(crate) const BODY_BYTES: usize = 16 << 10;
/// The request line and the headers: twice what nginx passes on in one line.
pub(crate) const HEAD_BYTES: usize = 16 << 10;
/// Numbers in one draw, and records in one page, so that no call holds much memory.
pub(crate) const COUNT: usize = 1000;
/// Numbers for one request id: what a till takes before it goes offline.
pub(crate) const COUNT_WITH_ID: usize = 100_000;
/// Enough to fill the store's batches, and fewer than the connections, so that probes get through.
pub(crate) const CALLS_IN_FLIGHT: usize = 512;
/// Under the usual 1,024 open files, this leaves the store room to reconnect.
pub(crate) const CONNECTIONS: usize = 900;
/// For a client to send its headers, to send its body, or to take the answer. Ample for so few bytes.
pub(crate) const TRANSFER: Duration = Duration::from_secs(10);
/// Longer than the minute for which load balancers keep an idle connection, so that they close it first.
pub(crate) const IDLE: Duration = Duration::from_secs(75);
/// After a failed `accept`, most likely for want of files. Trying again at once would spin, and fill the log.
pub(crate) const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

/// Far more than a random token needs, and far less than the headers may hold.
pub(crate) const LONGEST_TOKEN: usize = 1024;
/// A shorter token is warned of, since nothing slows down a caller who guesses.
pub(crate) const SHORTEST_GOOD_TOKEN: usize = 16;
/// A stored token is looked up again after this long, so that a revoked one ends within 5 seconds.
pub(crate) const TOKEN_HOLDS_MILLIS: i64 = 4000;
/// Between two readings for tokens that are made up, or while the store is down.
pub(crate) const TOKEN_PAUSE_MILLIS: i64 = 1000;
/// A token keeps `metrics` through an outage if it worked this recently. Prometheus calls every minute.
pub(crate) const TOKEN_GRACE_MILLIS: i64 = 90_000;
/// The stored tokens that a server remembers. At under 1 kB each, it then starts afresh.
pub(crate) const MOST_TOKENS: usize = 100_000;
/// Generations of tokens, and the bytes of each one's own name. Their whole name must fit the journal's `actor`.
pub(crate) const DEEPEST_TOKEN: usize = 6;
pub(crate) const LONGEST_TOKEN_NAME: usize = 80;
/// As long as a module's name.
pub(crate) const LONGEST_SCOPE: usize = 512;

/// Probes need no token and a look may write, so a flood gets ten looks a second. The credit keeps other probes fresh.
pub(crate) const HEALTH_PACE: Pace = Pace {
    good: Duration::from_millis(100),
    failed: Duration::from_millis(100),
    credit: Duration::from_secs(1),
    rest: 0,
};
/// Findings are used again for a minute, and far longer if they were slow, since draws wait while SQLite checks its file.
pub(crate) const FINDINGS_PACE: Pace =
    Pace { good: Duration::from_secs(60), failed: Duration::ZERO, credit: Duration::ZERO, rest: 300 };
/// A small store is surveyed every few seconds while someone looks. A large one is left alone for most of the time.
pub(crate) const SURVEY_PACE: Pace =
    Pace { good: Duration::from_secs(5), failed: Duration::from_secs(2), credit: Duration::ZERO, rest: 10 };
/// After this the page calls a silent store not ready, so that an open tab shows an outage within ten seconds.
pub(crate) const HEALTH_PATIENCE: Duration = Duration::from_secs(3);

/// A cause is logged once in this time, so that an outage doesn't log every call.
pub(crate) const QUIET: Duration = Duration::from_secs(10);
/// The most causes logged in that time. A cause may quote a name that the caller chose.
pub(crate) const MOST_CAUSES: usize = 32;

/// The page's rows: a few screens.
pub(crate) const PAGE_SIZE: usize = 50;
/// The modules named beside an explained serial, so that they fit a screen.
pub(crate) const MOST_NAMES: usize = 5;
/// The counters named for each kind of trouble, so that one kind does not push the others off the screen.
pub(crate) const MOST_TROUBLES: usize = 10;
