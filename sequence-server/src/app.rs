//! What the handlers share. None of it decides a number, so any instance can serve any call.

use std::sync::{Arc, Once};

use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use sequence_core::__private::Survey;
use sequence_core::report::{Finding, Severity};
use sequence_core::{Result, Sequence, Timestamp};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::access::{Access, token_in};
use crate::latest::Latest;
use crate::limits::{CALLS_IN_FLIGHT, FINDINGS_PACE, HEALTH_PACE, SURVEY_PACE};
use crate::problem::Problem;
use crate::telemetry::Telemetry;
use crate::tokens::{Caller, Known, Outage, Right, TokenText};

/// A survey, and when it began.
pub(crate) type Surveyed = (Timestamp, Arc<Survey>);

pub(crate) struct App {
    pub(crate) sequence: Sequence,
    pub(crate) access: Access,
    pub(crate) known: Known,
    /// Stands for every caller who has no stored token.
    pub(crate) plain: Arc<Caller>,
    pub(crate) backend_name: Option<String>,
    pub(crate) more_metrics: Option<Box<dyn Fn() -> String + Send + Sync>>,
    pub(crate) more_findings: Vec<Finding>,
    pub(crate) telemetry: Telemetry,
    pub(crate) warned_of_header: Once,
    pub(crate) survey: Latest<Surveyed>,
    places: Semaphore,
    health: Latest<()>,
    findings: Latest<(Timestamp, Vec<Finding>)>,
}

impl App {
    pub(crate) fn new(sequence: Sequence) -> Self {
        Self {
            known: Known::new(sequence.clone()),
            plain: Caller::plain(sequence.with_actor("http").unwrap_or_else(|_| sequence.clone())),
            sequence,
            access: Access::default(),
            backend_name: None,
            more_metrics: None,
            more_findings: Vec::new(),
            telemetry: Telemetry::default(),
            warned_of_header: Once::new(),
            survey: Latest::new(SURVEY_PACE),
            places: Semaphore::new(CALLS_IN_FLIGHT),
            health: Latest::new(HEALTH_PACE),
            findings: Latest::new(FINDINGS_PACE),
        }
    }

    /// The caller of a route that needs `right`, or with `None` any token.
    pub(crate) async fn admit(&self, headers: &HeaderMap, right: Option<Right>) -> Result<Arc<Caller>, Problem> {
        let given = headers.get(AUTHORIZATION).map(|header| token_in(header).unwrap_or_default());
        let caller = if given.as_ref().is_some_and(|given| self.access.is_own_token(given)) {
            Some(self.plain.clone())
        } else if let Some(given) = given.as_deref().filter(|given| TokenText::is_meant(given)) {
            match self.known.caller(given, &self.sequence).await {
                Ok(caller) => caller,
                // It may have been revoked since. But the metrics hold no name, and are needed most while the store is down.
                Err(Outage { before: Some(caller), .. }) if right == Some(Right::Metrics) => Some(caller),
                Err(Outage { error, .. }) => return Err(error.into()),
            }
        } else {
            (!self.access.needs_token()).then(|| self.plain.clone())
        };
        let Some(caller) = caller else {
            let fault =
                if given.is_some() { "the token is wrong, revoked or expired" } else { "this server needs a token" };
            let detail = format!("{fault}; send one as `Authorization: Bearer`, or as the password of Basic");
            return Err(Problem::new(StatusCode::UNAUTHORIZED, "Unauthorized", detail));
        };
        right.map_or(Ok(()), |right| caller.check_right(right)).map(|()| caller)
    }

    /// A place among the calls in flight. Nobody queues for one.
    pub(crate) fn take_place(&self) -> Result<SemaphorePermit<'_>, Problem> {
        self.places.try_acquire().map_err(|_| {
            let detail = format!("{CALLS_IN_FLIGHT} calls are in flight already; try again");
            Problem::new(StatusCode::SERVICE_UNAVAILABLE, "Overloaded", detail)
        })
    }

    pub(crate) fn calls_in_flight(&self) -> usize {
        CALLS_IN_FLIGHT - self.places.available_permits()
    }

    pub(crate) async fn health(&self) -> Result<()> {
        let sequence = self.sequence.clone();
        self.health.get(async move { sequence.health().await }).await
    }

    /// What `doctor` found of the set-up, and when; `None` until it has first ended.
    pub(crate) async fn findings(&self) -> Result<Option<(Timestamp, Vec<Finding>)>> {
        let sequence = self.sequence.clone();
        let examine = async move { sequence.examine(false).await.map(|findings| (Timestamp::now(), findings)) };
        let Some((at, mut findings)) = self.findings.get_soon(examine).await? else { return Ok(None) };
        findings.retain(|found| {
            found.severity > Severity::Ok || self.more_findings.iter().all(|more| more.check != found.check)
        });
        findings.extend_from_slice(&self.more_findings);
        Ok(Some((at, findings)))
    }
}
