//! A first apply by a real client outlives the JWT of a real provider, saves its state, and releases its lock.

use crate::{
    exec::through_exec,
    support::{Client, Server, Stack, eventually, provider::Provider, stack::GATE, with_each_client},
};

with_each_client!(through_an_exchanged_token, on_grace_alone);

async fn through_an_exchanged_token(client: &Client) {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("writer").await;
    let stack = through_exec(client, &server);
    outlive(&provider, &server, |jwt| stack.clone().env("STATEHOUSE_ID_TOKEN", jwt)).await;
    assert_eq!(server.database.count("locks JOIN exchanged_tokens ON credential = sha256").await, 1);
    assert_eq!(server.database.count("exchanged_tokens WHERE revoked_at IS NULL").await, 0);
}

async fn on_grace_alone(client: &Client) {
    let Some(provider) = Provider::start().await else { return };
    let server = provider.server("writer").await;
    let stack = Stack::new(client).address(&format!("{}/state/acme/app", server.url));
    outlive(&provider, &server, |jwt| stack.clone().token(jwt)).await;
    assert_eq!(server.database.count("exchanged_tokens").await, 0);
}

async fn outlive(provider: &Provider, server: &Server, under: impl Fn(&str) -> Stack) {
    under(&provider.robot_token().await).configure(GATE).init().await;
    // On a busy machine a short token may expire before the run has its lock. Then a longer one is tried.
    for seconds in [3, 12, 48] {
        provider.set_lifetime(seconds).await;
        let robot = server.admin.with_token(&provider.robot_token().await);
        let stack = under(&robot.token);
        let mut apply = stack.spawn("apply -auto-approve");
        let ended_or_waits = async || stack.is_at_gate() || apply.child.try_wait().unwrap().is_some();
        eventually("the apply ends or is at the gate", ended_or_waits).await;
        if !stack.is_at_gate() {
            assert_eq!(server.database.count("locks").await, 0, "{}", apply.finish().await.stderr);
            continue;
        }
        eventually("the JWT expires", async || robot.get("/api/v1/whoami").await.status == 401).await;
        server.admin.read("app").await.expect(404);
        stack.open_gate();
        apply.finish().await.succeeds();

        assert_eq!(server.admin.read("app").await.expect(200).json()["resources"][0]["name"], "gate");
        server.admin.lock("app", "next").await.expect(200);
        robot.read("app").await.refused(401, "credential_expired");
        return;
    }
    panic!("the apply never took its lock");
}
