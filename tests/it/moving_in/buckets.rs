//! Buckets in the three clouds. What the emulators cannot show, such as archives and generations, comes from stand-ins.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use object_store::{
    azure::{AzureAccessKey, AzureAuthorizer, AzureCredential},
    client::{HttpRequest, HttpRequestBody},
};
use serde_json::json;

use super::{check, entries, history};
use crate::support::{
    Caller, Cli, Client, Reply, Server, Stack,
    daemon::Daemon,
    mock::{Asked, Mock},
    programs,
    stack::data,
    states::state,
};

const KEY: &str = "MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY=";

fn s3_fault(status: u16, code: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), format!("<Error><Code>{code}</Code></Error>")).into_response()
}

/// Four versions of `live/vpc.tfstate`, of which the first is archived, under a policy that allows only `live/*`.
fn limited_s3(asked: &Asked, is_failing: bool) -> Response {
    let version = |n| {
        format!(
            "<Version><Key>live/vpc.tfstate</Key><VersionId>{n}</VersionId><IsLatest>{}</IsLatest>\
             <LastModified>2024-01-0{n}T00:00:00Z</LastModified></Version>",
            n == 4
        )
    };
    match (asked.parameter("prefix"), asked.parameter("versionId")) {
        ("live/", _) => {
            format!("<L><IsTruncated>false</IsTruncated>{}</L>", [4, 3, 2, 1].map(version).concat()).into_response()
        }
        (_, "") => s3_fault(403, "AccessDenied"),
        (_, "1") => s3_fault(403, "InvalidObjectState"),
        (_, "3") if is_failing => s3_fault(400, "ExpiredToken"),
        (_, serial) => state(serial.parse().unwrap(), "it").into_response(),
    }
}

#[tokio::test]
async fn an_archived_version_is_left_out_and_a_passing_failure_is_made_up_for() {
    let is_failing = Arc::new(AtomicBool::new(true));
    let failing = is_failing.clone();
    let s3 = Mock::start(move |asked| limited_s3(asked, failing.load(Ordering::SeqCst))).await;
    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("AWS_ENDPOINT_URL", &s3.url);
    let cli = cli.env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", "test");

    let first = cli.run(&["import", "s3://states/live", "acme", "--json"]).await.failure("states failed: 1");
    let entry = &entries(&first)["live/vpc.tfstate"];
    check(entry, "failed", "Only older versions have arrived");
    check(entry, "failed", "object version 1: S3 answered 403 Forbidden InvalidObjectState");
    assert_eq!(history(&server, "vpc", "serial").await, json!([2]));

    is_failing.store(false, Ordering::SeqCst);
    cli.run(&["import", "s3://states/live/", "acme"]).await.saying("env:/ cannot be listed");
    assert_eq!(history(&server, "vpc", "serial").await, json!([2, 3, 4]));

    let whole = cli.run(&["import", "s3://states/live/", "acme/again"]).await;
    whole.failure("states failed: 0, old versions left out: 1");
    server.admin.read("again/vpc").await.serves(state(4, "it"));
}

#[tokio::test]
async fn a_web_identity_is_exchanged_for_a_key_and_never_shown() {
    let aws = Mock::start(|asked| match asked.parameter("WebIdentityToken") {
        "" if asked.header("x-amz-security-token") == "session" => limited_s3(asked, false),
        "good-identity" => "<R><AssumeRoleWithWebIdentityResult><Credentials><AccessKeyId>id</AccessKeyId>\
                            <SecretAccessKey>key</SecretAccessKey><SessionToken>session</SessionToken>\
                            <Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></R>"
            .into_response(),
        _ => s3_fault(400, "InvalidIdentityToken"),
    })
    .await;
    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("AWS_ENDPOINT_URL", &aws.url).env("AWS_ENDPOINT_URL_STS", &aws.url);
    let cli = cli.env("AWS_ROLE_ARN", "arn:aws:iam::1:role/x").env("AWS_WEB_IDENTITY_TOKEN_FILE", "identity");
    let import = async |identity: &str| {
        std::fs::write(cli.home().join("identity"), identity).unwrap();
        cli.run(&["import", "s3://states/live/", "acme"]).await
    };
    let refused = import("bad-identity").await.failure("InvalidIdentityToken");
    assert!(!refused.stderr.contains("bad-identity"), "{refused:?}");
    import("good-identity").await.failure("old versions left out: 1");
    server.admin.read("vpc").await.serves(state(4, "it"));
}

#[tokio::test]
async fn a_machines_own_identity_is_used_only_on_request() {
    let cloud = Mock::start(|asked| match asked.path.as_str() {
        path if path.ends_with("/token") => {
            Json(json!({ "access_token": "machine", "expires_in": 9999 })).into_response()
        }
        _ if asked.header("authorization") == "Bearer machine" => Json(json!({})).into_response(),
        _ => StatusCode::UNAUTHORIZED.into_response(),
    })
    .await;
    let server = Server::start().await;
    // Each cloud's metadata service is the stand-in, so that not even a fault could reach a real one.
    let mut cli = Cli::of(&server.admin).env("GCE_METADATA_HOST", cloud.host()).env("GCE_METADATA_IP", cloud.host());
    for name in [
        "AWS_METADATA_ENDPOINT",
        "IDENTITY_ENDPOINT",
        "AWS_ENDPOINT_URL",
        "AZURE_STORAGE_ENDPOINT",
        "GOOGLE_STORAGE_CUSTOM_ENDPOINT",
    ] {
        cli = cli.env(name, &cloud.url);
    }
    let cli = cli.env("PATH", cli.home());
    for source in ["s3://states", "gs://states", "azure://account/states"] {
        cli.run(&["import", source, "acme"]).await.failure("--machine-identity");
    }
    assert_eq!(cloud.asked().len(), 0);
    cli.run(&["import", "gs://states", "acme", "--machine-identity"]).await.failure("no state was found");
}

#[tokio::test]
async fn the_gcs_backend_moves_in_from_an_emulator() {
    let Some(tofu) = Client::find("tofu") else { return };
    let arguments = |_: &_, address: &str| {
        let port = address.rsplit(':').next().unwrap();
        ["start", "-H", "127.0.0.1", "--port", port, "-M", "--default-bucket", "states"].map(str::to_owned).to_vec()
    };
    let Some(gcs) = Daemon::start("gcp-storage-emulator", arguments).await else { return };
    let (server, origin) = (Server::start().await, Stack::empty(&tofu));
    origin.configure(&data("it", "one")).apply().await;
    let written = std::fs::read_to_string(origin.path("terraform.tfstate")).unwrap();
    for name in ["net/default.tfstate", "net/dev.tfstate", "net/dev.tflock", "network/default.tfstate"] {
        let path = format!("/upload/storage/v1/b/states/o?uploadType=media&name={name}");
        let request = Caller::new(&gcs.url, "").request("POST", &path).header("content-type", "text/plain");
        Reply::to(request.body(written.clone())).await.expect(200);
    }
    let cli = Cli::of(&server.admin).env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", format!("{}/storage/v1/", gcs.url));
    cli.env("GOOGLE_OAUTH_ACCESS_TOKEN", "any")
        .run(&["import", "gs://states/net", "acme/net"])
        .await
        .saying("2 imported");
    server.admin.read("net").await.serves(&written);
    Stack::on(&tofu, &server.admin, "net/dev").await.configure(&data("it", "one")).expect_clean_plan().await;
}

#[tokio::test]
async fn generations_come_in_order_over_pages_under_a_token_and_a_key() {
    let gcs = Mock::start(|asked| {
        let entry = |name: &str, generation: u64, is_live: bool| {
            let time = format!("2024-01-01T00:00:{generation:02}Z");
            let mut entry = json!({ "name": name, "generation": generation.to_string(), "timeCreated": time });
            entry[if is_live { "customerEncryption" } else { "timeDeleted" }] = json!(time);
            entry
        };
        let page = match (asked.parameter("versions"), asked.parameter("pageToken")) {
            _ if asked.header("authorization") != "Bearer given" => return StatusCode::UNAUTHORIZED.into_response(),
            ("true", "") => json!({ "items": [entry("a b/dev.tfstate", 10, false)], "nextPageToken": "x y" }),
            ("true", "x y") => json!({ "items": [
                entry("a b/dev.tfstate", 11, true), entry("a b/dev.tfstate", 9, false), entry("a b/gone.tfstate", 1, false),
            ] }),
            _ => {
                let generation = asked.parameter("generation");
                let has_right_key = (asked.header("x-goog-encryption-key") == KEY) == (generation == "11");
                let is_found = asked.path.ends_with("/o/a%20b%2Fdev.tfstate") && has_right_key;
                return is_found.then(|| state(generation.parse().unwrap(), "it")).ok_or(StatusCode::BAD_REQUEST).into_response();
            }
        };
        Json(page).into_response()
    })
    .await;
    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("GOOGLE_STORAGE_CUSTOM_ENDPOINT", &gcs.url);
    let import = ["import", "gs://states/a b", "acme/net", "--json"];
    let pasted =
        cli.env("GOOGLE_CREDENTIALS", "'{\"private_key\": \"hunter2\"}'").run(&import).await.failure("neither");
    assert!(!pasted.stderr.contains("hunter2"));
    let cli = cli.env("GOOGLE_OAUTH_ACCESS_TOKEN", "given");
    check(&entries(&cli.run(&import).await)["a b/dev.tfstate"], "failed", "set GOOGLE_ENCRYPTION_KEY");
    let report = entries(&cli.env("GOOGLE_ENCRYPTION_KEY", KEY).run(&import).await.success());
    check(&report["a b/gone.tfstate"], "skipped", "deleted");
    assert_eq!(history(&server, "net/dev", "serial").await, json!([9, 10, 11]));
    assert_eq!(history(&server, "net/dev", "created_at").await[0], "2024-01-01T00:00:09Z");
}

#[tokio::test]
async fn an_azure_container_gives_its_snapshots_to_a_signed_request() {
    let Some(program) = programs::find("azurite-blob") else { return };
    let arguments = |_: &_, address: &str| {
        let (account, program) = (format!("AZURITE_ACCOUNTS=account:{KEY}"), program.to_str().unwrap());
        let port = address.rsplit(':').next().unwrap();
        [&account, program, "--blobPort", port, "--inMemoryPersistence", "--disableTelemetry"]
            .map(str::to_owned)
            .to_vec()
    };
    let Some(azurite) = Daemon::start("env", arguments).await else { return };
    let credential = AzureCredential::AccessKey(AzureAccessKey::try_new(KEY).unwrap());
    let put = async |path: &str, body: String| {
        let path = format!("/account/states{path}");
        let mut signed = HttpRequest::new(HttpRequestBody::empty());
        (*signed.method_mut(), *signed.uri_mut()) =
            ("PUT".parse().unwrap(), format!("{}{path}", azurite.url).parse().unwrap());
        signed.headers_mut().insert("content-length", body.len().into());
        if !path.contains('?') {
            signed.headers_mut().insert("x-ms-blob-type", "BlockBlob".parse().unwrap());
        }
        AzureAuthorizer::new(&credential, "account").try_authorize(&mut signed).unwrap();
        let request = Caller::new(&azurite.url, "").request("PUT", &path).headers(signed.headers().clone());
        Reply::to(request.body(body)).await.expect(201);
    };
    put("?restype=container", String::new()).await;
    for body in [String::new(), state(1, "a"), state(1, "a"), state(2, "b")] {
        put("/live/vpc.tfstate", body).await;
        put("/live/vpc.tfstate?comp=snapshot", String::new()).await;
    }
    put("/live/vpc.tfstate", state(3, "c")).await;
    put("/live/vpc.tfstateenv:dev", state(7, "dev")).await;
    put("/live/vpc.tfstateenv:new", String::new()).await;

    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("AZURE_STORAGE_ENDPOINT", format!("{}/account", azurite.url));
    let import = ["import", "azure://account/states/live", "acme", "--json"];
    cli.env("ARM_ACCESS_KEY", BASE64_STANDARD.encode("wrong")).run(&import).await.failure("Azure answered 403");
    let report = entries(&cli.env("ARM_ACCESS_KEY", KEY).run(&import).await.success());
    check(&report["live/vpc.tfstateenv:new"], "skipped", "no bytes");
    assert_eq!(history(&server, "vpc", "serial").await, json!([1, 2, 3]));
    server.admin.read("vpc/dev").await.serves(state(7, "dev"));
}

#[tokio::test]
async fn azure_versions_and_snapshots_interleave_over_pages() {
    let azure = Mock::start(|asked| {
        let blob = |(kind, second, more): (&str, u8, &str)| {
            format!(
                "<Blob><Name>vpc</Name><{kind}>2024-01-01T00:00:0{second}.0000000Z</{kind}>{more}<Properties>\
                 <Last-Modified>Mon, 01 Jan 2024 00:00:0{second} GMT</Last-Modified><Content-Length>9</Content-Length>\
                 <Content-MD5 /></Properties></Blob>"
            )
        };
        let page = |blobs: String, next| {
            format!("<R><Blobs>{blobs}</Blobs><NextMarker>{next}</NextMarker></R>").into_response()
        };
        let time = format!("{}{}", asked.parameter("snapshot"), asked.parameter("versionid"));
        match (asked.parameter("marker"), time.get(18..19)) {
            _ if asked.parameter("sig") != "a+b" => StatusCode::FORBIDDEN.into_response(),
            (_, Some("1")) => (StatusCode::CONFLICT, [("x-ms-error-code", "BlobArchived")]).into_response(),
            (_, Some(serial)) => state(serial.parse().unwrap(), "it").into_response(),
            ("", _) => page([("Snapshot", 3, ""), ("VersionId", 1, "")].map(blob).concat(), "empty"),
            ("empty", _) => page(String::new(), "last"),
            _ => page(
                [("VersionId", 2, ""), ("VersionId", 4, "<IsCurrentVersion>true</IsCurrentVersion>")]
                    .map(blob)
                    .concat(),
                "",
            ),
        }
    })
    .await;
    let server = Server::start().await;
    let cli = Cli::of(&server.admin).env("AZURE_STORAGE_ENDPOINT", &azure.url).env("ARM_SAS_TOKEN", "?sv=1&sig=a%2Bb");
    let output = cli.run(&["import", "azure://account/states/vpc", "acme/vpc", "--json"]).await.failure("left out: 1");
    check(&entries(&output)["vpc"], "imported", "BlobArchived");
    assert_eq!(history(&server, "vpc", "serial").await, json!([2, 3, 4]));
    assert_eq!(history(&server, "vpc", "created_at").await[0], "2024-01-01T00:00:02Z");
}
