//! OpenTofu's own state encryption, which leaves the server only the serial and the lineage.

use super::{contents, stored};
use crate::support::{
    Client, Server, Stack,
    stack::{data, encryption},
};

#[tokio::test]
async fn is_turned_on_used_and_turned_off() {
    let Some(tofu) = Client::find("tofu") else { return };
    let server = Server::start().await;
    let writer = server.caller("writer").await;
    let stack = Stack::on(&tofu, &writer, "w").await;
    stack.configure(&data("a", "first-secret")).apply().await;
    let plain = stored(&writer, "w").await;

    stack.write("encryption.tf", encryption("aes_gcm", "unencrypted"));
    stack.apply().await;
    stack.configure(&data("a", "second-secret")).apply().await.saying("0 added, 1 changed");
    let envelope = stored(&writer, "w").await;
    assert!(envelope["encrypted_data"].is_string() && !envelope.to_string().contains("-secret"), "{envelope}");
    assert_eq!((&envelope["lineage"], envelope["serial"].as_u64()), (&plain["lineage"], Some(3)));
    stack.expect_clean_plan().await;

    stack.write("encryption.tf", encryption("unencrypted", "aes_gcm"));
    stack.apply().await;
    assert_eq!(contents(&stored(&writer, "w").await), ["a=second-secret"]);
}
