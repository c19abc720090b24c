//! Redis is out of reach, or requests and replies go astray.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use sequence_core::ErrorKind::Unavailable;
use sequence_tests::{Direction, Proxy, Redis, Verdict};

use crate::trial::{SetUp, Trial};

in_both_set_ups!(
    connections_refused,
    server_hung,
    packets_lost,
    replies_never_come,
    requests_arrive_after_the_timeout,
    slow_network,
    replies_lost_under_load,
    one_reply_lost,
    requests_replayed,
);

/// While `begin` is in force, calls and `open` fail in time. After `end`, the same clients work again.
fn outage(set_up: SetUp, begin: impl FnOnce(&mut Redis, &Proxy), end: impl FnOnce(&mut Redis, &Proxy)) {
    // The timeout is 1 s. This tells it from the default of 5 s, and leaves room for a busy machine.
    const IN_TIME: Duration = Duration::from_secs(4);

    let mut redis = Redis::start();
    let proxy = Proxy::start(redis.port());
    let trial = Trial::on(set_up, proxy.redis_url());
    let old = trial.old_clients();

    begin(&mut redis, &proxy);
    old.0.iter().for_each(|load| load.fails_with(Unavailable));
    let total = trial.tally().total();
    let calls: [&dyn Fn() -> _; 2] = [&|| old.0[0].client().draw(1).err(), &|| trial.try_client(&[]).err()];
    for call in calls {
        let began = Instant::now();
        let error = call().expect("the call succeeded without Redis");
        assert_eq!(error.kind(), Unavailable, "{error}");
        assert!(began.elapsed() < IN_TIME, "the error took {:?}", began.elapsed());
    }
    assert_eq!(trial.tally().total(), total, "numbers were issued without Redis");
    end(&mut redis, &proxy);

    trial.assert_survived(old);
    trial.tally().assert_ordered();
}

fn connections_refused(set_up: SetUp) {
    outage(set_up, |_, proxy| proxy.refuse(), |_, proxy| proxy.heal());
}

fn server_hung(set_up: SetUp) {
    outage(set_up, |redis, _| redis.pause(), |redis, _| redis.resume());
}

fn packets_lost(set_up: SetUp) {
    outage(set_up, |_, proxy| proxy.black_hole(), |_, proxy| proxy.heal());
}

fn replies_never_come(set_up: SetUp) {
    outage(set_up, |_, proxy| proxy.drop_replies(), |_, proxy| proxy.heal());
}

fn requests_arrive_after_the_timeout(set_up: SetUp) {
    outage(set_up, |_, proxy| proxy.hold(), |_, proxy| proxy.heal());
}

fn slow_network(set_up: SetUp) {
    let redis = Redis::start();
    let proxy = Proxy::start(redis.port());
    let trial = Trial::on(set_up, redis.url()).patient();
    let old = trial.old_clients();

    proxy.delay(Duration::from_millis(60));
    let slow = trial.client_with(&[("redis.url", &proxy.redis_url())]).load();
    old.pass_reserved();
    slow.flows();
    drop(slow);

    trial.assert_survived(old);
    trial.tally().assert_gapless();
}

fn replies_lost_under_load(set_up: SetUp) {
    let redis = Redis::start();
    let proxy = Proxy::start(redis.port());
    let trial = Trial::on(set_up, proxy.redis_url());
    let old = trial.old_clients();

    let lost = Arc::new(AtomicUsize::new(0));
    proxy.intercept({
        let lost = lost.clone();
        move |direction, _| {
            if direction == Direction::Reply && fastrand::u8(..10) == 0 {
                lost.fetch_add(1, Ordering::Relaxed);
                return Verdict::Cut;
            }
            Verdict::Pass
        }
    });
    while lost.load(Ordering::Relaxed) < 30 {
        old.flow();
    }

    trial.assert_survived(old);
    trial.tally().assert_ordered();
}

fn one_reply_lost(set_up: SetUp) {
    let redis = Redis::start();
    let proxy = Proxy::start(redis.port());
    let trial = Trial::on(set_up, proxy.redis_url()).patient();
    let client = trial.client();
    // Two calls, so that the server has every script and the reply that is lost holds a number.
    assert_eq!([client.draw(1).unwrap(), client.draw(1).unwrap()], [1, 2]);

    proxy.lose_reply_to(":serial:");
    assert_eq!(client.draw(1).unwrap(), 4, "the retry should skip just the number that was lost");
    assert_eq!(client.draw(1).unwrap(), 5);

    proxy.lose_reply_to("INCR");
    let mut bare = TcpStream::connect(("127.0.0.1", proxy.port())).unwrap();
    bare.write_all(b"INCR incr\r\n").unwrap();
    assert_eq!(bare.read(&mut [0; 16]).unwrap(), 0, "the reply came");
    assert_eq!(redis.query::<i64>(&["GET", "incr"]), 1, "the request did not arrive");
}

/// Every request of a counter's early life, its installs among them, arrives again much later.
fn requests_replayed(set_up: SetUp) {
    let redis = Redis::start();
    let proxy = Proxy::start(redis.port());
    let trial = Trial::on(set_up, proxy.redis_url()).patient();
    let client = trial.client();
    proxy.record();
    client.draw(1).unwrap();
    client.draw_past_reserved().unwrap();
    let mut requests = proxy.recorded();
    // How a generator without epochs would install a block.
    requests.push(b"SET incr 0\r\n".to_vec());
    client.draw_past_reserved().unwrap();
    trial.incr.draw(&redis);

    // A fresh client follows each step, since an old one would notice a number that went back.
    let replay = |requests: &[Vec<u8>]| {
        for request in requests {
            redis.replay(request).unwrap();
        }
        trial.client().draw(1).unwrap();
    };
    requests.chunks(1).for_each(replay);
    if set_up == SetUp::Ledger {
        for length in 1..=requests.len() {
            redis.run(&["FLUSHALL"]);
            replay(&requests[..length]);
            redis.run(&["FLUSHALL"]);
            replay(&requests[length - 1..]);
        }
    }

    let old = trial.old_clients();
    replay(&requests);
    trial.assert_survived(old);
    trial.tally().assert_ordered();
    trial.incr.assert_repeats_on(&redis);
}
