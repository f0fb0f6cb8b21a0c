//! What an expired credential may still do for its lock.

use serde_json::json;

use crate::support::{
    Caller, Server, eventually,
    issuer::{Issuer, now},
    states::*,
};

/// A server, and an admin's token that locked `w` and has since expired.
async fn expired_holder() -> (Server, Caller) {
    let server = Server::start().await;
    let holder = server.caller("admin").await;
    holder.lock("w", "a").await.expect(200);
    server.database.execute("UPDATE tokens SET expires_at = now()").await;
    (server, holder)
}

async fn pass_hours(server: &Server, hours: u32) {
    let shift = format!("interval '{hours} hours'");
    server
        .database
        .execute(&format!("UPDATE locks SET acquired_at = acquired_at - {shift}, ended_at = ended_at - {shift}"))
        .await;
}

#[tokio::test]
async fn grace_covers_one_run_on_one_workspace() {
    let (server, holder) = expired_holder().await;
    pass_hours(&server, 3).await;
    holder.read("w").await.expect(404);
    holder.write("w?ID=a", state(1, "x")).await.expect(200);
    holder.read("w").await.expect(200);
    for reply in [
        holder.read("other").await,
        holder.lock("w", "b").await,
        holder.delete("w").await,
        holder.get("/api/v1/projects").await,
    ] {
        reply.refused(401, "credential_expired");
    }
    holder.unlock("w", "a").await.expect(200);
    holder.read("w").await.expect(401);
    holder.write("w", state(2, "unlocked")).await.expect(401);

    server.admin.lock("w", "next").await.expect(200);
    for reply in [holder.unlock("w", "a").await, holder.unlock("w", "next").await, holder.force_unlock("w").await] {
        reply.expect(200);
    }
    server.admin.write("w?ID=next", state(2, "y")).await.expect(200);
}

#[tokio::test]
async fn after_grace_a_write_is_kept_for_a_day() {
    let (server, holder) = expired_holder().await;
    pass_hours(&server, 4).await;
    holder.read("w").await.expect(401);
    holder.unlock("w", "a").await.expect(401);
    holder.write("w?ID=a", state(1, "late")).await.refused(401, "credential_expired").saying("kept as refused write");
    pass_hours(&server, 24).await;
    holder.write("w?ID=a", state(2, "too late")).await.expect(401);
    assert_eq!((server.database.count("versions").await, server.database.count("refused_writes").await), (0, 1));
}

#[tokio::test]
async fn grace_does_not_waive_revocation() {
    let (server, holder) = expired_holder().await;
    server.admin.send("DELETE", "/api/v1/projects/acme/tokens?created_by=admin", "").await.expect(200);
    for reply in [holder.read("w").await, holder.write("w?ID=a", state(1, "x")).await, holder.unlock("w", "a").await] {
        reply.refused(401, "credential_revoked");
    }
    assert_eq!(server.database.count("refused_writes").await, 0);
}

#[tokio::test]
async fn removing_a_grant_holds_on_another_replica_for_jwts_exchanged_tokens_and_grace() {
    let issuer = Issuer::start().await;
    let server = issuer.server("").await;
    let replica = Server::on(server.database.clone(), Server::config_with_file(&[], &issuer.toml(""))).await;
    let grant = server.grant("ci", json!({ "sub": "job" }), "writer").await;
    let lasting = replica.admin.with_token(&issuer.token(json!({})));
    let exchanged = lasting.exchanged().await;

    let brief = replica.admin.with_token(&issuer.token(json!({ "exp": now() + 4 })));
    brief.lock("w", "a").await.expect(200);
    eventually("the JWT expires", async || brief.get("/api/v1/whoami").await.status == 401).await;
    replica.admin.with_token(&issuer.token(json!({ "exp": now() - 100 }))).read("w").await.expect(401);
    for caller in [&lasting, &exchanged, &brief] {
        caller.read("w").await.expect(404);
    }
    server.admin.send("DELETE", &grant, "").await.expect(200);
    for caller in [&lasting, &exchanged, &brief] {
        caller.read("w").await.expect(403);
        caller.write("w?ID=a", state(1, "x")).await.expect(403);
    }
}
