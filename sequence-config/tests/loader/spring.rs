//! Spring's Redis keys beneath ours.

use sequence_config::Loader;

use crate::support::{Folder, assert_refused, redis};

/// Lines are separated by spaces; `r.` stands for `spring.redis.`, and `s.` for `sequence.redis.`.
fn file(folder: &Folder, lines: &str) -> Loader {
    let line = |line: &str| match line.split_at(2) {
        ("r.", rest) => format!("spring.redis.{rest}\n"),
        ("s.", rest) => format!("sequence.redis.{rest}\n"),
        _ => format!("{line}\n"),
    };
    folder.properties(&lines.split(' ').map(line).collect::<String>())
}

#[track_caller]
fn assert_reads(cases: &[(&str, &str)]) {
    for (lines, expected) in cases {
        assert_eq!(redis(&file(&Folder::new(), lines)), *expected, "{lines}");
    }
}

#[test]
fn springs_keys_name_the_server_that_spring_would_use() {
    assert_reads(&[
        ("r.host=h", "url=redis://h:6379"),
        ("r.port=7000 r.timeout=2s r.lettuce.pool.max-active=8", "url=redis://127.0.0.1:7000"),
        ("r.host=::1 r.password=", "url=redis://[::1]:6379"),
        ("r.host=h r.username=u r.password=p r.database=3", "database=3 password=*** url=redis://h:6379 username=u"),
        ("r.host=h r.ssl=true", "tls=true url=redis://h:6379"),
        ("spring.data.redis.host=h spring.data.redis.ssl.enabled=yes", "tls=yes url=redis://h:6379"),
        ("spring.data.redis.host=h spring.data.redis.ssl.bundle=b", "tls=true url=redis://h:6379"),
        ("r.host=h spring.data.redis.host=h", "url=redis://h:6379"),
        ("r.url=rediss://a%20b:p@u:1 r.host=h r.username=x", "password=*** url=rediss://u:1 username=a b"),
        ("r.url=redis://p@u", "password=*** url=redis://u"),
        ("r.url=redis://u r.database=4", "database=4 url=redis://u"),
        ("r.host=h r.cluster.nodes=a,b r.database=1", "cluster.nodes=a,b"),
        (
            "r.host=h r.sentinel.master=m r.sentinel.nodes=a,b r.sentinel.password=p r.database=1",
            "database=1 sentinel.master=m sentinel.nodes=a,b sentinel.password=***",
        ),
        ("r.url=rediss://:p@u r.cluster.nodes=a", "cluster.nodes=a password=*** tls=true"),
    ]);
}

#[test]
fn our_keys_beat_springs_and_borrow_only_from_the_same_server() {
    assert_reads(&[
        ("s.database=5 r.host=h r.database=3", "database=5 url=redis://h:6379"),
        ("s.password= r.host=h r.password=ENC(x)", "url=redis://h:6379"),
        ("s.url= r.host=h", "url=redis://h:6379"),
        ("s.url=redis://h r.password=p r.database=3", "database=3 password=*** url=redis://h"),
        ("s.url=redis://H r.host=h r.password=p r.ssl=true", "password=*** tls=true url=redis://H"),
        ("s.url=redis://:q@h/1 r.host=h r.password=p r.database=3", "url=redis://:***@h/1"),
        ("s.url=redis://mine r.host=h r.password=ENC(x) r.ssl=true r.database=0", "url=redis://mine"),
        ("s.url=redis://mine r.host=${UNSET_HERE} r.password=p", "url=redis://mine"),
        ("s.url=redis://mine/0 r.sentinel.master=m r.sentinel.nodes=a r.password=p r.database=3", "url=redis://mine/0"),
        ("s.cluster.nodes=a r.host=h r.password=p r.database=3", "cluster.nodes=a"),
        (
            "s.sentinel.nodes=b r.sentinel.master=m r.sentinel.nodes=a r.password=p",
            "password=*** sentinel.master=m sentinel.nodes=b",
        ),
    ]);
}

#[test]
fn variables_and_later_files_win_key_by_key() {
    let folder = Folder::new();
    let base = file(&folder, "spring.data.redis.host=h spring.data.redis.port=1");
    for name in ["SPRING_DATA_REDIS_HOST", "SPRING_REDIS_HOST"] {
        assert_eq!(redis(&base.clone().variables([(name, "v\n")])), "url=redis://v:1");
    }
    assert_eq!(redis(&base.clone().variables([("SPRING_REDIS_HOST", "")])), "url=redis://h:1");
    let ours_first = Loader::new().set("sequence.redis.url", "redis://mine").variables([("SPRING_REDIS_HOST", "v")]);
    assert_eq!(redis(&ours_first), "url=redis://mine");

    let three = folder.load("nodes.yml", "spring.redis.cluster.nodes: [a, b, c]");
    assert_eq!(redis(&three.variables([("SPRING_REDIS_CLUSTER_NODES_0_", "d")])), "cluster.nodes=d");
}

#[test]
fn what_is_ambiguous_or_malformed_is_refused() {
    for (lines, cause) in [
        ("r.host=a spring.data.redis.host=b", "version of Spring Boot"),
        ("r.url=redis://h/2 r.database=3", "different databases"),
        ("s.url=redis://mine r.host=h r.database=3", "say which database"),
        ("r.host=h:6379", "no host name"),
        ("r.host=:hunter2@h", "no host name"),
        ("r.host=h r.port=70000", "no port"),
        ("r.url=redis-sentinel://:hunter2@h", "must start with redis://"),
    ] {
        assert_refused(&file(&Folder::new(), lines), &[cause, "application.properties:"]);
    }
}

#[test]
fn localhost_is_never_assumed_when_another_server_may_be_meant() {
    for (lines, cause) in [
        ("spring.config.import=optional:configserver:http://config", "spring.config.import"),
        ("spring.config.import=file:.env[.properties] r.host=${UNSET_HERE:localhost}", "spring.config.import"),
        ("spring.cloud.nacos.config.server-addr=nacos:8848 r.password=p", "nacos"),
        ("r.host=${UNSET_HERE:}", "is empty"),
        ("s.url=", "is empty"),
        ("#nothing", "holds no settings"),
        ("r.hots=h", "spring.redis.hots"),
        ("r.redisson.file=classpath:redisson.yml", "not understood"),
        ("redis.host=h", "not a key that is read"),
        ("spring.profiles.active=prod", "\"prod\" has no file"),
    ] {
        let folder = Folder::new();
        let loader = file(&folder, lines);
        assert_refused(&loader, &[cause, "won't assume localhost"]);
        assert!(redis(&loader.clone().set("sequence.redis.url", "redis://mine")).contains("url=redis://mine"));
        if !lines.starts_with("r.host") {
            assert!(redis(&loader.variables([("SPRING_REDIS_HOST", "v")])).contains("url=redis://v:6379"));
        }
    }
    for (name, value) in [("SEQUENCE_REDIS_URL", ""), ("SEQUENCE_REDIS_HOST", "h"), ("SPRING_APPLICATION_JSON", "{}")] {
        assert_refused(&Loader::new().variables([(name, value)]), &[name, "won't assume localhost"]);
    }
    assert_refused(&file(&Folder::new(), "s.host=h"), &["unknown setting", "sequence.redis has"]);
}

#[test]
fn a_file_that_means_the_default_gets_it() {
    assert_reads(&[
        ("server.port=80 r.timeout=2s r.ssl.enabled=false r.cluster.max-redirects=3", "tls=false"),
        ("r.host=localhost app.redis.host=other", "url=redis://localhost:6379"),
        ("spring.config.import=optional:vault: r.host=h", "url=redis://h:6379"),
    ]);
    let injected = [("SEQUENCE_REDIS_SERVICE_HOST", "10.0.0.1"), ("SEQUENCE_PORT", "tcp://10.0.0.1:80")];
    assert_eq!(redis(&Loader::new().variables(injected)), "");
}
