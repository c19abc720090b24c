//! A loopback TCP proxy that misbehaves on request.

use std::collections::HashMap;
use std::fmt;
use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use crate::Port;

/// Which way bytes travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the client to the server.
    Request,
    /// From the server to the client.
    Reply,
}

/// What becomes of some bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// They arrive.
    Pass,
    /// They are lost, and the connection closes.
    Cut,
    /// They are lost, and so is all that follows them in this direction. The connection stays open.
    Swallow,
    /// They arrive, and the connection closes in place of the next reply.
    LoseReply,
}

type Judge = Arc<dyn Fn(Direction, &[u8]) -> Verdict + Send + Sync>;
type Editor = Arc<dyn Fn(Direction, &mut Vec<u8>) + Send + Sync>;

/// Forwards its own port to another loopback port. It runs on threads of its own, so it needs no runtime.
///
/// One fault is in force at a time, until the next or [`heal`](Self::heal).
pub struct Proxy {
    port: Port,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    target: u16,
    fault: Fault,
    links: HashMap<usize, Arc<Link>>,
    accepted: usize,
    recording: Option<Vec<Vec<u8>>>,
    editor: Option<Editor>,
    stopped: bool,
}

#[derive(Clone, Default)]
enum Fault {
    #[default]
    None,
    Refuse,
    Hold,
    Judge(Judge),
}

struct Link {
    client: TcpStream,
    server: TcpStream,
    lose_reply: AtomicBool,
    forgotten: AtomicBool,
}

impl Proxy {
    /// Starts forwarding to `target`.
    pub fn start(target: u16) -> Self {
        let port = Port::reserve();
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port.number())).expect("cannot listen");
        let shared = Arc::new(Shared { state: Mutex::new(State { target, ..State::default() }), ..Shared::default() });
        let proxy = Self { port, shared: shared.clone() };
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if shared.state().stopped {
                    break;
                }
                shared.link(client);
            }
        });
        proxy
    }

    /// The port clients connect to.
    pub fn port(&self) -> u16 {
        self.port.number()
    }

    /// The URL of a Redis behind this proxy.
    pub fn redis_url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port())
    }

    /// How many connections it has forwarded.
    pub fn connections(&self) -> usize {
        self.shared.state().accepted
    }

    /// Sends new connections to another port, as a changed DNS record would. Open ones stay where they are.
    pub fn retarget(&self, target: u16) {
        self.shared.state().target = target;
    }

    /// Closes the open connections. New ones work.
    pub fn cut(&self) {
        self.shared.state().links.drain().for_each(|(_, link)| link.close());
    }

    /// Loses all further bytes of the open connections without a sign, as a firewall does. New ones work.
    pub fn forget_connections(&self) {
        self.shared.state().links.values().for_each(|link| link.forgotten.store(true, Ordering::SeqCst));
    }

    /// Closes the open connections, and each new one.
    pub fn refuse(&self) {
        self.set(Fault::Refuse);
        self.cut();
    }

    /// Keeps all bytes back, and delivers them when healed.
    pub fn hold(&self) {
        self.set(Fault::Hold);
    }

    /// Delays bytes by this much in each direction.
    pub fn delay(&self, delay: Duration) {
        self.intercept(move |_, _| {
            thread::sleep(delay);
            Verdict::Pass
        });
    }

    /// Loses all bytes without a sign. A connection that lost some stays silent for good, even once healed.
    pub fn black_hole(&self) {
        self.intercept(|_, _| Verdict::Swallow);
    }

    /// Delivers requests and loses replies without a sign, like [`black_hole`](Self::black_hole).
    pub fn drop_replies(&self) {
        self.intercept(|direction, _| if direction == Direction::Reply { Verdict::Swallow } else { Verdict::Pass });
    }

    /// Delivers the next request that contains `needle`, and closes its connection in place of the reply.
    /// The flag is set once such a request has come.
    pub fn lose_reply_to(&self, needle: &str) -> Arc<AtomicBool> {
        let (needle, fired) = (needle.to_owned(), Arc::new(AtomicBool::new(false)));
        let flag = fired.clone();
        self.intercept(move |direction, bytes| {
            let matches = direction == Direction::Request && String::from_utf8_lossy(bytes).contains(&needle);
            if matches && !fired.swap(true, Ordering::SeqCst) { Verdict::LoseReply } else { Verdict::Pass }
        });
        flag
    }

    /// Asks `judge` about the bytes of each read. It may block, which holds up that direction of that connection.
    pub fn intercept(&self, judge: impl Fn(Direction, &[u8]) -> Verdict + Send + Sync + 'static) {
        self.set(Fault::Judge(Arc::new(judge)));
    }

    /// Lets `editor` change the bytes of each read, as a proxy that speaks the protocol may. It is not a fault.
    pub fn edit(&self, editor: impl Fn(Direction, &mut Vec<u8>) + Send + Sync + 'static) {
        self.shared.state().editor = Some(Arc::new(editor));
    }

    /// Replaces text in replies with other text of the same length.
    pub fn replace_in_replies(&self, old: &str, new: &str) {
        let (old, new) = (old.as_bytes().to_vec(), new.as_bytes().to_vec());
        self.edit(move |direction, bytes| {
            if let (Direction::Reply, Some(at)) = (direction, bytes.windows(old.len()).position(|text| text == old)) {
                bytes[at..at + old.len()].copy_from_slice(&new);
            }
        });
    }

    /// Ends the fault in force.
    pub fn heal(&self) {
        self.set(Fault::None);
    }

    /// Starts keeping the requests that pass.
    pub fn record(&self) {
        self.shared.state().recording = Some(Vec::new());
    }

    /// Stops recording, and gives the requests, one entry a read. [`Redis::replay`](crate::Redis::replay) sends one again.
    pub fn recorded(&self) -> Vec<Vec<u8>> {
        self.shared.state().recording.take().expect("the proxy was not recording")
    }

    fn set(&self, fault: Fault) {
        self.shared.state().fault = fault;
        self.shared.changed.notify_all();
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.state().stopped = true;
        self.refuse();
        // Wakes the accepting thread.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port()));
    }
}

impl fmt::Debug for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Proxy").field("port", &self.port()).finish_non_exhaustive()
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn link(self: &Arc<Self>, client: TcpStream) {
        let target = self.state().target;
        let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, target)) else { return };
        let _ = (client.set_nodelay(true), server.set_nodelay(true));
        let link = Arc::new(Link { client, server, lose_reply: false.into(), forgotten: false.into() });

        let mut state = self.state();
        if matches!(state.fault, Fault::Refuse) {
            return;
        }
        state.accepted += 1;
        let id = state.accepted;
        state.links.insert(id, link.clone());
        for direction in [Direction::Request, Direction::Reply] {
            let (shared, link) = (self.clone(), link.clone());
            thread::spawn(move || {
                shared.pump(&link, direction);
                link.close();
                shared.state().links.remove(&id);
            });
        }
    }

    fn pump(&self, link: &Link, direction: Direction) {
        let (mut from, mut to) = match direction {
            Direction::Request => (&link.client, &link.server),
            Direction::Reply => (&link.server, &link.client),
        };
        let mut buffer = vec![0; 64 * 1024];
        let mut silent = false;
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let (mut bytes, editor) = (buffer[..length].to_vec(), self.state().editor.clone());
            editor.iter().for_each(|edit| edit(direction, &mut bytes));
            silent |= link.forgotten.load(Ordering::SeqCst);
            if direction == Direction::Reply && link.lose_reply.load(Ordering::SeqCst) {
                return;
            }
            match if silent { Verdict::Swallow } else { self.judge(direction, &bytes) } {
                Verdict::Pass => {}
                Verdict::Cut => return,
                Verdict::Swallow => {
                    silent = true;
                    continue;
                }
                Verdict::LoseReply => link.lose_reply.store(true, Ordering::SeqCst),
            }
            if direction == Direction::Request
                && let Some(recording) = &mut self.state().recording
            {
                recording.push(bytes.clone());
            }
            if to.write_all(&bytes).is_err() {
                return;
            }
        }
    }

    fn judge(&self, direction: Direction, bytes: &[u8]) -> Verdict {
        let is_held = |state: &mut State| matches!(state.fault, Fault::Hold);
        let fault = self.changed.wait_while(self.state(), is_held).unwrap().fault.clone();
        match fault {
            Fault::None | Fault::Hold => Verdict::Pass,
            Fault::Refuse => Verdict::Cut,
            Fault::Judge(judge) => judge(direction, bytes),
        }
    }
}

impl Link {
    fn close(&self) {
        let _ = (self.client.shutdown(Shutdown::Both), self.server.shutdown(Shutdown::Both));
    }
}
