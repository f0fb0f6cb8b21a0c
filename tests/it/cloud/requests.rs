//! The requests of a `cloud` or `remote` block, made by hand.

use serde_json::{Value, json};

use crate::support::{Caller, Reply, Server, native::upload, states::*};

/// A server, and the path of `w`, which holds serial 1.
async fn with_state(flags: &[&str]) -> (Server, String) {
    let server = Server::start_with(flags).await;
    server.admin.write("w", state(1, "x")).await.expect(200);
    let w = server.admin.cloud_path("w").await;
    (server, w)
}

async fn download(caller: &Caller, version: &Value) -> Reply {
    caller.get(version["attributes"]["hosted-state-download-url"].as_str().unwrap()).await
}

#[tokio::test]
async fn a_lock_belongs_to_one_credential_and_is_not_given_twice() {
    let (server, w) = with_state(&[]).await;
    let (first, second) = (server.caller("writer").await, server.caller("writer").await);
    first.cloud_action(&w, "lock").await.expect(200);

    first.cloud_action(&w, "lock").await.cloud_error(409, "is held by");
    second.cloud_action(&w, "unlock").await.cloud_error(403, "Only the run that took it");
    second.cloud_action(&w, "force-unlock").await.cloud_error(403, "holder or an admin");
    second.cloud_write(&w, &state(2, "theirs")).await.cloud_error(409, "kept as refused write");
    first.cloud_write(&w, &state(2, "y")).await.expect(201);
    first.cloud_write(&w, &state(2, "y")).await.expect(201);
    first.cloud_write(&w, &state(2, "z")).await.cloud_error(422, "statehouse unlock --id=");

    first.cloud_action(&w, "unlock").await.expect(200);
    second.cloud_action(&w, "lock").await.expect(200);
    first.cloud_action(&w, "unlock").await.expect(200);
    second.cloud_write(&w, &state(3, "still locked")).await.expect(201);
    assert_eq!(server.admin.look("w/versions").await.each("lock_operation"), json!(["cloud run", "cloud run", null]));
    assert_eq!(server.database.count("audit WHERE refusal = 'not_lock_holder' AND workspace = 'w'").await, 2);
}

#[tokio::test]
async fn force_replaces_only_a_provably_empty_state() {
    let (server, w) = with_state(&[]).await;
    let mut forced = upload(&state_in("other", 1, "y"));
    forced["data"]["attributes"]["force"] = true.into();
    let path = format!("{w}/state-versions");

    server.admin.cloud("POST", &path, forced.clone()).await.cloud_error(422, "Lineage");
    server.admin.write("w", empty_state(2)).await.expect(200);
    forced["data"]["attributes"]["state"] = upload(&state_in("other", 1, "z"))["data"]["attributes"]["state"].take();
    server.admin.cloud("POST", &path, forced).await.expect(201);
}

#[tokio::test]
async fn a_freeze_and_required_locks_are_explained() {
    let (server, w) = with_state(&[]).await;
    server.configure(json!({ "require_lock": true })).await;
    server.admin.cloud_write(&w, &state(2, "y")).await.cloud_error(422, "requires a lock");
    server.admin.rest("PUT", "w/freeze", json!({ "reason": "incident" })).await.expect(200);
    server.admin.cloud_action(&w, "lock").await.cloud_error(423, "incident");
}

#[tokio::test]
async fn versions_are_listed_by_page_and_each_can_be_downloaded() {
    let (server, w) = with_state(&[]).await;
    for serial in 2..=3 {
        server.admin.cloud_write(&w, &state(serial, "y")).await.expect(201);
    }
    let list = "state-versions?filter[organization][name]=Acme&filter[workspace][name]=w&page[size]=2";

    let [first, second] = [1, 2].map(|number| format!("{list}&page[number]={number}"));
    let (first, second) = (server.admin.cloud_get(&first).await.json(), server.admin.cloud_get(&second).await.json());

    assert_eq!(
        [&first["meta"]["pagination"]["next-page"], &second["meta"]["pagination"]["next-page"]],
        [&json!(2), &Value::Null]
    );
    download(&server.admin, &first["data"][0]).await.serves(state(3, "y"));
    download(&server.admin, &second["data"][0]).await.serves(state(1, "x"));
}

/// As the `tfe_outputs` data source asks.
#[tokio::test]
async fn outputs_are_included_and_sensitive_ones_follow_the_role() {
    let server = Server::start().await;
    server
        .admin
        .write("w", with_outputs(1, json!({ "vpc": "vpc-1", "secret": "hunter2" }), Vec::new()))
        .await
        .expect(200);
    let plain = server.caller("outputs").await;
    let trusted =
        server.caller_with("acme", json!({ "name": "x", "role": "outputs", "sensitive_outputs": true })).await;
    assert!(plain.get("/.well-known/terraform.json").await.json()["tfe.v2.2"].is_string());
    plain.cloud_get("ping").await.expect(204);
    let path = "organizations/acme/workspaces/w?include=outputs";

    let (some, all) = (plain.cloud_get(path).await.expect(200), trusted.cloud_get(path).await.expect(200));

    assert!(!some.text().contains("secret") && !all.text().contains("hunter2"));
    let (some, all) = (some.json(), all.json());
    assert_eq!(some["data"]["relationships"]["organization"]["data"], json!({ "type": "organizations", "id": "acme" }));
    assert_eq!(
        some["data"]["relationships"]["outputs"]["data"],
        json!([{ "type": "workspace-outputs", "id": some["included"][0]["id"] }])
    );
    assert_eq!(some["included"][0]["attributes"]["value"], "vpc-1");
    let secret = format!("state-version-outputs/{}", all["included"][0]["id"].as_str().unwrap());
    assert_eq!(trusted.cloud_get(&secret).await.json()["data"]["attributes"]["value"], "hunter2");
    plain.cloud_get(&secret).await.cloud_error(403, "no output of this name that you may read");
    server.caller("viewer").await.cloud_get(path).await.cloud_error(403, "needs the role outputs");
}

#[tokio::test]
async fn what_is_not_supported_or_not_valid_is_refused_in_words() {
    let (server, w) = with_state(&["--max-state-size=10KB"]).await;
    let attributes = |attributes: Value| json!({ "data": { "attributes": attributes } });
    let (all, versions) = ("organizations/acme/workspaces", format!("{w}/state-versions"));
    let mut wrong_md5 = upload(&state(2, "y"));
    wrong_md5["data"]["attributes"]["md5"] = "0".repeat(32).into();

    for (method, path, body, status, words) in [
        ("POST", "runs", json!({}), 400, "no remote runs"),
        ("GET", &format!("{w}/vars"), Value::Null, 400, "does not support"),
        ("PUT", &w, json!({}), 405, "does not support"),
        ("POST", all, attributes(json!({ "name": "x", "execution-mode": "remote" })), 400, "always local"),
        ("POST", all, attributes(json!({ "name": "w" })), 422, "exists already"),
        ("POST", all, attributes(json!({ "name": "W" })), 422, "different case"),
        ("POST", all, attributes(json!({ "name": "a~" })), 400, "cannot end one"),
        ("POST", all, attributes(json!({})), 400, "name is missing"),
        ("PATCH", &w, attributes(json!({ "name": "x" })), 400, "statehouse rename"),
        ("PATCH", &format!("{w}/tag-bindings"), json!({ "data": [{ "attributes": { "key": "a\0" } }] }), 400, "key"),
        ("POST", &format!("{w}/actions/safe-delete"), Value::Null, 409, "still manages resources"),
        ("GET", &format!("{all}?search[exclude-tags]=a"), Value::Null, 400, "does not support search[exclude-tags]"),
        ("GET", &format!("{all}?search[name]=%00"), Value::Null, 400, "search[name]"),
        ("GET", &format!("{all}?filter[project][id]=prj-00"), Value::Null, 400, "not the ID of a project"),
        ("GET", &format!("{all}?page[number]=0"), Value::Null, 400, "page[number]"),
        ("GET", "organizations/typo/entitlement-set", Value::Null, 400, "no project typo"),
        ("GET", "organizations/typo/workspaces/w", Value::Null, 400, "no project typo"),
        ("GET", "workspaces/ws-1/current-state-version", Value::Null, 403, "with this ID"),
        ("GET", "state-versions", Value::Null, 400, "filter[workspace][name]"),
        ("POST", &versions, attributes(json!({ "serial": 2 })), 422, "param is missing or the value is empty: state"),
        ("POST", &versions, upload("{"), 400, "JSON"),
        ("POST", &versions, wrong_md5, 400, "damaged on the way"),
        ("POST", &versions, upload(&state(2, &filler(1, 20_000))), 413, "max_state_size"),
        ("POST", &versions, attributes(json!({ "json-state": filler(1, 90_000) })), 413, "8 times max_state_size"),
    ] {
        let reply = server.admin.cloud(method, path, body).await.cloud_error(status, words);
        assert_eq!(reply.headers["content-type"], "application/vnd.api+json");
        assert_eq!(reply.headers["x-terraform-snapshot-interval"], "20");
    }
    assert_eq!((server.database.count("versions").await, server.database.count("workspaces").await), (1, 1));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_state_of_100_mb_is_written_and_read() {
    let (server, w) = with_state(&[]).await;
    let large = state(2, "LARGE").replace("LARGE", &filler(1, 1_000_000).repeat(100));
    let encoded = upload(&large)["data"]["attributes"]["state"].take();
    let body =
        format!(r#"{{"data":{{"attributes":{{"state":"{0}","json-state":"{0}"}}}}}}"#, encoded.as_str().unwrap());

    let written = server.admin.send("POST", &format!("/api/v2/{w}/state-versions"), body).await.expect(201).json();

    download(&server.admin, &written["data"]).await.serves(large);
}

#[tokio::test]
async fn a_tool_that_lost_its_lock_cannot_write_until_it_locks_again() {
    let (server, w) = with_state(&[]).await;
    let tool = server.caller("writer").await;
    tool.cloud_action(&w, "lock").await.expect(200);
    server.admin.force_unlock("w").await.expect(200);
    server.admin.write("w", state(2, "theirs")).await.expect(200);

    assert_eq!(tool.cloud_path("w").await, w);
    tool.read("w").await.expect(200);

    tool.cloud_write(&w, &state(3, "late")).await.cloud_error(422, "no longer held");
    tool.cloud_action(&w, "lock").await.expect(200);
    tool.cloud_write(&w, &state(3, "new")).await.expect(201);
}

#[tokio::test]
async fn grace_opens_the_current_state_and_no_earlier_one() {
    let (server, w) = with_state(&[]).await;
    let holder = server.caller("writer").await;
    let version =
        async || holder.cloud_get(&format!("{w}/current-state-version")).await.expect(200).json()["data"].take();
    let earlier = version().await;
    holder.cloud_action(&w, "lock").await.expect(200);
    server.database.execute("UPDATE tokens SET expires_at = now()").await;
    holder.cloud_write(&w, &state(2, "y")).await.expect(201);

    download(&holder, &version().await).await.serves(state(2, "y"));
    download(&holder, &earlier).await.cloud_error(403, "expired");
    for path in ["account/details", "organizations/acme/workspaces", &format!("{w}/current-state-version-outputs")] {
        holder.cloud_get(path).await.cloud_error(403, "expired");
    }
}
