//! Choosing a backend by name.

use sequence_core::{
    Backend, Context, ErrorKind, Open, Registry, Result, Sequence, Settings, async_trait, register_backend,
};

use crate::support::{assert_fails, logged};

#[derive(serde::Deserialize)]
struct Config {
    word: String,
    store: Option<String>,
}

struct Parrot(String);

#[async_trait]
impl Open for Parrot {
    type Config = Config;

    async fn open(config: Config, context: &Context) -> Result<Self> {
        if let Some(store) = config.store {
            context.open_store("sequence.myParrot.store", &store).await?;
        }
        Ok(Parrot(format!("{} in {}", config.word, context.namespace())))
    }
}

#[async_trait]
impl Backend for Parrot {
    async fn generate(&self, _: &str, _: &str) -> Result<String> {
        Ok(self.0.clone())
    }
}

register_backend!("myParrot", Parrot);

async fn open(changes: &[(&str, &str)]) -> Result<Sequence> {
    let base = [("impl", "my-parrot"), ("my_parrot.word", "hello"), ("namespace", "shop")];
    let set = |settings: Settings, (key, value): &(&str, &str)| settings.set(&format!("sequence.{key}"), *value);
    let registry = Registry::linked()?.with_backend::<Parrot>("another")?;
    Context::from_settings(base.iter().chain(changes).fold(Settings::new(), set), registry)?.open().await
}

#[tokio::test]
async fn a_registered_backend_opens_with_its_own_settings() {
    logged();
    assert_eq!(open(&[]).await.unwrap().generate("M", "P").await.unwrap(), "hello in shop");
    let log = logged();
    assert!(matches!(&log[..], [ready] if ready.contains("myParrot")), "{log:?}");
}

#[tokio::test]
async fn a_wrong_choice_names_the_cause() {
    for (key, value, words) in [
        ("impl", "reddis", "unknown sequence.impl \"reddis\"; linked: another, myParrot"),
        ("impl", "default", "unknown sequence.impl \"redis\""),
        ("myParrot.enabled", "false", "disabled"),
        ("myParrot.store", "myParrot", "rest on itself"),
        ("myParrot.store", "another", "keeps no records"),
        ("timeout", "0s", "1ms to 1h"),
    ] {
        assert_fails(open(&[(key, value)]).await, ErrorKind::Config, words);
    }
    assert_fails(open(&[("enabled", "false")]).await, ErrorKind::Disabled, "sequence.enabled");
}

#[test]
fn a_name_that_is_taken_or_malformed_is_refused() {
    for (name, words) in [
        ("MY_PARROT", "two backends"),
        ("default", "sequence itself uses"),
        ("timeZone", "sequence itself uses"),
        ("a.b", "ASCII letters"),
        ("", "ASCII letters"),
    ] {
        assert_fails(Registry::linked().unwrap().with_backend::<Parrot>(name), ErrorKind::Config, words);
    }
}
