//! Serves the draws of many counters with one statement, and so with one commit.

use std::collections::HashSet;
use std::time::Instant;

use futures_util::future::join_all;
use sequence_core::Result;
use sequence_core::store::{Draw, Reply};
use tokio::time::timeout_at;
use tokio_postgres::types::Type;

use super::pool::{Param, Resend};
use super::{PostgresStore, column, failure};

pub(super) async fn serve(store: &PostgresStore, draws: Vec<(Draw, Reply)>) {
    let fits = |draw: &Draw| draw.floor.checked_add(draw.count).is_some_and(|high| high <= draw.limit);
    let (mut waiting, mut unusual): (Vec<_>, Vec<_>) = draws.into_iter().partition(|(draw, _)| fits(draw));
    loop {
        let now = Instant::now();
        waiting.retain(|(draw, _)| now < draw.deadline);
        // A statement may change a row only once, so a counter's second draw waits for the next.
        let mut named = HashSet::new();
        let batch: Vec<_> = waiting.extract_if(.., |(draw, _)| named.insert(draw.key.clone())).collect();
        let Some(deadline) = batch.iter().map(|(draw, _)| draw.deadline).max() else { break };
        match add(store, &batch, deadline).await {
            Ok(highs) => batch.into_iter().zip(highs).for_each(|((draw, reply), high)| match high {
                Some(high) => reply.send(Ok(high - (draw.count - 1))),
                None => unusual.push((draw, reply)),
            }),
            Err(error) => batch.into_iter().for_each(|(_, reply)| reply.send(Err(error.clone()))),
        }
    }
    join_all(unusual.into_iter().map(|(draw, reply)| async move {
        let first = timeout_at(draw.deadline.into(), draw.run(store)).await;
        reply.send(first.unwrap_or_else(|_| Err(failure::late(store.pool.server()))));
    }))
    .await;
}

/// Each counter's new `high`, or `None` where it was left alone.
async fn add(store: &PostgresStore, batch: &[(Draw, Reply)], deadline: Instant) -> Result<Vec<Option<i64>>> {
    fn each<'a, T>(batch: &'a [(Draw, Reply)], field: impl Fn(&'a Draw) -> T) -> Vec<T> {
        batch.iter().map(|(draw, _)| field(draw)).collect()
    }
    let params: [Param<'_>; 9] = [
        (&store.namespace, Type::TEXT),
        (&each(batch, |draw| draw.key.name()), Type::TEXT_ARRAY),
        (&each(batch, |draw| draw.key.kind().as_str()), Type::TEXT_ARRAY),
        (&each(batch, |draw| draw.key.period()), Type::TEXT_ARRAY),
        (&each(batch, |Draw { key, .. }| [key.kind().as_str(), key.period(), key.name()].join(":")), Type::TEXT_ARRAY),
        (&each(batch, |draw| draw.count), Type::INT8_ARRAY),
        (&each(batch, |draw| draw.floor), Type::INT8_ARRAY),
        (&each(batch, |draw| draw.seen.unwrap_or(i64::MIN)), Type::INT8_ARRAY),
        (&each(batch, |draw| draw.limit - draw.count), Type::INT8_ARRAY),
    ];
    let mut highs = vec![None; batch.len()];
    // Sending it again after a lost reply leaves a gap, and nothing worse.
    for row in store.pool.query(&store.sql.reserve, &params, deadline, Resend::Always).await? {
        let place = (column::<i32>(&row, 0)? as usize).wrapping_sub(1);
        if let Some(high) = highs.get_mut(place) {
            *high = Some(column(&row, 1)?);
        }
    }
    Ok(highs)
}
