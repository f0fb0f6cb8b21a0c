//! HashiCorp's `pytfe`, as a client that shares no code with Terraform.

use serde_json::json;
use tokio::process::Command;

use crate::support::{Server, cli::Output, programs, states::state};

#[tokio::test]
async fn pytfe_manages_workspaces_states_and_outputs() {
    let Some(python) = std::env::var_os("TEST_PYTFE_PYTHON") else { return programs::skip("pytfe is not installed") };
    let server = Server::start().await;
    let writer = server.caller("writer").await;

    writer.write("eu/old", state(1, "x")).await.expect(200);

    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pytfe_client.py")).env_clear();
    let output = command.env("TFE_ADDRESS", &server.url).env("TFE_TOKEN", &writer.token).output().await.unwrap();

    let expected = json!({
        "tagged": ["vpc"],
        "all": ["eu~old", "spare", "vpc"],
        "serials": [3, 2, 1],
        "downloaded_serial": 3,
        "outputs": { "secret": null, "vpc": "vpc-3" },
        "secret": "hunter2",
        "left": ["eu~old", "vpc"],
    });
    assert_eq!(Output::from(output).json(), expected);
    assert_eq!(
        writer.look("vpc/versions").await.each("lock_operation"),
        json!(["cloud run", "cloud run", "cloud run"])
    );
}
