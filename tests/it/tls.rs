//! TLS, certificate reload, and client certificates as principals.

use serde_json::json;

use crate::support::{Caller, Server, eventually, pki::Pki, states::*};

async fn serve(pki: &Pki) -> Server {
    let server = Server::start_with(&pki.flags().each_ref().map(String::as_str)).await;
    server.grant("cert", json!({ "cn": "deployer" }), "writer").await;
    server
}

fn with_certificate(server: &Server, trusted: &Pki, signer: &Pki, name: &str) -> Caller {
    let issued = signer.issue(name);
    server.admin.with_token("").over_tls(&trusted.path("ca.pem"), Some(&(issued.certificate + &issued.key)))
}

#[tokio::test]
async fn a_client_certificate_is_a_principal_that_grants_match() {
    let pki = Pki::new();
    let server = serve(&pki).await;
    let deployer = with_certificate(&server, &pki, &pki, "deployer");
    let large = state(1, &filler(1, 3 << 20));
    deployer.lock("w", "a").await.expect(200);
    deployer.write("w?ID=a", &large).await.expect(200);
    deployer.read("w").await.serves(&large);
    assert_eq!(deployer.get("/api/v1/whoami").await.json()["principal"], "cert:CN=deployer");
    assert_eq!(deployer.request("GET", "/healthz").send().await.unwrap().version(), reqwest::Version::HTTP_2);

    with_certificate(&server, &pki, &pki, "intern").read("w").await.expect(403);
    server.admin.with_token("").read("w").await.expect(401);
    deployer.with_token("sth_wrong").read("w").await.expect(401);
    assert!(
        with_certificate(&server, &pki, &Pki::new(), "deployer").request("GET", "/state/acme/w").send().await.is_err()
    );
}

#[tokio::test]
async fn a_renewed_certificate_is_served_without_a_restart() {
    let (old, new) = (Pki::new(), Pki::new());
    let server = serve(&old).await;
    let connects = async |pki: &Pki| {
        server.admin.over_tls(&pki.path("ca.pem"), None).request("GET", "/healthz").send().await.is_ok()
    };
    assert!(!connects(&new).await);
    for file in ["server.pem", "server.key"] {
        std::fs::copy(new.path(file), old.path(file)).unwrap();
    }
    eventually("the new certificate is served", async || connects(&new).await).await;
    with_certificate(&server, &new, &old, "deployer").read("w").await.expect(404);
}
