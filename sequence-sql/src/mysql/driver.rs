//! Opens connections.

use std::sync::Arc;
use std::time::Duration;

use mysql_async::{Conn, OptsBuilder};
use sequence_core::{Context, Result, async_trait};

use super::closed::ClosedSessions;
use super::config::MysqlConfig;
use super::connection::MysqlConnection;
use super::replication::refuse_replica;
use super::session::Session;
use super::statements::Statements;
#[cfg(feature = "tls")]
use super::tls::Tls;
use super::url::{Host, Target};
use crate::server::{Attempt, Connection, Driver, Security};

pub(super) struct MysqlDriver {
    hosts: Vec<(Host, Arc<ClosedSessions>)>,
    pool_size: usize,
    #[cfg(feature = "tls")]
    tls: Tls,
    security: Security,
    sql: Arc<Statements>,
    timeout: Duration,
}

impl MysqlDriver {
    pub(super) fn new(config: &MysqlConfig, context: &Context) -> Result<Self> {
        let (target, timeout) = (Target::of(config)?, context.timeout());
        target.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        #[cfg(not(feature = "tls"))]
        target.security.refuse_without_tls("mysql")?;
        Ok(Self {
            #[cfg(feature = "tls")]
            tls: Tls::new(&target)?,
            hosts: target.hosts.into_iter().map(|host| (host, Arc::default())).collect(),
            pool_size: config.pool_size,
            security: target.security,
            sql: Arc::new(Statements::new(context.namespace(), timeout)),
            timeout,
        })
    }

    async fn dial(&self, options: &OptsBuilder) -> mysql_async::Result<Conn> {
        #[cfg(feature = "tls")]
        if self.security > Security::Plain {
            return self.tls.dial(options).await;
        }
        Conn::new(options.clone()).await
    }
}

#[async_trait]
impl Driver for MysqlDriver {
    fn product(&self) -> &'static str {
        "MySQL"
    }

    fn hosts(&self) -> Vec<String> {
        self.hosts.iter().map(|(host, _)| host.name.clone()).collect()
    }

    async fn connect(&self, index: usize) -> Attempt<Box<dyn Connection>> {
        let ((host, closed), has_other_hosts) = (&self.hosts[index], self.hosts.len() > 1);
        let mut session = Session::start(self.dial(&host.options).await?, self.timeout).await?;
        closed.check_fewer_than(self.pool_size, &mut session).await?;
        if has_other_hosts {
            refuse_replica(&mut session, index == 0).await?;
        }
        let (sql, closed) = (self.sql.clone(), closed.clone());
        Ok(Box::new(MysqlConnection { session, sql, security: self.security, has_other_hosts, closed }))
    }
}
