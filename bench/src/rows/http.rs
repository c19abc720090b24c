//! The HTTP server on Redis, beside a bare axum handler that takes and gives the same JSON.

use std::sync::Arc;

use axum::routing::post;
use axum::serve::ListenerExt;
use axum::{Json, Router};
use sequence_core::Context;
use sequence_server::__private::{Grant, Holder, Right};
use sequence_server::{Server, Token};
use sequence_tests::Redis;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;

use crate::load::Work;
use crate::report::{Check, Report, Target, duration};
use crate::{Bench, open};

const NAME: &str = "HTTP on Redis, 64 connections";
const CONNECTIONS: usize = 64;
const TOKEN: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

pub fn run(bench: &Bench, report: &mut Report) {
    if !bench.begins(NAME) {
        return;
    }
    let redis = Redis::start();
    let (servers, [ours, stored, peer]) = bench.runtime.block_on(async {
        let sequence = open::redis(&redis, &Context::new()).await;
        let grant =
            Grant { name: "bench".into(), allow: [Right::Draw].into(), modules: Some("APPLY".into()), expires: None };
        let (token, _) = Holder::operator(sequence.clone()).add(grant).await.unwrap();
        let server = Server::new(sequence).with_token(Token::new(TOKEN).unwrap());
        let (listener, bare_listener) = (listen().await, listen().await);
        let (address, bare_address) = (listener.local_addr().unwrap(), bare_listener.local_addr().unwrap());
        let bare_listener = bare_listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        let servers = [
            tokio::spawn(async { server.serve(listener, std::future::pending()).await.unwrap() }),
            tokio::spawn(async {
                axum::serve(bare_listener, Router::new().route("/v1/serials", post(bare))).await.unwrap();
            }),
        ];
        (servers, [connect(address, TOKEN).await, connect(address, &token).await, connect(bare_address, TOKEN).await])
    });
    let rates = bench.in_turns([&|| bench.rate(CONNECTIONS, &ours), &|| bench.rate(CONNECTIONS, &peer)]);
    report.compare(NAME, "bare axum handler", rates, Target::Rate(0.8));
    let rates = bench.in_turns([&|| bench.rate(CONNECTIONS, &stored), &|| bench.rate(CONNECTIONS, &ours)]);
    report.compare("HTTP with a stored token, 64 connections", "the server's own token", rates, Target::Rate(0.95));

    let mut seconds = [Vec::new(), Vec::new()];
    for _ in 0..bench.rounds {
        seconds[0].extend(bench.latencies(CONNECTIONS, &ours));
        seconds[1].extend(bench.latencies(CONNECTIONS, &peer));
    }
    let [ours, peer] = seconds.map(tail);
    let found = format!("{ours}; the bare handler: {peer}");
    report.checks.push(Check { name: format!("{NAME}: latency"), found, target: String::new(), met: None });
    servers.iter().for_each(tokio::task::JoinHandle::abort);
}

fn tail(mut seconds: Vec<f64>) -> String {
    seconds.sort_unstable_by(f64::total_cmp);
    let at = |thousandths: usize| duration(seconds[(seconds.len() * thousandths).div_ceil(1000) - 1]);
    format!("p50 {}, p99 {}, p99.9 {}", at(500), at(990), at(999))
}

#[derive(Deserialize)]
struct Asked {
    module: String,
    prefix: String,
}

#[derive(Serialize)]
struct Given {
    serials: Vec<String>,
}

async fn bare(Json(Asked { module, prefix }): Json<Asked>) -> Json<Given> {
    std::hint::black_box(module);
    Json(Given { serials: vec![prefix + "_2026122500000001"] })
}

async fn listen() -> TcpListener {
    TcpListener::bind("127.0.0.1:0").await.unwrap()
}

async fn connect(address: std::net::SocketAddr, token: &str) -> Clients {
    let body = r#"{"module":"APPLY","prefix":"GJJ"}"#;
    let request = format!(
        "POST /v1/serials HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    );
    let mut connections = Vec::new();
    for _ in 0..CONNECTIONS {
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        connections.push(Mutex::new(stream));
    }
    Clients { request: request.into(), connections: connections.into() }
}

/// One write and one read a call, since the load shares its cores with the servers. Each task has a connection.
#[derive(Clone)]
struct Clients {
    request: Arc<str>,
    connections: Arc<[Mutex<TcpStream>]>,
}

impl Work for Clients {
    async fn call(&mut self, turn: usize) -> impl Sized {
        let mut stream = self.connections[turn % CONNECTIONS].lock().await;
        stream.write_all(self.request.as_bytes()).await.unwrap();
        let (mut answer, mut length) = ([0; 512], 0);
        while !answer[..length].ends_with(b"}") {
            let read = stream.read(&mut answer[length..]).await.unwrap();
            assert!(read > 0, "the answer broke off");
            length += read;
        }
        assert!(answer.starts_with(b"HTTP/1.1 200"), "{}", String::from_utf8_lossy(&answer[..length]));
    }
}
