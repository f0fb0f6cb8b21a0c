//! Someone who is signed in to the console, without a browser.

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};

use super::{Caller, Reply, page::Form};

pub const LOGIN_VERIFIER: &str = "a-verifier-that-is-at-least-forty-three-characters";
pub const LOGIN_REDIRECT: &str = "http://localhost:1/login";

pub fn login_query() -> String {
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(statehouse::codec::sha256(LOGIN_VERIFIER.as_bytes()));
    format!(
        "client_id=terraform-cli&response_type=code&state=s&code_challenge={challenge}&code_challenge_method=S256&redirect_uri={LOGIN_REDIRECT}"
    )
}

#[derive(Clone)]
pub struct Visitor {
    pub anonymous: Caller,
    /// As `name=value`.
    pub cookie: String,
    pub csrf: String,
}

impl Visitor {
    pub async fn try_sign_in(caller: &Caller, next: &str) -> Reply {
        Reply::to(caller.with_token("").request("POST", "/ui/login").form(&[("token", &*caller.token), ("next", next)]))
            .await
    }

    pub async fn sign_in(caller: &Caller) -> Self {
        Self::from_answer(caller, Self::try_sign_in(caller, "").await).await
    }

    pub async fn from_answer(caller: &Caller, answer: Reply) -> Self {
        let cookie = cookie_of(&answer.expect(303));
        let visitor = Self { anonymous: caller.with_token(""), cookie, csrf: String::new() };
        let page = visitor.get("/ui").await.expect(200).text();
        let csrf = page.split_once(r#"name="csrf" value=""#).unwrap().1.split('"').next().unwrap().to_owned();
        Self { csrf, ..visitor }
    }

    pub fn request(&self, method: &str, path: &str) -> reqwest::RequestBuilder {
        self.anonymous.request(method, path).header("cookie", &self.cookie)
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request("GET", path)).await
    }

    pub async fn post(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        Reply::to(self.request("POST", path).form(&[fields, &[("csrf", &self.csrf)]].concat())).await
    }

    /// The form on `page` that posts to that page's own path.
    pub async fn form(&self, page: &str) -> Form {
        self.get(page).await.expect(200).form(page.split('?').next().unwrap())
    }

    /// Returns the page that the browser would end on.
    pub async fn send(&self, form: &Form) -> Reply {
        self.follow(Reply::to(self.request("POST", &form.action).form(&form.fields)).await).await
    }

    /// Like `post`, and then on to the page that it leads to.
    pub async fn submit(&self, path: &str, fields: &[(&str, &str)]) -> Reply {
        self.follow(self.post(path, fields).await).await
    }

    async fn follow(&self, reply: Reply) -> Reply {
        match reply.headers.get("location") {
            Some(next) => self.get(next.to_str().unwrap()).await,
            None => reply,
        }
    }

    /// Agrees to a login as Terraform asks for it, and returns the code that the browser would bring back.
    pub async fn agree_to_login(&self) -> String {
        let reply = self.post("/ui/authorize", &[("request", &login_query()), ("answer", "agree")]).await.expect(303);
        let back = url::Url::parse(reply.headers["location"].to_str().unwrap()).unwrap();
        back.query_pairs().find(|(name, _)| name == "code").unwrap().1.into_owned()
    }

    pub async fn redeem(&self, code: &str, verifier: &str) -> Reply {
        let form = [
            ("grant_type", "authorization_code"),
            ("client_id", "terraform-cli"),
            ("redirect_uri", LOGIN_REDIRECT),
            ("code", code),
            ("code_verifier", verifier),
        ];
        Reply::to(self.anonymous.request("POST", "/oauth/token").form(&form)).await
    }

    pub async fn login(&self) -> Caller {
        let issued = self.redeem(&self.agree_to_login().await, LOGIN_VERIFIER).await.expect(200).json();
        self.anonymous.with_token(issued["access_token"].as_str().unwrap())
    }

    pub async fn is_signed_in(&self) -> bool {
        self.get("/ui").await.status == 200
    }
}

/// The first that it sets, as `name=value`.
pub fn cookie_of(reply: &Reply) -> String {
    reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}
