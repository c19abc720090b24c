use sequence_core::testing::Suite;
use sequence_core::{Backend, Context, ErrorKind, Open};
use third_party_backend::{MyConfig, MySequence};

#[tokio::test]
async fn it_passes_the_behaviour_suite() {
    let open = async |context: Context| MySequence::open(MyConfig { start: 1 }, &context).await;
    Suite::new().single_handle().check_backend(open).await.unwrap();
}

#[tokio::test]
async fn it_ends_instead_of_wrapping_around() {
    let backend = MySequence::open(MyConfig { start: i64::MAX - 1 }, &Context::new()).await.unwrap();
    assert_eq!(backend.generate("M", "P").await.unwrap(), "P-M-9223372036854775806");
    assert_eq!(backend.generate("M", "P").await.unwrap_err().kind(), ErrorKind::Exhausted);
}
