use sequence_config::Loader;

use crate::support::{Folder, assert_refused, echoed, given, redis};

#[tokio::test]
async fn placeholders_expand_as_in_spring() {
    let others = "app.firstName=ann\napp.site=file\napp.host=${APP_HOST:near}\n";
    for (written, expected) in [
        ("${ONE}", "1"),
        ("a${ONE}b${ONE:9}", "a1b1"),
        ("${UNSET_HERE:redis://h:1}", "redis://h:1"),
        ("${UNSET_HERE:}", ""),
        ("${EMPTY:x}", ""),
        ("${UNSET_HERE:${ONE}}", "1"),
        ("${ONE:${UNSET_HERE}}", "1"),
        ("${UNSET_HERE:{seq:4}}", "{seq:4}"),
        ("${app.first-name}", "ann"),
        ("${app.site}", "variable"),
        ("${app.host}", "near"),
        ("${RAW}", "${ONE}"),
        (r"\\${ONE}", "${ONE}"),
        ("pa$$${word", "pa$$${word"),
    ] {
        let folder = Folder::new();
        let loader = folder.properties(&format!("{others}sequence.echo.password={written}"));
        let variables = [("ONE", "1"), ("EMPTY", ""), ("APP_SITE", "variable"), ("RAW", "${ONE}")];
        assert_eq!(echoed(loader.variables(variables)).await, expected, "{written}");
    }
}

#[test]
fn a_placeholder_sees_the_environment_even_if_that_is_no_source() {
    let settings = given(&Folder::new().properties("sequence.namespace=${CARGO_PKG_NAME:missed}"));
    assert_eq!(settings["namespace"], "sequence-config");
}

#[test]
fn a_stand_in_is_refused_unless_a_later_source_gives_the_value() {
    for (value, cause) in [
        ("${UNSET_HERE}", "needs ${UNSET_HERE}, which is not set"),
        ("x${hunter2}", "which is not set"),
        ("ENC(hunter2)", "ENC("),
        ("{cipher}hunter2", "encrypted"),
        ("@redis.password@", "Maven"),
    ] {
        for key in ["spring.redis.password", "sequence.redis.password"] {
            let folder = Folder::new();
            let loader = folder.properties(&format!("spring.redis.host=h\n{key}={value}"));
            assert_refused(&loader, &[cause, key, "application.properties:2"]);
            let mended = loader.variables([("SEQUENCE_REDIS_PASSWORD", "p")]);
            assert_eq!(redis(&mended), "password=*** url=redis://h:6379");
        }
    }
    assert_refused(&Loader::new().variables([("SPRING_REDIS_PASSWORD", "ENC(x)")]), &["SPRING_REDIS_PASSWORD", "ENC("]);
}

#[test]
fn only_values_in_use_must_be_readable() {
    let folder = Folder::new();
    let loader = folder.properties(
        "app.name=${UNSET_HERE}\nspring.redis.password=ENC(x)\nspring.config.import=configserver:\n\
         sequence.redis.username=${UNSET_HERE}\nsequence.impl=snowflake",
    );
    assert_eq!(given(&loader)["impl"], "snowflake");
    assert_refused(&loader.set("sequence.snowflake.store", "redis"), &["sequence.redis.username"]);
    let random = folder.properties("sequence.impl=snowflake\nsequence.snowflake.workerId=${random.int(0,31)}");
    assert_refused(&random, &["use auto"]);
}
