//! Backups restored with each server's own tools, and the harmless events that must not be taken for one.

mod mysql;
mod postgres;
mod redis;

use std::collections::HashSet;

use sequence_config::Loader;
use sequence_core::testing::ManualClock;
use sequence_core::{ErrorKind, Result, Sequence, Timestamp};
use sequence_tests::{as_time_passes, eventually};

/// One namespace under `on_restore = refuse`, with a process that runs throughout.
struct Shop {
    loader: Loader,
    clock: ManualClock,
    running: Sequence,
    drawn: HashSet<String>,
    pin: i64,
}

/// In the first, the running process meets the restored store first. In the second, a fresh one does.
struct Shops([Shop; 2]);

impl Shop {
    async fn open(&self) -> Sequence {
        let context = self.loader.context().unwrap().with_clock(self.clock.clock()).with_store_id(self.pin);
        eventually("a handle", async || context.open().await.ok()).await
    }

    /// A server that has just restarted may be unavailable for a moment.
    async fn draw(&mut self, from: &Sequence, module: &str, count: usize) -> Result<()> {
        let call = async || {
            Some(from.generate_many(module, module, count).await)
                .filter(|it| !it.as_ref().is_err_and(|it| it.is_temporary()))
        };
        for serial in eventually("an answer", call).await? {
            assert!(self.drawn.insert(serial.clone()), "{serial} came twice");
        }
        Ok(())
    }
}

impl Shops {
    async fn start(loader: Loader) -> Self {
        let start = async |namespace| {
            let loader = loader.clone().set("sequence.namespace", namespace).set("sequence.on_restore", "refuse");
            let loader = loader.set("sequence.timeout", "20s").set("sequence.defaults.reset", "never");
            let clock = ManualClock::new(Timestamp::now());
            let context = loader.context().unwrap().with_clock(clock.clock());
            let pin = context.init().await.unwrap();
            let running = context.with_store_id(pin).open().await.unwrap();
            let mut shop = Shop { loader, clock, running: running.clone(), drawn: HashSet::new(), pin };
            shop.draw(&running, "known", 3).await.unwrap();
            shop
        };
        Self([start("running first").await, start("fresh first").await])
    }

    /// What the backup lacks. Another process draws it, so that the running one has seen nothing to sound the alarm.
    async fn go_on(&mut self) {
        for shop in &mut self.0 {
            let other = shop.open().await;
            for module in ["known", "missed"] {
                shop.draw(&other, module, 200).await.unwrap();
            }
            other.shutdown().await.unwrap();
        }
    }

    /// For a restore that leaves the running process its connections.
    fn five_seconds_pass(&self) {
        self.0.iter().for_each(|shop| shop.clock.step(5000));
    }

    async fn assert_fenced_until_resumed(&mut self, margin: i64) {
        for (place, shop) in self.0.iter_mut().enumerate() {
            let mut handles = vec![shop.running.clone()];
            if place == 1 {
                handles.insert(0, shop.open().await);
            }
            for (from, module) in handles.iter().flat_map(|it| ["known", "missed", "never seen"].map(|name| (it, name)))
            {
                let refusal = shop.draw(from, module, 1).await.unwrap_err();
                assert!(refusal.kind() == ErrorKind::DataLost && refusal.to_string().contains("fenced"), "{refusal}");
            }
            let admin = shop.open().await;
            assert!(admin.doctor().await.unwrap().iter().any(|finding| finding.check == "fence"));
            as_time_passes(&shop.clock, admin.resume(margin, false)).await.unwrap();
        }
        self.assert_they_draw().await;
    }

    async fn assert_they_draw(&mut self) {
        self.five_seconds_pass();
        for shop in &mut self.0 {
            for from in [shop.running.clone(), shop.open().await] {
                for module in ["known", "missed"] {
                    shop.draw(&from, module, 300).await.unwrap();
                }
            }
        }
    }

    /// For a restore that the store can't see.
    async fn fence_by_hand(&mut self) {
        for shop in &self.0 {
            let admin = shop.open().await;
            admin.health().await.expect("this restore is seen, so the manual can say so");
            admin.fence().await.unwrap();
        }
        self.five_seconds_pass();
    }
}

fn on(store: &str, place: &str) -> Loader {
    let key = format!("sequence.{store}.{}", if store == "sqlite" { "path" } else { "url" });
    Loader::new().set("sequence.impl", store).set(key, place)
}

#[tokio::test(flavor = "multi_thread")]
async fn sqlite_sees_no_restore_and_is_fenced_by_hand() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("numbers.db").display().to_string();
    let (mut shops, file) = (Shops::start(on("sqlite", &path)).await, rusqlite::Connection::open(&path).unwrap());
    file.execute_batch("CREATE TEMP TABLE backup AS SELECT * FROM sequence_records").unwrap();
    shops.go_on().await;
    file.execute_batch("DELETE FROM sequence_records; INSERT INTO sequence_records SELECT * FROM backup").unwrap();
    shops.fence_by_hand().await;
    shops.assert_fenced_until_resumed(1000).await;
}
