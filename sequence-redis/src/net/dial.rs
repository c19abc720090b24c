//! Opens connections to one server, and tests those that have lain idle in the pool.

use std::io;
use std::sync::Arc;

use deadpool::managed::{Manager, Metrics, RecycleError, RecycleResult};
use futures_util::future::select_ok;
use redis::aio::MultiplexedConnection;
use redis::io::tcp::socket2::{SockRef, TcpKeepalive};
use redis::{AsyncConnectionConfig, Cmd, ConnectionAddr, ConnectionInfo};
use sequence_core::Result;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;

use super::fault::Fault;
use super::tls::Tls;
use crate::{error, tuning};

/// TCP, TLS or a Unix socket.
pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<S: AsyncRead + AsyncWrite + Send + Unpin> Stream for S {}

/// The pool's own manager, with our streams in place of the driver's.
#[derive(Clone)]
pub(super) struct Dialer {
    /// The address, without credentials.
    pub(super) name: String,
    info: ConnectionInfo,
    plain: Arc<deadpool_redis::Manager>,
    tls: Option<Tls>,
}

impl Dialer {
    pub(super) fn new(info: ConnectionInfo, tls: Option<Tls>) -> Result<Self> {
        let plain =
            deadpool_redis::Manager::new(info.clone()).map_err(|cause| error!(Config, "bad Redis address: {cause}"))?;
        Ok(Self { name: info.addr().to_string(), info, plain: Arc::new(plain), tls })
    }

    /// A new connection, logged in. It never reconnects.
    pub(super) async fn connect(&self) -> Result<MultiplexedConnection, Fault> {
        // The driver's own timeouts are off, since each call has a deadline.
        let untimed = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let opened = MultiplexedConnection::new_with_config(self.info.redis_settings(), self.stream().await?, untimed);
        let (connection, reads_and_writes) = opened.await.map_err(|cause| Fault::of_connecting(&cause, &self.name))?;
        // It ends when the connection breaks, or when its last clone is dropped and no reply is due.
        tokio::spawn(reads_and_writes);
        Ok(connection)
    }

    /// A new stream, not yet [logged in](Self::login).
    pub(super) async fn stream(&self) -> Result<Box<dyn Stream>, Fault> {
        let refused = |cause: io::Error| Fault::Refused(format!("{}: {cause}", self.name));
        match (self.info.addr(), &self.tls) {
            (ConnectionAddr::Tcp(host, port), None) => Ok(Box::new(tcp(host, *port).await.map_err(refused)?)),
            (ConnectionAddr::Tcp(host, port), Some(tls)) => {
                Ok(Box::new(tls.secure(host, tcp(host, *port).await.map_err(refused)?, &self.name).await?))
            }
            #[cfg(unix)]
            (ConnectionAddr::Unix(path), _) => {
                Ok(Box::new(tokio::net::UnixStream::connect(path).await.map_err(refused)?))
            }
            _ => Err(refused(io::ErrorKind::Unsupported.into())),
        }
    }

    /// What the driver sends first on a new connection.
    pub(super) fn login(&self) -> Vec<Cmd> {
        let login = self.info.redis_settings();
        let auth = login.password().map(|password| redis::cmd("AUTH").arg(login.username()).arg(password).clone());
        let select = (login.db() != 0).then(|| redis::cmd("SELECT").arg(login.db()).clone());
        auth.into_iter().chain(select).collect()
    }
}

impl Manager for Dialer {
    type Type = MultiplexedConnection;
    type Error = Fault;

    async fn create(&self) -> Result<MultiplexedConnection, Fault> {
        self.connect().await
    }

    async fn recycle(&self, connection: &mut MultiplexedConnection, metrics: &Metrics) -> RecycleResult<Fault> {
        self.plain.recycle(connection, metrics).await.map_err(|cause| RecycleError::message(cause.to_string()))
    }
}

/// Tries all of the host's addresses at once, so that one that hangs holds up no other.
async fn tcp(host: &str, port: u16) -> io::Result<TcpStream> {
    let addresses = tokio::net::lookup_host((host, port)).await?;
    let attempts: Vec<_> = addresses.map(|address| Box::pin(TcpStream::connect(address))).collect();
    if attempts.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let (stream, _) = select_ok(attempts).await?;
    stream.set_nodelay(true)?;
    let (idle, interval) = tuning::KEEPALIVE;
    SockRef::from(&stream).set_tcp_keepalive(&TcpKeepalive::new().with_time(idle).with_interval(interval))?;
    Ok(stream)
}
