//! Accepts connections until told to stop, then waits for their calls.

use std::io::{self, Write};
use std::pin::pin;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

use super::timed::{Patience, TimedStream, Turn};
use crate::{limits, problem};

#[derive(Clone, Copy)]
pub(crate) struct Limits {
    connections: usize,
    patience: Patience,
}

impl Limits {
    pub(crate) const STATED: Self = Self {
        connections: limits::CONNECTIONS,
        patience: Patience { transfer: limits::TRANSFER, idle: limits::IDLE },
    };
}

pub(crate) async fn serve(listener: TcpListener, router: Router, limits: Limits, stop: impl Future<Output = ()>) {
    let mut http = http1::Builder::new();
    http.max_header_size(limits::HEAD_BYTES).max_buf_size(limits::HEAD_BYTES + limits::BODY_BYTES);
    // A client that has closed its sending side still waits for its answer.
    http.half_close(true);
    let mut connections = Vec::new();
    let (open, mut stop) = (GracefulShutdown::new(), pin!(stop));
    loop {
        let stream = tokio::select! {
            biased;
            () = &mut stop => break,
            stream = accept(&listener) => stream,
        };
        if !make_room(&mut connections, limits.connections).await {
            let _ = turn_away(stream);
            continue;
        }
        let _ = stream.set_nodelay(true);
        let (stream, turn) = TimedStream::new(stream, limits.patience);
        let routes = TowerToHyperService::new(router.clone());
        let handlers_turn = turn.clone();
        let service = service_fn(move |request| {
            let (ours, answer) = (handlers_turn.take(), routes.call(request));
            async move {
                let _ours = ours;
                answer.await
            }
        });
        // A connection's errors are its client's doing, and any stranger could fill the log with them.
        connections.push((turn, tokio::spawn(open.watch(http.serve_connection(TokioIo::new(stream), service)))));
    }
    drop(listener);
    // This ends, since every wait for a client or for the store has a deadline.
    open.shutdown().await;
}

/// Whether one more connection fits, if need be after closing the one that has been idle longest.
async fn make_room<T>(connections: &mut Vec<(Turn, JoinHandle<T>)>, most: usize) -> bool {
    if connections.len() >= most {
        connections.retain(|(_, task)| !task.is_finished());
    }
    if connections.len() < most {
        return true;
    }
    let idle = connections.iter().enumerate().filter_map(|(place, (turn, _))| Some((turn.idle_since()?, place)));
    let Some((_, place)) = idle.min() else { return false };
    let (_, task) = connections.swap_remove(place);
    task.abort();
    // Its file is closed once it has ended.
    let _ = task.await;
    true
}

async fn accept(listener: &TcpListener) -> TcpStream {
    use io::ErrorKind::{ConnectionAborted, ConnectionReset};
    loop {
        match listener.accept().await {
            Ok((stream, _)) => return stream,
            Err(error) if matches!(error.kind(), ConnectionAborted | ConnectionReset) => {}
            Err(error) => {
                tracing::error!("can't accept a connection: {error}");
                tokio::time::sleep(limits::ACCEPT_PAUSE).await;
            }
        }
    }
}

/// Answers without reading or waiting, so that one connection too many costs no memory.
fn turn_away(stream: TcpStream) -> io::Result<()> {
    const BODY: &str = r#"{"title":"Service Unavailable","status":503,"kind":"Overloaded","detail":"too many connections are open; try again"}"#;
    let answer = format!(
        "HTTP/1.1 503 Service Unavailable\r\ncontent-type: {}\r\ncontent-length: {}\r\nretry-after: 1\r\n\
         connection: close\r\n\r\n{BODY}",
        problem::MEDIA_TYPE,
        BODY.len()
    );
    stream.into_std()?.write_all(answer.as_bytes())
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;
    use std::time::Duration;

    use axum::routing::get;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::time::{sleep, timeout};

    use super::*;

    const SHORT: Duration = Duration::from_millis(300);
    const LONG: Duration = Duration::from_secs(3600);

    async fn start(connections: usize, transfer: Duration, idle: Duration) -> SocketAddr {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let router = Router::new()
            .route("/", get(async || "done"))
            .route("/slow", get(async || (sleep(2 * SHORT).await, "done").1))
            .route("/large", get(async || vec![0; 64 << 20]));
        let limits = Limits { connections, patience: Patience { transfer, idle } };
        tokio::spawn(serve(listener, router, limits, std::future::pending()));
        address
    }

    async fn send(address: SocketAddr, text: &str) -> TcpStream {
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(text.as_bytes()).await.unwrap();
        stream
    }

    async fn until_closed(mut stream: TcpStream) -> String {
        let mut answer = Vec::new();
        let _ = timeout(Duration::from_secs(20), stream.read_to_end(&mut answer)).await.expect("it stayed open");
        String::from_utf8_lossy(&answer).into_owned()
    }

    #[tokio::test]
    async fn a_client_that_is_silent_or_trickles_is_cut_off() {
        let address = start(8, SHORT, LONG).await;
        assert_eq!(until_closed(send(address, "").await).await, "");

        let mut stream = send(address, "GET / HTTP/1.1\r\n\r\n").await;
        assert!(stream.read(&mut [0; 512]).await.unwrap() > 0);
        stream.write_all(b"GET / HTTP/1.1\r\nx: ").await.unwrap();
        let trickle = async {
            while stream.write_all(b"x").await.is_ok() {
                sleep(SHORT / 10).await;
            }
        };
        timeout(Duration::from_secs(20), trickle).await.expect("it stayed open");
    }

    #[tokio::test]
    async fn neither_a_slow_handler_nor_a_pause_between_calls_counts_as_slow() {
        let mut stream = send(start(8, SHORT, LONG).await, "GET /slow HTTP/1.1\r\n\r\n").await;
        assert!(stream.read(&mut [0; 512]).await.unwrap() > 0);
        sleep(2 * SHORT).await;
        stream.write_all(b"GET / HTTP/1.1\r\nconnection: close\r\n\r\n").await.unwrap();
        assert!(until_closed(stream).await.ends_with("done"));
    }

    #[tokio::test]
    async fn an_idle_connection_is_closed() {
        assert!(
            until_closed(send(start(8, LONG, SHORT).await, "GET / HTTP/1.1\r\n\r\n").await).await.ends_with("done")
        );
    }

    #[tokio::test]
    async fn the_connection_that_has_been_idle_longest_makes_room() {
        let address = start(2, LONG, LONG).await;
        let call = async |stream: &mut TcpStream| {
            stream.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
            let mut answer = [0; 512];
            assert!(stream.read(&mut answer).await.unwrap() > 0 && answer.starts_with(b"HTTP/1.1 200"));
        };
        let (silent, mut used) = (send(address, "").await, send(address, "").await);
        call(&mut used).await;
        let mut third = send(address, "").await;
        call(&mut third).await;
        assert_eq!(until_closed(silent).await, "");
        call(&mut send(address, "").await).await;
        assert_eq!(until_closed(used).await, "");
        call(&mut third).await;
    }

    #[tokio::test]
    async fn one_connection_too_many_is_turned_away_if_none_is_idle() {
        let address = start(1, LONG, LONG).await;
        let mut busy = send(address, "GET /large HTTP/1.1\r\n\r\n").await;
        busy.read_u8().await.unwrap();
        let answer = until_closed(send(address, "").await).await;
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        assert!(head.starts_with("HTTP/1.1 503") && head.contains("retry-after"), "{head}");
        assert_eq!(serde_json::from_str::<serde_json::Value>(body).unwrap()["kind"], "Overloaded");
    }

    #[tokio::test]
    async fn a_client_that_takes_no_answer_loses_its_place() {
        let address = start(1, SHORT, LONG).await;
        let mut deaf = send(address, "GET /large HTTP/1.1\r\n\r\n").await;
        deaf.read_u8().await.unwrap();
        let served = async {
            let call = async || until_closed(send(address, "GET / HTTP/1.1\r\nconnection: close\r\n\r\n").await).await;
            while !call().await.ends_with("done") {
                sleep(SHORT / 10).await;
            }
        };
        timeout(Duration::from_secs(20), served).await.expect("it kept its place");
    }
}
