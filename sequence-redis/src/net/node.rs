//! One server: a multiplexed connection for commands that return at once, and a small pool
//! for writes that wait to be confirmed.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use deadpool_redis::{Manager, Pool, Runtime};
use redis::aio::MultiplexedConnection;
use redis::{Arg, AsyncConnectionConfig, Client, Cmd, Pipeline, ToRedisArgs, Value};
use sequence_core::Result;

use super::confirm::Write;
use super::fault::Fault;
use crate::{error, lock};

/// A command, or a script call that can be sent again with its text.
#[derive(Clone)]
pub(crate) struct Request {
    command: Cmd,
    script: Option<&'static str>,
}

impl Request {
    pub(crate) fn new(name: &str) -> Request {
        Request { command: redis::cmd(name), script: None }
    }

    pub(crate) fn script(command: Cmd, text: &'static str) -> Request {
        Request { command, script: Some(text) }
    }

    #[must_use]
    pub(crate) fn arg(mut self, arg: impl ToRedisArgs) -> Request {
        self.command.arg(arg);
        self
    }

    /// The command in a form that needs no script cache.
    pub(super) fn spelled_out(&self) -> Cmd {
        let Some(text) = self.script else { return self.command.clone() };
        let mut command = redis::cmd("EVAL");
        command.arg(text);
        for arg in self.command.args_iter().skip(2) {
            if let Arg::Simple(bytes) = arg {
                command.arg(bytes);
            }
        }
        command
    }
}

pub(crate) struct Node {
    /// The address, without credentials.
    pub(crate) name: String,
    client: Client,
    shared: Mutex<Option<Arc<MultiplexedConnection>>>,
    connecting: tokio::sync::Mutex<()>,
    pub(super) pool: Pool,
    pub(super) writes: Mutex<Vec<Write>>,
}

/// The driver's own timeouts are off, since each call has a deadline.
fn untimed() -> AsyncConnectionConfig {
    AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None)
}

impl Node {
    pub(super) fn new(client: Client, timeout: Duration) -> Result<Arc<Node>> {
        let info = client.get_connection_info();
        let manager = Manager::new_with_config(info.clone(), untimed());
        let pool = Pool::builder(manager.map_err(|cause| error!(Config, "bad Redis address: {cause}"))?)
            .max_size(4)
            .runtime(Runtime::Tokio1)
            .recycle_timeout(Some(timeout / 10))
            .create_timeout(Some(timeout / 2))
            .build()
            .map_err(|cause| error!(Unexpected, "no Redis pool: {cause}"))?;
        Ok(Arc::new(Node {
            name: info.addr().to_string(),
            client,
            shared: Mutex::default(),
            connecting: tokio::sync::Mutex::default(),
            pool,
            writes: Mutex::default(),
        }))
    }

    pub(super) async fn connection(&self) -> Result<Arc<MultiplexedConnection>, Fault> {
        let current = || lock(&self.shared).clone();
        if let Some(connection) = current() {
            return Ok(connection);
        }
        Box::pin(async {
            let _one_at_a_time = self.connecting.lock().await;
            if let Some(connection) = current() {
                return Ok(connection);
            }
            let connected = self.client.get_multiplexed_async_connection_with_config(&untimed()).await;
            let connection = Arc::new(connected.map_err(|cause| Fault::of_connecting(&cause, &self.name))?);
            Ok(lock(&self.shared).insert(connection).clone())
        })
        .await
    }

    /// Makes the next command connect afresh. Commands on their way keep the old connection.
    pub(super) fn disconnect(&self) {
        lock(&self.shared).take();
    }

    /// Sends `request` once. `asking` follows a cluster's `ASK`.
    pub(crate) async fn send(&self, request: &Request, asking: bool) -> Result<Value, Fault> {
        let connection = self.connection().await?;
        let mut answer = self.exchange(&connection, &request.command, asking).await;
        if let Err(Fault::NoScript) = answer {
            answer = Box::pin(self.exchange(&connection, &request.spelled_out(), asking)).await;
        }
        // Behind one address there may now be another server, as after a DNS failover.
        if matches!(&answer, Err(Fault::Unsure(_)))
            || matches!(&answer, Err(Fault::Refused(why)) if why.contains("READONLY"))
        {
            lock(&self.shared).take_if(|shared| Arc::ptr_eq(shared, &connection));
        }
        answer
    }

    async fn exchange(&self, connection: &MultiplexedConnection, command: &Cmd, asking: bool) -> Result<Value, Fault> {
        let mut connection = connection.clone();
        if !asking {
            return self.read(connection.send_packed_command(command).await);
        }
        let mut both = Pipeline::new();
        both.cmd("ASKING").add_command(command.clone());
        let answers = Box::pin(connection.send_packed_commands(&both, 0, 2)).await;
        self.read(answers.map(|mut answers| answers.pop().unwrap_or_default()))
    }

    pub(super) fn read(&self, answer: redis::RedisResult<Value>) -> Result<Value, Fault> {
        match answer {
            Ok(Value::ServerError(cause)) => Err(Fault::of(&cause.into(), &self.name)),
            Ok(value) => Ok(value),
            Err(cause) => Err(Fault::of(&cause, &self.name)),
        }
    }
}
