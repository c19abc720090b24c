//! A failure under `--json` is a document too.

use serde_json::Value;

use crate::support::Home;

#[test]
fn each_kind_of_failure_is_one_document() {
    let home = Home::new();
    let limited = "+defaults.format={seq:3} +defaults.reset=never +defaults.overflow=fail +defaults.start=0";
    for (line, code, kind, cause) in [
        ("next k +timeuot=1s", 2, "Config", "did you mean sequence.timeout?"),
        ("next k --count many", 2, "Usage", "invalid value 'many' for '--count <N>'"),
        ("generate", 2, "Usage", "<MODULE>"),
        ("raise n 5", 2, "Usage", "never guesses"),
        ("generate m P --date 2020-02-29", 1, "DataLost", "2020-02-29"),
        ("export", 2, "Usage", "prints CSV"),
        ("import", 2, "Usage", "<FILE>"),
        ("import in.csv --margin -1", 2, "Usage", "--margin"),
        ("import missing.csv +impl=sqlite", 2, "Usage", "missing.csv"),
        ("import - +impl=sqlite", 2, "Usage", "no header"),
        ("parse m nonsense", 1, "Failed", "nonsense"),
        (&format!("generate n p --count 1001 {limited}"), 1, "Exhausted", "after 1000 of 1001"),
    ] {
        let ran = home.run(&format!("{line} --json"));
        let error = &serde_json::from_str::<Value>(&ran.stdout).expect(line)["error"];
        assert_eq!((ran.code, error["kind"].as_str()), (Some(code), Some(kind)), "{ran:?}");
        assert!(error["message"].as_str().unwrap().contains(cause) && ran.stderr.contains(cause), "{ran:?}");
    }
}
