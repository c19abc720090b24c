//! Input past the limits is refused. Without them, these tests would not end.

use std::fmt::Write;

use crate::support::{Folder, assert_refused, given};

#[test]
fn a_file_may_have_4_mib() {
    let mut text = "sequence.namespace=shop\n#".to_owned();
    text += &"x".repeat((4 << 20) - text.len());
    assert_eq!(given(&Folder::new().properties(&text))["namespace"], "shop");
    assert_refused(&Folder::new().properties(&(text + "x")), &["larger than 4 MiB"]);
}

#[test]
fn a_file_may_have_64_levels() {
    let folder = Folder::new();
    let nested = |levels: usize| "[".repeat(levels - 1) + &"]".repeat(levels - 1);
    for (name, key) in [("a.yml", "a: "), ("b.toml", "a = ")] {
        assert!(given(&folder.load(name, format!("{key}{}", nested(64)))).is_empty());
        assert_refused(&folder.load(name, format!("{key}{}", nested(65))), &["more than 64 levels"]);
        assert_refused(&folder.load(name, format!("{key}{}", nested(50_000))), &[&format!("{name}:1")]);
    }
    assert_refused(&folder.yaml(&"- ".repeat(50_000)), &["more than 64 levels"]);
    assert_refused(&folder.load("c.properties", format!("sequence.modules{}=1", ".a".repeat(50_000))), &["64 parts"]);
}

#[test]
fn a_key_may_have_1024_bytes() {
    let line =
        |bytes: usize| format!("sequence.modules.{}.start=1", "m".repeat(bytes - "sequence.modules..start".len()));
    assert_eq!(given(&Folder::new().properties(&line(1024))).len(), 1);
    assert_refused(&Folder::new().properties(&line(1025)), &["1024 bytes"]);
}

#[test]
fn aliases_cannot_multiply_or_deepen_without_end() {
    let chain = |links: usize, link: &dyn Fn(usize) -> String| {
        (1..links).fold("a0: &a0 {}\n".to_owned(), |text, n| text + &format!("a{n}: &a{n} {}\n", link(n - 1)))
    };
    let nine = |n: usize| format!("[{}]", format!("*a{n},").repeat(9));
    assert_refused(&Folder::new().yaml(&chain(20, &nine)), &["expand to more than"]);
    assert_refused(&Folder::new().yaml(&chain(20, &|n| format!("{{<<: {}}}", nine(n)))), &["expand to more than"]);
    assert_refused(&Folder::new().yaml(&chain(1000, &|n| format!("[*a{n}]"))), &["more than 64 levels"]);
    assert_refused(&Folder::new().yaml("a: &a [*a]"), &["its own anchor"]);
}

#[test]
fn placeholders_cannot_multiply_or_loop() {
    let mut text = "sequence.namespace=${p7}\np0=xxxxxxxx\n".to_owned();
    (1..8).for_each(|n| writeln!(text, "p{n}={}", format!("${{p{}}}", n - 1).repeat(50)).unwrap());
    assert_refused(&Folder::new().properties(&text), &["expand too far"]);
    assert_refused(&Folder::new().properties("sequence.namespace=${a}\na=${b}\nb=${a}"), &["refer to themselves"]);
}

#[test]
fn thousands_of_modules_load() {
    let text: String = (0..3000).map(|n| format!("sequence.modules.tenant{n}.start={n}\n")).collect();
    let settings = given(&Folder::new().properties(&text));
    assert_eq!((settings.len(), settings["modules.tenant2999.start"].as_str()), (3000, "2999"));
}
