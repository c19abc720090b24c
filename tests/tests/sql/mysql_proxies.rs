//! What proxies and routers change on the way to a real server.

use sequence_core::store::Record;
use sequence_core::{ErrorKind, Rules, Store};
use sequence_tests::{Direction, Mysql, Proxy};

use crate::servers::Server;
use crate::{assert_fails, finding, patient, value_key};

/// A packet is three bytes of length, its number in the exchange, and its content. The server's greeting is number 0.
fn edit_greeting(proxy: &Proxy, edit: impl Fn(&[u8]) -> Vec<u8> + Send + Sync + 'static) {
    proxy.edit(move |direction, bytes| {
        if direction == Direction::Reply && bytes[3] == 0 {
            let content = edit(&bytes[4..]);
            *bytes = [&(content.len() as u32).to_le_bytes()[..], &content].concat();
        }
    });
}

#[tokio::test]
async fn a_proxy_that_asks_for_found_rows_repeats_nothing() {
    const CLIENT_FOUND_ROWS: u8 = 2;
    let server = Mysql::start();
    let proxy = Proxy::start(server.port());
    proxy.edit(|direction, bytes| {
        if direction == Direction::Request && bytes[3] == 1 {
            bytes[4] |= CLIENT_FOUND_ROWS;
        }
    });
    let context =
        patient().with_module("ticket", Rules::new().format("{seq:1}").reset(sequence_core::Reset::Never).max(2));
    let mut drawn = Vec::new();
    for _ in 0..4 {
        let fresh = Mysql::open_at(proxy.port(), &context).await.unwrap();
        drawn.push(fresh.generate("ticket", "").await.map_err(|error| error.kind()));
    }
    assert_eq!(drawn, [Ok("1".to_owned()), Ok("2".to_owned()), Err(ErrorKind::Exhausted), Err(ErrorKind::Exhausted)]);

    let (store, key) = (Mysql::store_at(proxy.port(), &context).await.unwrap(), value_key("swapped"));
    for is_first in [true, false] {
        assert_eq!(store.compare_and_swap(&key, None, &Record::new(7, 0, 32, "")).await.unwrap(), is_first);
    }
}

#[tokio::test]
async fn the_version_is_the_servers_own_and_a_closed_door_is_unavailable() {
    let server = Mysql::start();
    let (proxy, context) = (Proxy::start(server.port()), patient());
    for (greeting, value) in [("5.5.30", 0), ("8.0.11", 1)] {
        edit_greeting(&proxy, move |content| {
            let after_version = content.iter().position(|byte| *byte == 0).unwrap();
            [&content[..1], greeting.as_bytes(), &content[after_version..]].concat()
        });
        let sequence = Mysql::open_at(proxy.port(), &context).await.unwrap();
        assert_eq!(sequence.next_value("orders").await.unwrap(), value);
        assert!(finding(&sequence, "failover").await.unknown, "a proxy may lead to other servers too");
    }

    let version = server.sql("SELECT VERSION()");
    proxy.replace_in_replies(&version, &format!("{:0<1$}", "9.9.0", version.len()));
    let untested = Mysql::open_at(proxy.port(), &context).await.unwrap();
    assert!(finding(&untested, "crash").await.unknown && finding(&untested, "failover").await.unknown);
    proxy.replace_in_replies(&version, &format!("{:0<1$}", "5.7.0", version.len()));
    assert_fails(Mysql::open_at(proxy.port(), &context).await, ErrorKind::Config, "upgrade it");

    edit_greeting(&proxy, |_| [&[0xff][..], &2003_u16.to_le_bytes(), b"Can't connect to remote MySQL server"].concat());
    assert_fails(Mysql::open_at(proxy.port(), &context).await, ErrorKind::Unavailable, "remote MySQL server");
    if !Mysql::is_mariadb() {
        server.sql("SET GLOBAL offline_mode = ON");
        assert_fails(Mysql::open_at(server.port(), &context).await, ErrorKind::Unavailable, "offline");
    }
}
