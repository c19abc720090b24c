//! A connection that fails when its client keeps the server waiting.
//!
//! Each phase has one deadline, set when it begins, so trickling bytes buys no time. hyper's own timeout would not
//! do: it can't tell slow headers from an idle connection, and ignores a client that never reads.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep_until};

use crate::lock;

#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// For a request's headers to arrive, or its answer to leave.
    pub(super) transfer: Duration,
    /// Between an answer and the next request.
    pub(super) idle: Duration,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Request,
    Answer,
    Idle,
}

/// Whose turn it is on a connection.
#[derive(Clone)]
pub(super) struct Turn(Arc<Mutex<Whose>>);

#[derive(Clone, Copy, PartialEq)]
enum Whose {
    /// The server has waited for a request's headers since then.
    Client(Instant),
    Handler,
    /// The handler is done, and its answer has yet to leave.
    Answer,
}

/// No read times out until this is dropped. The handler has its own limit on the body.
pub(super) struct ServersTurn(Turn);

impl Turn {
    pub(super) fn take(&self) -> ServersTurn {
        *lock(&self.0) = Whose::Handler;
        ServersTurn(self.clone())
    }

    /// Since when the connection has had no call, and so can be closed at no loss.
    pub(super) fn idle_since(&self) -> Option<Instant> {
        match *lock(&self.0) {
            Whose::Client(since) => Some(since),
            Whose::Handler | Whose::Answer => None,
        }
    }

    fn is_handlers(&self) -> bool {
        *lock(&self.0) == Whose::Handler
    }
}

impl Drop for ServersTurn {
    fn drop(&mut self) {
        *lock(&self.0.0) = Whose::Answer;
    }
}

pub(super) struct TimedStream {
    stream: TcpStream,
    patience: Patience,
    turn: Turn,
    phase: Phase,
    deadline: Instant,
    /// It is set to `deadline` only when the stream has to wait.
    timer: Pin<Box<Sleep>>,
}

impl TimedStream {
    pub(super) fn new(stream: TcpStream, patience: Patience) -> (Self, Turn) {
        let now = Instant::now();
        let (turn, deadline) = (Turn(Arc::new(Mutex::new(Whose::Client(now)))), now + patience.transfer);
        let timer = Box::pin(sleep_until(deadline));
        (Self { stream, patience, turn: turn.clone(), phase: Phase::Request, deadline, timer }, turn)
    }

    fn enter(&mut self, phase: Phase) {
        if self.phase != phase {
            let allowed = if phase == Phase::Idle { self.patience.idle } else { self.patience.transfer };
            (self.phase, self.deadline) = (phase, Instant::now() + allowed);
        }
    }

    /// What the stream gave, or an error if it has to wait past the deadline.
    fn or_time_out<T>(&mut self, task: &mut Context<'_>, given: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if given.is_ready() {
            return given;
        }
        if self.timer.deadline() != self.deadline {
            self.timer.as_mut().reset(self.deadline);
        }
        ready!(self.timer.as_mut().poll(task));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for TimedStream {
    fn poll_read(mut self: Pin<&mut Self>, task: &mut Context<'_>, into: &mut ReadBuf<'_>) -> Poll<io::Result<()>> {
        let read = Pin::new(&mut self.stream).poll_read(task, into);
        if read.is_ready() && self.phase == Phase::Idle {
            self.enter(Phase::Request);
        }
        if self.turn.is_handlers() { read } else { self.or_time_out(task, read) }
    }
}

impl AsyncWrite for TimedStream {
    fn poll_write(self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(task, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.enter(Phase::Answer);
        let written = Pin::new(&mut self.stream).poll_write_vectored(task, parts);
        self.or_time_out(task, written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    /// hyper flushes once it has written all that it holds.
    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.phase == Phase::Answer {
            self.enter(Phase::Idle);
            // What left may have been only a `100 Continue`.
            if !self.turn.is_handlers() {
                *lock(&self.turn.0) = Whose::Client(Instant::now());
            }
            // hyper may not read again until bytes come, so the timer starts here.
            let _ = self.or_time_out::<()>(task, Poll::Pending);
        }
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
