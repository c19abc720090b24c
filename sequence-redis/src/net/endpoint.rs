//! From settings to clients: which servers, with which credentials and TLS.

use redis::io::tcp::TcpSettings;
use redis::{Client, ConnectionAddr, ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisConnectionInfo};
use sequence_core::{Result, Secret};

use crate::{RedisConfig, error};

pub(super) type Address = (String, u16);

/// How the primaries are found.
pub(super) enum Layout {
    Single(Client),
    Sentinel { master: String, sentinels: Vec<Client> },
    Cluster { seeds: Vec<Address> },
}

/// What it takes to reach a server, given its address.
#[derive(Clone)]
pub(super) struct Access {
    login: RedisConnectionInfo,
    tls: bool,
    authorities: Option<Vec<u8>>,
}

pub(super) fn read(config: &RedisConfig) -> Result<(Layout, Access)> {
    let url = secret(&config.url);
    let sentinel = text(&config.sentinel.master).is_some() || !config.sentinel.nodes.is_empty();
    let cluster = !config.cluster.nodes.is_empty();
    if usize::from(url.is_some()) + usize::from(sentinel) + usize::from(cluster) > 1 {
        return Err(error!(Config, "sequence.redis has more than one of url, sentinel and cluster; keep one"));
    }
    let url = url.unwrap_or("redis://127.0.0.1:6379").trim();
    let secure_scheme = ["rediss:", "valkeys:"].iter().any(|scheme| url.to_ascii_lowercase().starts_with(scheme));
    let tls = config.tls || config.ca_file.is_some() || secure_scheme;
    if tls && !cfg!(feature = "tls") {
        return Err(error!(Config, "sequence.redis asks for TLS; turn on the `tls` Cargo feature"));
    }
    // The URL may hold a password, so no error quotes it.
    let info = url.into_connection_info().map_err(|_| {
        error!(
            Config,
            "sequence.redis.url is no Redis URL; write redis://[user:password@]host[:port][/database], rediss://… or \
             unix:///path, and percent-encode the password or give it as sequence.redis.password"
        )
    })?;

    let mut login = log_in(info.redis_settings().clone(), &config.username, &config.password);
    if let Some(database) = config.database {
        login = login.set_db(database.into());
    }
    let access = Access { login, tls, authorities: authorities(config)? };
    let layout = if sentinel {
        let (Some(master), false) = (text(&config.sentinel.master), config.sentinel.nodes.is_empty()) else {
            return Err(error!(Config, "set both sequence.redis.sentinel.master and sequence.redis.sentinel.nodes"));
        };
        let login = log_in(RedisConnectionInfo::default(), &config.sentinel.username, &config.sentinel.password);
        let own = Access { login, ..access.clone() };
        let sentinels = addresses("sentinel", &config.sentinel.nodes, 26379)?;
        Layout::Sentinel {
            master: master.to_owned(),
            sentinels: sentinels.iter().map(|at| own.client(at)).collect::<Result<_>>()?,
        }
    } else if cluster {
        if access.login.db() != 0 {
            return Err(error!(Config, "a Redis Cluster has only database 0; remove sequence.redis.database"));
        }
        Layout::Cluster { seeds: addresses("cluster", &config.cluster.nodes, 6379)? }
    } else {
        Layout::Single(match info.addr() {
            ConnectionAddr::TcpTls { insecure: true, .. } => {
                return Err(error!(
                    Config,
                    "sequence.redis.url ends in #insecure; give sequence.redis.ca_file instead"
                ));
            }
            ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } => {
                access.client(&(host.clone(), *port))?
            }
            _ if tls => return Err(error!(Config, "a Unix socket has no TLS; remove sequence.redis.tls and ca_file")),
            _ => access.finish(info)?,
        })
    };
    Ok((layout, access))
}

impl Access {
    pub(super) fn client(&self, (host, port): &Address) -> Result<Client> {
        let (host, port) = (host.clone(), *port);
        let address = match self.tls {
            true => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            false => ConnectionAddr::Tcp(host, port),
        };
        self.finish(address.into_connection_info().map_err(|cause| error!(Config, "bad Redis address: {cause}"))?)
    }

    fn finish(&self, info: ConnectionInfo) -> Result<Client> {
        let info =
            info.set_redis_settings(self.login.clone()).set_tcp_settings(TcpSettings::default().set_nodelay(true));
        #[cfg(feature = "tls")]
        if self.tls {
            // rustls panics unless exactly one provider is chosen. The program's own choice stands.
            #[allow(deprecated, reason = "ring builds with a C compiler alone")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let certificates = redis::TlsCertificates { client_tls: None, root_cert: self.authorities.clone() };
            return Client::build_with_tls(info, certificates)
                .map_err(|cause| error!(Config, "sequence.redis.ca_file holds no usable certificate: {cause}"));
        }
        debug_assert!(self.authorities.is_none());
        Client::open(info).map_err(|cause| error!(Config, "bad Redis address: {cause}"))
    }
}

fn text(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}

fn secret(setting: &Option<Secret>) -> Option<&str> {
    setting.as_ref().map(Secret::expose).filter(|text| !text.is_empty())
}

fn log_in(mut login: RedisConnectionInfo, username: &Option<String>, password: &Option<Secret>) -> RedisConnectionInfo {
    if let Some(username) = text(username) {
        login = login.set_username(username);
    }
    if let Some(password) = secret(password) {
        login = login.set_password(password);
    }
    login.set_protocol(ProtocolVersion::RESP2).set_skip_set_lib_name()
}

fn authorities(config: &RedisConfig) -> Result<Option<Vec<u8>>> {
    let Some(path) = &config.ca_file else { return Ok(None) };
    let pem =
        std::fs::read(path).map_err(|cause| error!(Config, "can't read sequence.redis.ca_file {path:?}: {cause}"))?;
    if !String::from_utf8_lossy(&pem).contains("-----BEGIN CERTIFICATE-----") {
        return Err(error!(Config, "sequence.redis.ca_file {path:?} holds no certificate; give a PEM file"));
    }
    Ok(Some(pem))
}

fn addresses(section: &str, nodes: &[String], default_port: u16) -> Result<Vec<Address>> {
    let read = |(index, node): (usize, &String)| {
        address(node.trim(), default_port).ok_or_else(|| {
            let place = index + 1;
            error!(Config, "entry {place} of sequence.redis.{section}.nodes is no address; write host or host:port")
        })
    };
    nodes.iter().enumerate().map(read).collect()
}

/// Reads `host`, `host:port`, `[v6]` or `[v6]:port`.
fn address(node: &str, default_port: u16) -> Option<Address> {
    let node = node.strip_prefix("redis://").unwrap_or(node);
    let (host, port) = match node.rsplit_once(':') {
        Some((host, port)) if !node.ends_with(']') => (host, port.parse().ok().filter(|port| *port != 0)?),
        _ => (node, default_port),
    };
    let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    let plain = !host.is_empty() && host.chars().all(|c| c.is_alphanumeric() || "-._:%".contains(c));
    plain.then(|| (host.to_owned(), port))
}

#[cfg(test)]
mod tests {
    use super::address;

    #[test]
    fn nodes_are_read_with_and_without_ports() {
        for (node, host, port) in [("a", "a", 7), ("a.b:1", "a.b", 1), ("[::1]", "::1", 7), ("[::1]:2", "::1", 2)] {
            assert_eq!(address(node, 7), Some((host.to_owned(), port)));
        }
        for node in ["", ":1", "a:", "a:0", "a:99999", "user:secret@a:1", "a b"] {
            assert_eq!(address(node, 7), None, "{node}");
        }
    }
}
