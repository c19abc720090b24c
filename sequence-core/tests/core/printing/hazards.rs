//! Two modules that can print the same text.

use sequence_core::testing::MemoryStore;
use sequence_core::{ErrorKind, Overflow, Rules, Sequence};

use super::tools::plain;
use crate::support::{World, assert_fails, logged};

/// How many warnings opening logs, and what `doctor` says of the formats.
async fn examine(defaults: Rules, modules: &[(&str, Rules)]) -> (usize, Vec<String>) {
    let world = World::new();
    let context = world.context().with_defaults(defaults);
    let context = modules.iter().fold(context, |context, (name, rules)| context.with_module(name, rules.clone()));
    logged();
    let sequence = world.open_in(context).await;
    let warnings = logged().iter().filter(|line| line.contains("WARN") && line.contains(".format")).count();
    let findings = sequence.doctor().await.unwrap().into_iter().filter(|finding| finding.check == "format");
    (warnings, findings.map(|finding| finding.message).collect())
}

#[tokio::test]
async fn a_module_that_runs_into_its_neighbour_is_reported() {
    for (format, words) in [
        ("INV{module}{seq}", "module 1 with number 11"),
        ("{module}{date:%Y}{seq:6}", "varying width"),
        ("{seq}{luhn}{module}", "varying width"),
        ("{module}{date:%-d}-{seq}", "varying width"),
        ("{prefix}{module}-{seq}", "nothing parts {prefix}"),
    ] {
        let (warnings, findings) = examine(plain(format), &[]).await;
        assert!(warnings == 1 && findings.len() == 1 && findings[0].contains(words), "{format}: {findings:?}");
    }
    let (warnings, _) = examine(plain("{module}X{seq}").alphabet("base36"), &[]).await;
    assert_eq!(warnings, 1);
}

#[tokio::test]
async fn formats_that_keep_modules_apart_pass() {
    let fixed = plain("INV{module}{seq:4}").overflow(Overflow::Fail);
    for defaults in [Rules::new(), plain("INV{module}-{seq}"), plain("{module}X{seq}"), fixed] {
        assert_eq!(examine(defaults, &[("1", Rules::new()), ("11", Rules::new())]).await, (0, vec![]));
    }
    let ranges = [("a", plain("N{seq}").max(500)), ("b", plain("N{seq}").start(501)), ("c", plain("{module}{seq}"))];
    assert_eq!(examine(Rules::new(), &ranges).await, (0, vec![]));
}

#[tokio::test]
async fn two_configured_modules_are_shown_a_serial_that_they_share() {
    for (one, other, serial) in [("INV{module}{seq}", "INV{module}{seq}", "INV111"), ("A{seq:2}", "A1{seq:2}", "A101")]
    {
        let (warnings, findings) = examine(Rules::new(), &[("1", plain(one)), ("11", plain(other))]).await;
        assert!(warnings == 1 && findings[0].contains(&format!("can both print {serial:?}")), "{findings:?}");
    }
}

#[tokio::test]
async fn a_likeness_that_may_be_meant_is_left_to_doctor() {
    let twins = [("a", plain("INV-{seq}")), ("b", plain("INV-{seq}"))];
    for (warnings, findings) in [examine(plain("INV-{seq}"), &[]).await, examine(Rules::new(), &twins).await] {
        assert_eq!((warnings, findings.len()), (0, 1));
    }
}

#[tokio::test]
async fn series_warn_once() {
    let sequence = World::new().open().await;
    logged();
    for tenant in ["1", "11", "111"] {
        sequence.series(tenant, &plain("INV{module}{seq}")).unwrap();
    }
    assert_eq!(logged().iter().filter(|line| line.contains("put a separator beside {module}")).count(), 1);
}

#[tokio::test]
async fn distinct_modules_refuses_two_sections_that_can_print_alike() {
    let open = async |one: Rules, other: Rules| {
        let context = World::new().context().with_distinct_modules(true).with_module("a", one).with_module("b", other);
        Sequence::from_store(MemoryStore::new(), &context).await.map(drop)
    };
    assert_fails(open(plain("{seq:9}"), plain("2{seq:9}")).await, ErrorKind::Config, "can both print \"2000000001\"");
    open(plain("{seq:9}").overflow(Overflow::Fail), plain("2{seq:9}")).await.unwrap();
    open(plain("N{seq}").step(2), plain("N{seq}").step(4).start(2)).await.unwrap();
    assert_fails(open(plain("N{seq}").step(2), plain("N{seq}").step(3).start(2)).await, ErrorKind::Config, "\"N5\"");
}
