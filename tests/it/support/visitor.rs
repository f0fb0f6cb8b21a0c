//! Someone who is signed in to the console, without a browser.

use super::{Caller, Reply};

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

    pub async fn is_signed_in(&self) -> bool {
        self.get("/ui").await.status == 200
    }
}

/// The first that it sets, as `name=value`.
pub fn cookie_of(reply: &Reply) -> String {
    reply.headers["set-cookie"].to_str().unwrap().split(';').next().unwrap().to_owned()
}
