//! Modules that are defined in the store.

use sequence_core::{Reset, Rules};
use serde_json::json;

use crate::support::Site;

#[test]
fn a_definition_is_drawn_from_read_and_listed_and_nobody_may_change_it() {
    let site = Site::in_memory();
    let (http, define) =
        (&site.http, |rules| site.runtime.block_on(site.sequence.define("acme/invoice", rules)).unwrap());
    define(Rules::new().format("A-{seq:4}").reset(Reset::Never));
    assert_eq!(
        http.post("/v1/serials", &json!({ "module": "acme/invoice", "prefix": "" })).json()["serials"][0],
        "A-0001"
    );
    define(Rules::new().format("B-{seq:4}"));
    assert_eq!(http.get("/v1/parse?module=acme/invoice&serial=A-0001").json()["number"], "1");

    for path in ["/v1/modules/acme/invoice", "/v1/modules/acme%2Finvoice"] {
        let read = http.get(path);
        assert_eq!((read.header("etag"), &read.json()["earlier"][0]["version"]), (Some("\"2\""), &json!(1)));
    }
    assert_eq!(http.get("/v1/modules?prefix=acme/").json()["modules"][0]["rules"]["format"], "B-{seq:4}");
    assert_eq!(http.get("/v1/modules?prefix=other").json(), json!({ "modules": [], "next": null }));
    assert_eq!([http.get("/v1/modules/acme").status, http.get("/v1/modules/a%00").status], [404, 400]);

    assert_eq!(http.call("PUT", "/v1/modules/acme/invoice", r#"{"rules": {"max": 1}}"#).unwrap().status, 403);
    assert_eq!(http.get("/v1/modules/acme/invoice").json()["version"], 2);
}
