//! What the journal's transactions do.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use sequence_core::__private::{GaplessDrawn, GaplessModule, Line, Request, Select, Source};
use sequence_core::Result;

use super::home::{Attempting, Work};
use super::link::{Link, Own, Scripts};
use crate::failure::{Attempt, Effect, Failure};
use crate::gapless::{Drawer, Error};

pub(super) struct Sql {
    pub(super) drawer: Drawer,
    pub(super) scripts: Scripts,
}

pub(super) trait Job: Send + Sync + 'static {
    type Answer: Send;
    const MAY_WRITE: bool = true;

    fn run(&self, sql: &Sql, own: &mut Own<'_>) -> impl Future<Output = Attempt<Self::Answer>> + Send;
}

/// A job with the place for its answer.
pub(super) struct Answered<J: Job> {
    pub(super) sql: Arc<Sql>,
    pub(super) job: J,
    pub(super) answer: Mutex<Option<J::Answer>>,
}

impl<J: Job> Work for Answered<J> {
    fn run<'a>(&'a self, link: &'a mut dyn Link) -> Attempting<'a> {
        Box::pin(async move {
            match self.job.run(&self.sql, &mut Own(link)).await {
                Ok(answer) => *self.answer.lock().unwrap_or_else(PoisonError::into_inner) = Some(answer),
                // After these the connection is used again. A caller who holds a counter's lock is waited for.
                Err(Failure { error, effect: Effect::Conflict | Effect::LockTimeout }) => {
                    link.script(self.sql.scripts.roll_back).await?;
                    return Err(Failure { error, effect: Effect::Conflict });
                }
                Err(failure) => return Err(failure),
            }
            Ok(())
        })
    }

    fn may_write(&self) -> bool {
        J::MAY_WRITE
    }
}

/// Answers whether the table is there.
pub(super) struct Look;

impl Job for Look {
    type Answer = bool;
    const MAY_WRITE: bool = false;

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<bool> {
        Ok(sql.drawer.lines(own).is_ready().await?)
    }
}

pub(super) struct Create;

impl Job for Create {
    type Answer = ();

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<()> {
        own.0.script(&sql.scripts.create).await
    }
}

pub(super) struct StoreId;

impl Job for StoreId {
    type Answer = Option<i64>;
    const MAY_WRITE: bool = false;

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<Option<i64>> {
        Ok(sql.drawer.lines(own).store_id().await?)
    }
}

pub(super) struct Read(pub(super) Select, pub(super) usize);

impl Job for Read {
    type Answer = Vec<Line>;
    const MAY_WRITE: bool = false;

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<Vec<Line>> {
        Ok(sql.drawer.lines(own).select(&self.0, self.1).await?)
    }
}

pub(super) struct Add(pub(super) Vec<Line>);

impl Job for Add {
    type Answer = ();

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<()> {
        own.0.script(&sql.scripts.begin).await?;
        if sql.drawer.lines(own).add(&Vec::from_iter(&self.0)).await? == 0 {
            sql.drawer.lines(own).confirm().await?;
        }
        own.0.script(sql.scripts.commit).await
    }
}

pub(super) struct Delete(pub(super) Vec<Line>);

impl Job for Delete {
    type Answer = ();

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<()> {
        own.0.script(&sql.scripts.begin).await?;
        sql.drawer.lines(own).delete(&self.0).await?;
        own.0.script(sql.scripts.commit).await
    }
}

/// Requests that share a transaction. If any of them is gapless, all are of that module.
pub(super) struct Issue(pub(super) Vec<(Arc<Request>, Source)>);

/// By kind, name and request id: its lines, or why it got none.
type Answers<'a> = HashMap<(&'a str, &'a str, &'a str), Result<Vec<Line>>>;

fn id_of(request: &Request) -> (&str, &str, &str) {
    (request.kind.as_str(), &request.name, &request.id)
}

impl Job for Issue {
    /// One for each request. `None` if one of the new lines has met another, and so nothing was written.
    type Answer = Option<Vec<Result<Vec<Line>>>>;

    async fn run(&self, sql: &Sql, own: &mut Own<'_>) -> Attempt<Self::Answer> {
        let requests = Vec::from_iter(self.0.iter().map(|(request, _)| &**request));
        let found = sql.drawer.lines(own).find(&requests, false).await?;
        let mut answers = Answers::new();
        for line in &found {
            let id = (&*line.kind, &*line.name, line.request_id.as_deref().unwrap_or_default());
            answers.entry(id).or_insert(Ok(Vec::new())).iter_mut().for_each(|lines| lines.push(line.clone()));
        }
        // Of several calls with one id, the first is served.
        let mut new = Vec::from_iter(self.0.iter().filter(|(_, source)| !matches!(source, Source::None)));
        new.retain(|(request, _)| {
            !answers.contains_key(&id_of(request)) && answers.insert(id_of(request), Ok(Vec::new())).is_none()
        });

        if !answers.is_empty() {
            own.0.script(&sql.scripts.begin).await?;
            for alike in new.chunk_by(|one, other| can_share_a_draw(one, other)) {
                let requests = Vec::from_iter(alike.iter().map(|(request, _)| &**request));
                match &alike[0].1 {
                    Source::Gapless(module) => draw(sql, own, module, &requests, &mut answers).await?,
                    Source::Drawn(lines) => _ = answers.insert(id_of(requests[0]), Ok(lines.clone())),
                    Source::None => {}
                }
            }
            let lines = Vec::from_iter(new.iter().flat_map(|(request, _)| answers[&id_of(request)].iter().flatten()));
            if sql.drawer.lines(own).add(&lines).await? < lines.len() {
                return own.0.script(sql.scripts.roll_back).await.map(|()| None);
            }
            if lines.is_empty() && !found.is_empty() {
                sql.drawer.lines(own).confirm().await?;
            }
            own.0.script(sql.scripts.commit).await?;
        }
        Ok(Some(
            requests.iter().map(|request| answers.get(&id_of(request)).cloned().unwrap_or(Ok(Vec::new()))).collect(),
        ))
    }
}

fn can_share_a_draw((one, ours): &(Arc<Request>, Source), (other, theirs): &(Arc<Request>, Source)) -> bool {
    matches!((ours, theirs), (Source::Gapless(ours), Source::Gapless(theirs)) if Arc::ptr_eq(ours, theirs))
        && (&one.prefix, one.date) == (&other.prefix, other.date)
}

/// One draw for all of the requests. If that is refused, as near `max`, each is tried alone. A refusal takes no number.
async fn draw<'a>(
    sql: &Sql,
    own: &mut Own<'_>,
    module: &GaplessModule,
    requests: &[&'a Request],
    answers: &mut Answers<'a>,
) -> Attempt<()> {
    let mut groups = vec![requests];
    while let Some(group) = groups.pop() {
        let count = group.iter().map(|request| request.count).sum();
        match sql.drawer.draw(own, module, &group[0].prefix, group[0].date, count).await {
            Ok(GaplessDrawn { period, serials, .. }) => {
                let mut drawn = serials.into_iter().map(|(number, serial)| (&*period, number, serial));
                answers.extend(group.iter().map(|it| (id_of(it), Ok(it.lines(drawn.by_ref().take(it.count))))));
            }
            Err(Error::Driver(failure)) => return Err(failure),
            // The transaction can't be trusted with the rest.
            Err(Error::Sequence(fault)) if fault.kind() == sequence_core::ErrorKind::Unexpected => {
                return Err(fault.into());
            }
            Err(Error::Sequence(_)) if group.len() > 1 => groups.extend(group.chunks(1).rev()),
            Err(Error::Sequence(refusal)) => _ = answers.insert(id_of(group[0]), Err(refusal)),
        }
    }
    Ok(())
}
