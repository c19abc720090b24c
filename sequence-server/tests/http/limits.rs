//! The stated limits, and stopping. Those on connections are tested beside their code, with shorter times.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::body::Body;
use axum::http::Request;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use sequence_core::report::Finding;
use sequence_core::{Backend, Context, Result, Sequence, async_trait};
use sequence_server::{Server, router};
use sequence_tests::{Answer, wait_until};
use serde_json::json;
use tokio::sync::{Semaphore, oneshot};

use crate::support::{Site, draw, runtime};

/// A backend whose calls wait until the test lets them go.
#[derive(Clone)]
struct Held {
    calls: Arc<AtomicUsize>,
    gate: Arc<Semaphore>,
}

impl Held {
    fn open() -> (Self, Sequence) {
        let held = Self { calls: Arc::default(), gate: Arc::new(Semaphore::new(0)) };
        (held.clone(), Sequence::from_backend(held, &Context::new().with_timeout(Duration::from_secs(600)).unwrap()))
    }

    async fn wait(&self) -> usize {
        let call = self.calls.fetch_add(1, SeqCst);
        let _ = self.gate.acquire().await;
        call
    }

    fn wait_for_calls(&self, calls: usize) {
        wait_until("the calls to arrive", || self.calls.load(SeqCst) >= calls);
    }
}

#[async_trait]
impl Backend for Held {
    async fn generate(&self, _: &str, _: &str) -> Result<String> {
        Ok(self.wait().await.to_string())
    }

    async fn health(&self) -> Result<()> {
        self.wait().await;
        Ok(())
    }

    async fn doctor(&self) -> Result<Vec<Finding>> {
        Ok(vec![Finding::ok("calls", format!("call {}.", self.wait().await))])
    }
}

#[test]
fn too_much_is_refused_before_it_has_all_been_sent() {
    let site = Site::in_memory();
    let unfinished = |header, value, body: &str| {
        Answer::read(&site.http.with(header, value).begin("POST", "/v1/serials", body).unwrap()).unwrap()
    };
    unfinished("content-length", "16385", "").assert_problem(413, "TooLarge", "16384");
    let chunk = format!("100000\r\n{}", " ".repeat(16_385));
    unfinished("transfer-encoding", "chunked", &chunk).assert_problem(413, "TooLarge", "16384");
    assert_eq!(site.http.with("cookie", &"x".repeat(16_384)).get("/healthz").status, 431);
    assert_eq!(
        (0..100).fold(site.http.clone(), |http, n| http.with(&format!("x{n}"), "1")).get("/healthz").status,
        431
    );
    site.assert_nothing_drawn();

    let escaped = r"\u0041".repeat(512);
    let largest = format!(r#"{{"module": "{escaped}", "prefix": "{escaped}", "count": 1000}}"#);
    let answer = site.http.call("POST", "/v1/serials", &largest).unwrap().json();
    assert_eq!(answer["serials"].as_array().unwrap().len(), 1000);
}

#[test]
fn a_body_that_never_comes_is_given_up_on() {
    let site = Site::in_memory();
    let stream = site.http.with("content-length", "99").begin("POST", "/v1/serials", "{").unwrap();
    Answer::read(&stream).unwrap().assert_problem(408, "TooSlow", "10s");
}

#[test]
fn past_the_calls_in_flight_nobody_queues_and_the_server_can_still_be_watched() {
    let (runtime, (held, sequence)) = (runtime(), Held::open());
    let routes = TowerToHyperService::new(router(sequence));
    let call = |method: &str, path: &str| {
        let request = Request::builder().method(method).uri(path).header("content-type", "application/json");
        let answer = routes.call(request.body(Body::from(r#"{"module": "A", "prefix": ""}"#)).unwrap());
        runtime.spawn(async { answer.await.unwrap().status().as_u16() })
    };
    let status = |call| runtime.block_on(async { tokio::time::timeout(sequence_tests::PATIENCE, call).await.unwrap() });
    let status = |call: tokio::task::JoinHandle<u16>| status(call).unwrap();

    let mut waiting = Vec::from_iter((0..512).map(|_| call("POST", "/v1/serials")));
    held.wait_for_calls(512);
    assert_eq!(status(call("POST", "/v1/serials")), 503);
    assert_eq!([status(call("GET", "/healthz")), status(call("GET", "/metrics"))], [200; 2]);

    // A caller who leaves frees its place.
    waiting[0].abort();
    runtime.block_on(waiting.swap_remove(0)).unwrap_err();
    waiting.push(call("POST", "/v1/serials"));
    held.wait_for_calls(513);
    held.gate.close();
    assert!(waiting.into_iter().all(|call| status(call) == 200));
}

#[test]
fn probes_at_once_share_one_look_and_reloads_share_one_doctor() {
    let (held, sequence) = Held::open();
    let site = Site::start(async { Ok(sequence) }, |server| server);
    let probes = [(); 8].map(|()| site.http.begin("GET", "/readyz", "").unwrap());
    held.wait_for_calls(1);
    site.http.get("/healthz").json();
    held.gate.close();
    assert!(probes.iter().all(|probe| Answer::read(probe).unwrap().status == 200));
    assert!(held.calls.load(SeqCst) < probes.len());

    let finding = || site.http.get("/").text.split_once(": call ").unwrap().1.split('.').next().unwrap().to_owned();
    assert_eq!(finding(), finding());
}

#[test]
fn a_probe_behind_one_that_gave_up_shares_its_look() {
    let (runtime, (held, sequence)) = (runtime(), Held::open());
    let routes = TowerToHyperService::new(router(sequence));
    let probe = || routes.call(Request::get("/readyz").body(Body::empty()).unwrap());
    let first = runtime.spawn(probe());
    held.wait_for_calls(1);
    runtime.block_on(async {
        let mut second = std::pin::pin!(probe());
        assert!(tokio::time::timeout(Duration::ZERO, &mut second).await.is_err());
        first.abort();
        first.await.unwrap_err();
        held.gate.close();
        assert_eq!(second.await.unwrap().status(), 200);
    });
    assert_eq!(held.calls.load(SeqCst), 1);
}

#[test]
fn a_flood_of_probes_looks_at_the_store_ten_times_a_second() {
    let (held, sequence) = Held::open();
    let (site, began) = (Site::start(async { Ok(sequence) }, |server| server), std::time::Instant::now());
    held.gate.close();
    (0..200).for_each(|_| assert_eq!(site.http.get("/readyz").status, 200));
    assert!(held.calls.load(SeqCst) as u128 <= 11 + began.elapsed().as_millis() / 100);
}

#[test]
fn a_client_that_half_closes_gets_its_answer() {
    let (held, sequence) = Held::open();
    let site = Site::start(async { Ok(sequence) }, |server| server);
    let body = r#"{"module": "A", "prefix": ""}"#;
    let stream = site.http.with("content-length", &body.len().to_string()).begin("POST", "/v1/serials", body).unwrap();
    held.wait_for_calls(1);
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    site.http.get("/healthz").json();
    held.gate.close();
    assert_eq!(Answer::read(&stream).unwrap().json(), json!({ "serials": ["0"] }));
}

#[test]
fn http_1_1_needs_one_host() {
    let site = Site::in_memory();
    for http in [site.http.with("host", ""), site.http.with("Host", "localhost")] {
        draw(&http, "A").assert_problem(400, "InvalidInput", "Host");
    }
    site.assert_nothing_drawn();
    // As load balancers probe.
    let mut stream = std::net::TcpStream::connect(("127.0.0.1", site.http.port())).unwrap();
    std::io::Write::write_all(&mut stream, b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    Answer::read(&stream).unwrap().json();
}

#[test]
fn stopping_takes_no_new_call_and_finishes_those_in_flight() {
    let ((held, sequence), (stop, stopped), (end, mut ended)) = (Held::open(), oneshot::channel(), oneshot::channel());
    let site = Site::serving(async { Ok(sequence) }, |sequence, listener| async {
        end.send(Server::new(sequence).serve(listener, async { stopped.await.unwrap() }).await).unwrap();
    });
    let idle = site.http.begin("GET", "/healthz", "").unwrap();
    Answer::read(&idle).unwrap();
    std::thread::scope(|scope| {
        let in_flight = scope.spawn(|| draw(&site.http, "A"));
        held.wait_for_calls(1);
        stop.send(()).unwrap();
        assert_eq!(Answer::read(&idle).unwrap_err().kind(), std::io::ErrorKind::UnexpectedEof);
        assert!(site.http.call("GET", "/healthz", "").is_err() && ended.try_recv().is_err());
        held.gate.close();
        assert_eq!(in_flight.join().unwrap().json(), json!({ "serials": ["0"] }));
    });
    ended.blocking_recv().unwrap().unwrap();
}
