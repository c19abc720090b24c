//! Opens connections.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use sequence_core::{Context, Result, async_trait};
use tokio_postgres::config::{LoadBalanceHosts, SslMode};

use super::config::PostgresConfig;
use super::connection::{Common, Connector, PostgresConnection};
use super::statements::Statements;
use super::url::{Host, Target};
use super::{doctor, failure};
use crate::server::{Attempt, Connection, Driver, replica};
use crate::tuning;

pub(super) struct PostgresDriver {
    hosts: Vec<Host>,
    common: Arc<Common>,
}

impl PostgresDriver {
    pub(super) fn new(config: &PostgresConfig, context: &Context) -> Result<Self> {
        let sql = Statements::new(&config.schema, context.timeout())?;
        let mut target = Target::of(config, |name| std::env::var(name).ok())?;
        target.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        for Host { options, .. } in &mut target.hosts {
            options.connect_timeout(
                options.get_connect_timeout().copied().unwrap_or(tuning::address_timeout(context.timeout())),
            );
        }
        if target.hosts[0].options.get_load_balance_hosts() == LoadBalanceHosts::Random {
            let first = RandomState::new().hash_one(()) as usize % target.hosts.len();
            target.hosts.rotate_left(first);
        }
        let (namespace, connector) = (context.namespace().to_owned(), connector(&target)?);
        let (security, has_several_hosts) = (target.security, target.hosts.len() > 1);
        Ok(Self {
            hosts: target.hosts,
            common: Arc::new(Common { namespace, sql, connector, security, has_several_hosts }),
        })
    }
}

#[async_trait]
impl Driver for PostgresDriver {
    fn product(&self) -> &'static str {
        "PostgreSQL"
    }

    fn hosts(&self) -> Vec<String> {
        self.hosts.iter().map(|host| host.name.clone()).collect()
    }

    async fn connect(&self, host: usize) -> Attempt<Box<dyn Connection>> {
        let options = &self.hosts[host].options;
        let connection = match PostgresConnection::open(options, self.common.clone()).await {
            // As in libpq, `prefer` goes on in plain text. If that fails too, the first error is the telling one.
            Err(cause) if options.get_ssl_mode() == SslMode::Prefer && failure::is_about_tls(&cause) => {
                let mut plain = options.clone();
                PostgresConnection::open(plain.ssl_mode(SslMode::Disable), self.common.clone()).await.or(Err(cause))
            }
            connection => connection,
        };
        let connection = connection.map_err(|cause| failure::of_connecting(&cause))?;
        if self.common.has_several_hosts && doctor::is_subscriber(&connection.client, &self.common.sql.records).await? {
            return Err(replica());
        }
        Ok(Box::new(connection))
    }
}

#[cfg(feature = "tls")]
fn connector(target: &Target) -> Result<Connector> {
    super::tls::client_config(target).map(Connector::new)
}

#[cfg(not(feature = "tls"))]
fn connector(target: &Target) -> Result<Connector> {
    target.security.refuse_without_tls("postgres").map(|()| tokio_postgres::NoTls)
}
