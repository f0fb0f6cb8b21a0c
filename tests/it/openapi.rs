//! The committed description is the one that the code generates.

#[test]
fn the_openapi_file_is_current() {
    let current = include_str!("../../openapi.yaml") == statehouse::http::openapi_yaml();
    assert!(current, "openapi.yaml is stale; run: cargo run -- openapi > openapi.yaml");
}
