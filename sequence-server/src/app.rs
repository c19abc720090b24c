//! What the handlers share. None of it decides a number, so any instance can serve any call.

use std::sync::{Arc, Once};

use axum::http::StatusCode;
use sequence_core::__private::Survey;
use sequence_core::report::{Finding, Severity};
use sequence_core::{Result, Sequence, Timestamp};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::access::Access;
use crate::caller::Caller;
use crate::latest::Latest;
use crate::limits::{CALLS_IN_FLIGHT, FINDINGS_PACE, HEALTH_PACE, SURVEY_PACE};
use crate::problem::Problem;
use crate::telemetry::Telemetry;
use crate::tokens::Known;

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
