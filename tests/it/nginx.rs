//! The shipped nginx example, in real nginx.

use std::{fs, process::Stdio};

use tokio::process::Command;

use crate::support::{Reply, Server, eventually, pki::Pki, programs, states::*, visitor::Visitor};

const EXAMPLE: &str = include_str!("../../deploy/nginx/statehouse.conf");

#[tokio::test]
async fn the_example_passes_lock_large_bodies_and_encoded_slashes() {
    let Some(program) = programs::find("nginx") else { return };
    let (server, pki) = (Server::start_with(&["--trusted-proxies=127.0.0.1"]).await, Pki::new());
    let folder = pki.path("").display().to_string();
    let address = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let site = EXAMPLE
        .replace("127.0.0.1:8080", server.url.trim_start_matches("http://"))
        .replace("listen 443", &format!("listen {address}"))
        .replace("/etc/nginx/tls/", &folder);
    let temporary =
        ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|it| format!("{it}_temp_path {it};")).concat();
    let main = "daemon off; master_process off; pid pid; events {}";
    fs::write(pki.path("nginx.conf"), format!("{main} http {{ access_log off; {temporary}\n{site} }}")).unwrap();
    let mut nginx = Command::new(program);
    nginx.args(["-p", &folder, "-c", "nginx.conf", "-e", "stderr"]).stdin(Stdio::null()).kill_on_drop(true);
    let mut nginx = nginx.spawn().unwrap();
    eventually("nginx listens", async || {
        assert!(nginx.try_wait().unwrap().is_none(), "nginx exited");
        // It writes this file once it has the port.
        pki.path("pid").exists()
    })
    .await;

    let proxied = server.admin.via(&format!("https://{address}")).over_tls(&pki.path("ca.pem"), None);
    let large = state(1, &filler(1, 6 << 20));
    proxied.lock("prod%2Feu", "a").await.expect(200);
    proxied.lock("prod/eu", "b").await.refused(423, "locked");
    proxied.write("prod%2Feu?ID=a", &large).await.expect(200);
    proxied.unlock("prod%2Feu", "a").await.expect(200);
    proxied.read("prod/eu").await.serves(&large);
    // The REST API takes a name as one segment, so this fails if the slash is decoded.
    proxied.look("prod%2Feu/versions").await.expect(200);
    proxied.get("/metrics").await.expect(403);

    let signed_in = Visitor::try_sign_in(&proxied, "/ui").await;
    assert!(signed_in.headers["set-cookie"].to_str().unwrap().contains("; Secure"), "{signed_in:?}");
    // Here the client is on loopback too, and so passes for one more proxy.
    let request = proxied.request("GET", "/state/acme/prod/eu").header("x-forwarded-for", "192.0.2.7");
    Reply::to(request).await.expect(200);
    assert_eq!(server.database.texts("SELECT address FROM audit ORDER BY id DESC LIMIT 1").await, ["192.0.2.7"]);
}
