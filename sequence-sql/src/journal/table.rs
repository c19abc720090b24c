//! The [`Table`] on any [`Home`].
//!
//! A request waits in a lane. Each lane has one transaction under way, and the next takes all who have come meanwhile.
//! A gapless module has a lane of its own, so a counter that is locked holds up no other.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sequence_core::__private::{Line, Request, Select, Source, Table};
use sequence_core::{Background, Context, Error, Result, async_trait};
use tokio::sync::{OnceCell, oneshot};

use super::home::Home;
use super::link::Scripts;
use super::work::{Add, Answered, Create, Delete, Issue, Job, Look, Read, Sql, StoreId};
use crate::common::{deadline, error};
use crate::gapless::Drawer;
use crate::tables::IfMissing;

/// Requests in one transaction. SQLite joins at most 500 queries in one.
const MOST_REQUESTS: usize = 500;
/// A transaction takes no further request once it has this many serials.
const MOST_SERIALS: usize = 10_000;

pub(crate) struct SqlJournal(Arc<Shared>);

struct Shared {
    home: Box<dyn Home>,
    sql: Arc<Sql>,
    /// Set once the table has been found.
    is_ready: OnceCell<()>,
    store_id: OnceCell<Option<i64>>,
    /// A lane is here for as long as its task runs.
    lanes: Mutex<HashMap<Lane, VecDeque<Call>>>,
    timeout: Duration,
    background: Background,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Lane {
    Looking,
    Drawn,
    Gapless(String),
}

struct Call {
    request: Arc<Request>,
    source: Source,
    caller: oneshot::Sender<Result<Vec<Line>>>,
}

impl SqlJournal {
    /// `scripts` is given PostgreSQL's schema, quoted.
    pub(crate) fn open(
        home: impl Home,
        scripts: impl FnOnce(&str) -> Scripts,
        context: &Context,
    ) -> Result<Box<dyn Table>> {
        let drawer = Drawer::of(context)?;
        Ok(Box::new(Self(Arc::new(Shared {
            home: Box::new(home),
            sql: Arc::new(Sql { scripts: scripts(&drawer.schema), drawer }),
            is_ready: OnceCell::new(),
            store_id: OnceCell::new(),
            lanes: Mutex::default(),
            timeout: context.timeout(),
            background: context.background()?,
        }))))
    }

    async fn run<J: Job>(&self, job: J) -> Result<J::Answer> {
        let shared = self.0.clone();
        self.0.background.run(async move { shared.when_ready(job).await }).await
    }
}

#[async_trait]
impl Table for SqlJournal {
    async fn init(&self) -> Result<()> {
        let shared = self.0.clone();
        self.0.background.run(async move { shared.prepare(IfMissing::Create).await.map_err(named) }).await
    }

    async fn store_id(&self) -> Result<Option<i64>> {
        self.0.store_id.get_or_try_init(|| self.run(StoreId)).await.copied()
    }

    async fn issue(&self, request: Arc<Request>, source: Source) -> Result<Vec<Line>> {
        let lane = match source {
            Source::None => Lane::Looking,
            Source::Drawn(_) => Lane::Drawn,
            Source::Gapless(_) => Lane::Gapless(request.name.clone()),
        };
        let (caller, answer) = oneshot::channel();
        let start = |lane: &Lane| {
            self.0.background.spawn(self.0.clone().serve(lane.clone()));
            VecDeque::new()
        };
        self.0.lanes().entry(lane).or_insert_with_key(start).push_back(Call { request, source, caller });
        answer.await.unwrap_or_else(|_| Err(error!(Closed, "the runtime of this journal has ended; open a new one")))
    }

    async fn add(&self, lines: Vec<Line>) -> Result<()> {
        self.run(Add(lines)).await
    }

    async fn delete(&self, lines: Vec<Line>) -> Result<()> {
        self.run(Delete(lines)).await
    }

    async fn select(&self, select: Select, limit: usize) -> Result<Vec<Line>> {
        self.run(Read(select, limit)).await
    }

    async fn close(&self) -> Result<()> {
        let shared = self.0.clone();
        self.0.background.run(async move { shared.home.close(deadline(shared.timeout)).await }).await
    }
}

/// What the background thread runs.
impl Shared {
    async fn serve(self: Arc<Self>, lane: Lane) {
        loop {
            // Tasks that are ready to run may have calls to add.
            tokio::task::yield_now().await;
            let Some(calls) = self.next_calls(&lane) else { return };
            self.settle(calls).await;
        }
    }

    /// Ends the lane if nobody waits.
    fn next_calls(&self, lane: &Lane) -> Option<Vec<Call>> {
        let (mut lanes, mut calls, mut serials) = (self.lanes(), Vec::new(), 0);
        let waiting = lanes.get_mut(lane)?;
        waiting.retain(|call| !call.caller.is_closed());
        while calls.len() < MOST_REQUESTS
            && serials < MOST_SERIALS
            && let Some(call) = waiting.pop_front()
        {
            serials += call.request.count;
            calls.push(call);
        }
        if calls.is_empty() {
            lanes.remove(lane);
        }
        Some(calls).filter(|calls| !calls.is_empty())
    }

    /// A line that meets another has mostly lost a race for its request id, and the next try finds the winner's.
    /// Otherwise its number is in use. Halving the calls finds out whose it is.
    async fn settle(&self, calls: Vec<Call>) {
        let mut tries = vec![(calls, false)];
        while let Some((mut calls, has_failed_alone)) = tries.pop() {
            let issue = Issue(calls.iter().map(|call| (call.request.clone(), call.source.clone())).collect());
            let answers = match self.when_ready(issue).await {
                Ok(Some(answers)) => answers,
                Ok(None) if has_failed_alone => vec![Err(calls[0].request.got_used_numbers())],
                Ok(None) if calls.len() == 1 => {
                    tries.push((calls, true));
                    continue;
                }
                Ok(None) => {
                    tries.extend([(calls.split_off(calls.len() / 2), false), (calls, false)]);
                    continue;
                }
                Err(error) => vec![Err(error); calls.len()],
            };
            calls.into_iter().zip(answers).for_each(|(call, answer)| _ = call.caller.send(answer));
        }
    }

    async fn when_ready<J: Job>(&self, job: J) -> Result<J::Answer> {
        self.is_ready.get_or_try_init(|| self.prepare(self.sql.drawer.if_missing)).await.map_err(named)?;
        self.run(job).await.map_err(named)
    }

    async fn prepare(&self, if_missing: IfMissing) -> Result<()> {
        if self.home.prepare(IfMissing::Refuse, deadline(self.timeout)).await? && self.run(Look).await? {
            return Ok(());
        }
        if if_missing == IfMissing::Refuse {
            return Err(error!(
                Config,
                "its table is missing, and sequence.store_id is set, so none is created; check that the settings name \
                 its database, or if the journal is new, run `sequence init`"
            ));
        }
        self.home.prepare(IfMissing::Create, deadline(self.timeout)).await?;
        tracing::info!("creating the journal's table");
        self.run(Create).await
    }

    async fn run<J: Job>(&self, job: J) -> Result<J::Answer> {
        let work = Arc::new(Answered { sql: self.sql.clone(), job, answer: Mutex::new(None) });
        self.home.run(work.clone(), deadline(self.timeout)).await?;
        let answer = work.answer.lock().unwrap_or_else(PoisonError::into_inner).take();
        answer.ok_or_else(|| error!(Unexpected, "a transaction has ended with no answer"))
    }

    fn lanes(&self) -> MutexGuard<'_, HashMap<Lane, VecDeque<Call>>> {
        self.lanes.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn named(error: Error) -> Error {
    error.context("the journal")
}
