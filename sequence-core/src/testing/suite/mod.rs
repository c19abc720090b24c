//! Runs each check in a namespace of its own, and gathers the failures.

/// Fails the check unless the condition holds.
macro_rules! ensure {
    ($holds:expr, $($message:tt)+) => {
        if !$holds {
            return Err(Failed(format!($($message)+)));
        }
    };
}

/// Lists check functions under their own names.
macro_rules! checks {
    ($($check:ident),+ $(,)?) => {
        &[$((stringify!($check), |case| Box::pin($check(case)))),+]
    };
}

mod calls;
mod case;
mod counters;
mod definitions;
mod records;

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;

use self::case::{Case, Check, CheckFn, Checked, Failed, Subject};
use crate::{Backend, Context, Result, Sequence, Store};

/// The behaviour that [`Sequence`] relies on, as checks to run on your backend or store.
///
/// Give it a function that opens yours from a [`Context`]. Each check has a new namespace and may
/// call the function more than once; handles of one namespace stand for processes of one
/// application. The suite deletes nothing, so point it at a server that you can throw away.
///
/// ```
/// use std::{collections::HashMap, sync::Mutex};
/// use sequence_core::testing::{MemoryStore, Suite};
///
/// # #[tokio::main] async fn main() {
/// let server = Mutex::new(HashMap::<String, MemoryStore>::new());
/// let open = async |context: sequence_core::Context| {
///     Ok(server.lock().unwrap().entry(context.namespace().to_owned()).or_default().clone())
/// };
/// Suite::new().check_store(open).await.unwrap();
/// # }
/// ```
#[derive(Clone, Debug)]
pub struct Suite {
    timeout: Duration,
    single_handle: bool,
}

impl Default for Suite {
    fn default() -> Self {
        Self::new()
    }
}

impl Suite {
    /// Every check, with a timeout of 20 seconds a call.
    pub fn new() -> Self {
        Self { timeout: Duration::from_secs(20), single_handle: false }
    }

    /// Sets the context's timeout. A check fails once it has taken six times as long.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Says that a backend is unique only within one handle, so that the checks across handles and
    /// restarts are left out. Stores always get them.
    #[must_use]
    pub fn single_handle(mut self) -> Self {
        self.single_handle = true;
        self
    }

    /// Checks a [`Backend`], on the system's clock: uniqueness, batches, bad input, cancellation,
    /// shutdown, and that each optional call either works or answers `Unsupported`.
    ///
    /// # Errors
    ///
    /// Every check that failed, with its reason.
    pub async fn check_backend<B, F>(&self, open: impl Fn(Context) -> F) -> Result<(), Failures>
    where
        B: Backend,
        F: Future<Output = Result<B>>,
    {
        let open = |context: Context| {
            let opening = open(context.clone());
            async move { Ok(Sequence::from_backend(opening.await?, &context)) }.boxed_local()
        };
        let across = if self.single_handle { &[] } else { calls::ACROSS_HANDLES };
        self.run(Subject::Backend(&open), &[calls::ONE_HANDLE, across]).await
    }

    /// Checks a [`Store`]: its records, all that [`check_backend`](Self::check_backend) does, and
    /// the exact numbers of its counters. The clock starts at the real time and only goes forwards.
    ///
    /// # Errors
    ///
    /// Every check that failed, with its reason.
    pub async fn check_store<S, F>(&self, open: impl Fn(Context) -> F) -> Result<(), Failures>
    where
        S: Store,
        F: Future<Output = Result<S>>,
    {
        let open = |context| {
            let opening = open(context);
            async move { Ok(Arc::new(opening.await?) as Arc<dyn Store>) }.boxed_local()
        };
        self.run(
            Subject::Store(&open),
            &[records::CHECKS, calls::ONE_HANDLE, calls::ACROSS_HANDLES, counters::CHECKS, definitions::CHECKS],
        )
        .await
    }

    async fn run(&self, subject: Subject<'_>, groups: &[&[Check]]) -> Result<(), Failures> {
        let mut failures = Vec::new();
        for (name, check) in groups.iter().copied().flatten() {
            if let Err(Failed(why)) = self.run_one(subject, *check).await {
                failures.push((*name, why));
            }
        }
        if failures.is_empty() { Ok(()) } else { Err(Failures(failures)) }
    }

    async fn run_one(&self, subject: Subject<'_>, check: CheckFn) -> Checked {
        let case = Case::new(subject, self.timeout)?;
        let checked = self.guarded(check(&case)).await;
        checked.and(self.guarded(case.close()).await)
    }

    /// Turns a panic or a hang into a failure.
    async fn guarded(&self, work: impl Future<Output = Checked>) -> Checked {
        let limit = self.timeout * 6;
        match tokio::time::timeout(limit, AssertUnwindSafe(work).catch_unwind()).await {
            Ok(Ok(checked)) => checked,
            Ok(Err(panic)) => {
                let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
                Err(Failed(format!("panicked: {}", text.unwrap_or("no message"))))
            }
            Err(_) => Err(Failed(format!("did not finish within {limit:?}"))),
        }
    }
}

/// The checks that failed. It prints one line for each, with the reason.
#[derive(Clone)]
pub struct Failures(Vec<(&'static str, String)>);

impl Failures {
    /// Their names, in the order run.
    pub fn names(&self) -> Vec<&'static str> {
        self.0.iter().map(|(name, _)| *name).collect()
    }
}

impl fmt::Display for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of the suite's checks failed:", self.0.len())?;
        self.0.iter().try_for_each(|(name, why)| write!(f, "\n  {name}: {why}"))
    }
}

/// As `Display`, so that `unwrap` is readable.
impl fmt::Debug for Failures {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl std::error::Error for Failures {}
