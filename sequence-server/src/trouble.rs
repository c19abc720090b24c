//! What needs a person, for the page and for `/metrics` alike.

use std::error::Error as _;
use std::fmt::Write;
use std::sync::Arc;

use sequence_core::__private::Fenced;
use sequence_core::{Result, Timestamp};

use crate::app::{App, Surveyed};
use crate::latest::PATIENCE;

/// Whether the store has been fenced.
pub(crate) async fn is_fenced(app: &App) -> Result<bool> {
    match app.health().await {
        Err(error) if error.source().is_some_and(|source| source.is::<Fenced>()) => Ok(true),
        health => health.map(|()| false),
    }
}

/// The newest survey; `None` until the first has ended. Only a caller starts one, so an idle server reads nothing.
pub(crate) async fn survey(app: &App) -> Result<Option<Surveyed>> {
    let (sequence, began) = (app.sequence.clone(), Timestamp::now());
    app.survey.get_soon(async move { Ok((began, Arc::new(sequence.survey().await?))) }).await
}

/// Prometheus text. A gauge whose value is not known is left out, since 0 would say that all is well.
pub(crate) async fn gauges(app: &App) -> String {
    let (fenced, surveyed) = tokio::join!(tokio::time::timeout(PATIENCE, is_fenced(app)), survey(app));
    let mut text = String::new();
    if let Ok(Ok(fenced)) = fenced {
        text += "# HELP sequence_store_fenced 1 while the store is fenced, as after a restore.\n\
                 # TYPE sequence_store_fenced gauge\n";
        let _ = writeln!(text, "sequence_store_fenced {}", u8::from(fenced));
    }
    if let Some((_, survey)) = surveyed.ok().flatten().filter(|(_, survey)| survey.is_whole()) {
        text += "# HELP sequence_counters_in_trouble Counters that need a person. The page and `doctor` name them.\n\
                 # TYPE sequence_counters_in_trouble gauge\n";
        for (trouble, count) in [
            ("blocked", survey.blocked.count),
            ("near_limit", survey.near_limit.count),
            ("near_last_date", survey.near_last_date.count),
        ] {
            let _ = writeln!(text, r#"sequence_counters_in_trouble{{trouble="{trouble}"}} {count}"#);
        }
    }
    text
}
