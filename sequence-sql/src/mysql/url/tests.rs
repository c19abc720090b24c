use mysql_async::Opts;
use sequence_core::ErrorKind;

use super::*;

fn target(url: &str) -> Result<Target> {
    Target::of(&MysqlConfig::new(url))
}

#[test]
fn a_bad_url_is_refused_without_its_password() {
    for (url, cause) in [
        ("", "is not set"),
        ("jdbc:mysql:loadbalance://one,two/shop?password=hunter2", "does not start with"),
        ("mysql://app:p@hunter2@db/shop", "stray @"),
        ("mysql://app:hunter2/shop", "port"),
        ("mysql://app:hunter2@db", "no database"),
        ("mysql://app:hunter2@/shop", "no plain host"),
        ("jdbc:mysql://(host=db,password=hunter2)/shop", "no plain host"),
        ("mysql://app:hunter2@db/shop?socket=/run/mysqld.sock", "both a host and a socket"),
        ("mysql://app:hunter2@db/shop?host=other", "\"host\""),
        ("mysql://app:hunter2@db/shop?dbname=other", "\"dbname\""),
        ("jdbc:mysql://db/shop?password=hunter2&socketFactory=com.example.Cloud", "\"socketfactory\""),
        ("jdbc:mysql://db/shop?password=hunter2&trustCertificateKeyStoreUrl=file:a.jks", "keystoreurl"),
        ("jdbc:mysql://db/shop?password=hunter2&serverRSAPublicKeyFile=a.pem", "publickeyfile"),
        ("jdbc:mysql://db/shop?password=hunter2&sslMode=REQUIRE", "is unknown"),
        ("jdbc:mysql://db/shop?password=hunter2&tlsVersions=TLSv1,TLSv1.1", "neither TLSv1.2 nor TLSv1.3"),
        ("jdbc:mysql://db/shop?password=hunter2&useConfigs=maxPerformance,clusterBase", "\"useconfigs\""),
        ("jdbc:mysql://db/shop?password=hunter2&useSSL=maybe", "neither true nor false"),
        ("jdbc:mysql://db/shop?password=hunter2&useSSL=false&requireSSL=true", "remove one"),
        ("jdbc:mysql://db/shop?password=hunter2&useSSL=false&ssl-ca=ca.pem", "does not require TLS"),
    ] {
        let error = target(url).err().unwrap_or_else(|| panic!("{url} was accepted"));
        let shown = format!("{error:?} {:?}", MysqlConfig::new(url));
        assert_eq!(error.kind(), ErrorKind::Config);
        assert!(shown.contains(cause) && !shown.contains("hunter2"), "{url}: {shown}");
    }
}

#[test]
fn a_jdbc_url_means_what_it_does_in_java() {
    let url = "jdbc:mysql://one,[::1]:3307/shop?user=app&password=p@ss&useUnicode=true&serverTimezone=GMT%2B8";
    let hosts = target(url).unwrap().hosts;
    assert_eq!([&hosts[0].name, &hosts[1].name], ["one:3306", "::1:3307"]);
    let options = Opts::from(hosts[1].options.clone());
    assert_eq!((options.user(), options.pass(), options.db_name()), (Some("app"), Some("p@ss"), Some("shop")));
    assert_eq!((options.prefer_socket(), options.tcp_keepalive()), (false, Some(KEEPALIVE)));

    for (url, security, warning) in [
        ("mysql://db/shop", Security::EncryptedIfOffered, ""),
        ("mysql://db/shop?useSSL=false&allowPublicKeyRetrieval=true", Security::Plain, ""),
        (
            "mysql://db/shop?useSSL=false&allowPublicKeyRetrieval=false",
            Security::Plain,
            "allowPublicKeyRetrieval=false",
        ),
        ("mysql://db/shop?useSSL=true", Security::EncryptedIfOffered, "useSSL=true"),
        ("mysql://db/shop?useSSL=true&requireSSL=true", Security::Encrypted, ""),
        ("mysql://db/shop?useSSL=true&verifyServerCertificate=true", Security::Signed, ""),
        ("mysql://db/shop?useSSL=false&sslMode=VERIFY_IDENTITY", Security::Named, ""),
        (
            "mysql://db/shop?enabledTLSProtocols=TLSv1.1,TLSv1.2&useConfigs=maxPerformance",
            Security::EncryptedIfOffered,
            "",
        ),
        ("mysql://db/shop?sslMode=REQUIRED&tlsVersions=TLSv1.3", Security::Encrypted, "TLSv1.2"),
        ("mariadb://db/shop?useSsl=1&enabledSslProtocolSuites=TLSv1.2;TLSv1.3", Security::Named, ""),
        ("mariadb://db/shop?useSsl=true", Security::Named, ""),
        ("mariadb://db/shop?useSsl=true&trustServerCertificate=true", Security::Encrypted, ""),
        ("mariadb://db/shop?sslMode=verify-ca", Security::Signed, ""),
    ] {
        let target = target(&format!("jdbc:{url}")).unwrap();
        assert_eq!(target.security, security, "{url}");
        assert_eq!(target.warnings.concat().split(' ').next(), Some(warning), "{url}");
    }
}

#[test]
fn only_mariadbs_java_driver_decodes_no_parameter() {
    for (scheme, password) in [("jdbc:mariadb", "a+b%41"), ("jdbc:mysql", "a bA"), ("mariadb", "a+bA")] {
        let hosts = target(&format!("{scheme}://db/shop?user=app&password=a+b%41")).unwrap().hosts;
        assert_eq!(Opts::from(hosts[0].options.clone()).pass(), Some(password), "{scheme}");
    }
}
