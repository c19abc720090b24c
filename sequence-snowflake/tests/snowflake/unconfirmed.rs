//! A write that failed may still be read back, and may still be lost. No id rests on one.

use sequence_core::ErrorKind;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test(start_paused = true)]
async fn no_lease_is_claimed_on_a_record_that_was_only_read_back() {
    let (layout, roster, lease) = ("snowflake", "snowflake-roster", "0.3");
    for (world, name) in [(World::durable(), layout), (World::forgetful(), roster), (World::durable(), lease)] {
        let host = world.host();
        host.set(Link::LosingRepliesFor(name));
        for _ in 0..4 {
            refused(host.open(fixed(3)).await, ErrorKind::Unavailable, "the reply was lost");
        }
        host.set(Link::Up);
        draw(&host.open(fixed(3)).await.unwrap()).await.unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn no_lease_is_renewed_on_a_record_that_was_only_read_back() {
    for name in ["snowflake", "snowflake-roster"] {
        let world = World::forgetful();
        let host = world.host();
        let holder = host.open(fixed(3)).await.unwrap();
        host.set(Link::LosingRepliesFor(name));
        // What has been confirmed is not written again.
        sleep(millis(2 * LEASE)).await;
        draw(&holder).await.unwrap();

        world.forget(|key| key.name() == name).await;
        sleep(millis(2 * LEASE)).await;
        refused(draw(&holder).await, ErrorKind::Unavailable, "the reply was lost");
        host.set(Link::Up);
        draw(&holder).await.unwrap();
    }
}
