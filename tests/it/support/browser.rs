//! Headless Chromium and Firefox, driven through WebDriver on loopback.

use std::{
    os::unix::process::CommandExt,
    process::{Command, Stdio},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, geteuid},
};
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};

use super::{Caller, eventually, programs};

const CHROMIUM_FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--disable-dev-shm-usage",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
];

/// Makes two tests of each `async fn name(browser: Browser)`.
macro_rules! in_each_browser {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            use $crate::support::browser::Browser;

            #[tokio::test]
            async fn chromium() {
                let Some(browser) = Browser::start().await else { return };
                super::$test(browser).await;
            }

            #[tokio::test]
            async fn firefox() {
                let Some(browser) = Browser::firefox().await else { return };
                super::$test(browser).await;
            }
        }
    )+};
}
pub(crate) use in_each_browser;

pub struct Browser {
    pub is_firefox: bool,
    session: Caller,
    _driver: Driver,
}

struct Driver(std::process::Child, #[expect(dead_code, reason = "removed when dropped")] TempDir);

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.0.id() as i32), Signal::SIGKILL);
        let _ = self.0.wait();
    }
}

impl Browser {
    /// Chromium. `None` means that the test is skipped, as with `programs::find`.
    pub async fn start() -> Option<Self> {
        let (driver, chromium) = (programs::find("chromedriver")?, programs::find("chromium")?);
        // Chromium refuses to run as root with its sandbox on.
        let args: Vec<_> = CHROMIUM_FLAGS.into_iter().chain(geteuid().is_root().then_some("--no-sandbox")).collect();
        let wanted = json!({ "goog:chromeOptions": { "binary": chromium, "args": args }, "goog:loggingPrefs": { "browser": "ALL" } });
        Some(Self::launch(Command::new(driver).arg("--port=0"), "successfully on port ", wanted).await)
    }

    pub async fn firefox() -> Option<Self> {
        let (driver, firefox) = (programs::find("geckodriver")?, programs::find("firefox")?);
        // Without DNS it reaches nothing but loopback.
        let prefs = json!({ "network.dns.disabled": true, "network.proxy.type": 0 });
        let wanted = json!({ "moz:firefoxOptions": { "binary": firefox, "args": ["-headless"], "prefs": prefs } });
        let ports = ["--port=0", "--websocket-port=0"];
        Some(Self::launch(Command::new(driver).args(ports), "Listening on 127.0.0.1:", wanted).await)
    }

    /// The driver prints its port after `announcement`.
    async fn launch(command: &mut Command, announcement: &str, wanted: Value) -> Self {
        let (log, home) = (NamedTempFile::new().unwrap(), TempDir::new().unwrap());
        command.envs([("HOME", home.path()), ("TMPDIR", home.path())]).process_group(0);
        let driver = Driver(command.stdout(log.reopen().unwrap()).stderr(Stdio::null()).spawn().unwrap(), home);
        let port = || {
            let printed = std::fs::read_to_string(&log).ok()?;
            printed.split_once(announcement)?.1.split_once(['.', '\n'])?.0.parse::<u16>().ok()
        };
        eventually("the driver listens", async || port().is_some()).await;

        let is_firefox = wanted.get("moz:firefoxOptions").is_some();
        let caller = Caller::new(&format!("http://127.0.0.1:{}/session", port().unwrap()), "");
        let opened =
            caller.call("POST", "", json!({ "capabilities": { "alwaysMatch": wanted } })).await.expect(200).json();
        let session = caller.via(&format!("{}/{}", caller.url, opened["value"]["sessionId"].as_str().unwrap()));
        let browser = Self { is_firefox, session, _driver: driver };
        browser.emulate(1280, "light").await;
        browser
    }

    async fn command(&self, path: &str, body: Value) -> Value {
        self.session.call("POST", path, body).await.expect(200).json()["value"].take()
    }

    async fn devtools(&self, method: &str, params: Value) -> Value {
        self.command("/goog/cdp/execute", json!({ "cmd": method, "params": params })).await
    }

    /// Firefox keeps its theme, and its window has a least width.
    pub async fn emulate(&self, width: u32, theme: &str) {
        if self.is_firefox {
            self.command("/window/rect", json!({ "width": width, "height": 900 })).await;
            return;
        }
        self.devtools(
            "Emulation.setDeviceMetricsOverride",
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false }),
        )
        .await;
        self.devtools(
            "Emulation.setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": theme }] }),
        )
        .await;
    }

    pub async fn open(&self, url: &str) {
        self.command("/url", json!({ "url": url })).await;
    }

    pub async fn reload(&self) {
        self.command("/refresh", json!({})).await;
    }

    /// The value of a JavaScript expression.
    pub async fn eval(&self, expression: &str) -> Value {
        self.command("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] })).await
    }

    pub async fn text(&self) -> String {
        self.eval("document.body.innerText").await.as_str().unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    }

    pub async fn shows(&self, words: &str) -> &Self {
        let text = self.text().await;
        assert!(text.contains(words), "no {words:?} in: {text:.3000}");
        self
    }

    pub async fn hides(&self, words: &str) -> &Self {
        let markup = self.eval("document.documentElement.outerHTML").await;
        assert!(!markup.as_str().unwrap().contains(words), "{words:?} is in: {:.3000}", self.text().await);
        self
    }

    async fn element(&self, xpath: &str) -> String {
        let found = self.command("/element", json!({ "using": "xpath", "value": xpath })).await;
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    /// Clicks the first link, button or label whose text or accessible name holds `label`.
    pub async fn click(&self, label: &str) {
        let xpath = format!(
            "//*[self::a or self::button or self::label or self::summary][contains(., '{label}') or contains(@aria-label, '{label}')]"
        );
        self.command(&format!("{}/click", self.element(&xpath).await), json!({})).await;
    }

    /// Clicks, and waits for the page that it leads to.
    pub async fn follow(&self, label: &str) {
        self.leave_by(self.click(label)).await;
    }

    pub async fn leave_by(&self, action: impl Future<Output = ()>) {
        self.eval("window.isOld = true").await;
        action.await;
        let has_arrived = json!({ "script": "return !window.isOld && document.readyState == 'complete'", "args": [] });
        eventually("the next page loads", async || {
            self.session.call("POST", "/execute/sync", has_arrived.clone()).await.json()["value"] == true
        })
        .await;
    }

    /// Replaces what the field holds.
    pub async fn fill(&self, name: &str, text: &str) {
        let field = self.element(&format!("//*[@name='{name}'][not(@type='hidden')]")).await;
        self.command(&format!("{field}/clear"), json!({})).await;
        self.command(&format!("{field}/value"), json!({ "text": text })).await;
    }

    pub async fn value(&self, name: &str) -> Value {
        self.eval(&format!("document.querySelector('[name={name}]').value")).await
    }

    /// Presses each key in turn. WebDriver writes Tab as U+E004 and Enter as U+E007.
    pub async fn press(&self, keys: &str) {
        let strokes: Vec<_> = keys
            .chars()
            .flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })))
            .collect();
        self.command("/actions", json!({ "actions": [{ "type": "key", "id": "keyboard", "actions": strokes }] })).await;
    }

    /// Fails if Chromium has complained since the last call, but for pages' own error statuses. Firefox has no such log.
    pub async fn expect_no_complaints(&self) {
        if !self.is_firefox {
            assert_eq!(self.complaints().await, json!([]), "at {}", self.eval("location.href").await);
        }
    }

    pub async fn forget_complaints(&self) {
        if !self.is_firefox {
            self.complaints().await;
        }
    }

    async fn complaints(&self) -> Value {
        let entries = self.command("/se/log", json!({ "type": "browser" })).await;
        let is_fault = |entry: &&Value| {
            entry["level"] == "SEVERE" && (entry["source"] != "network" || entry.to_string().contains("/assets/"))
        };
        entries.as_array().unwrap().iter().filter(is_fault).cloned().collect()
    }

    /// A PNG of the page, to a height that can still be looked at.
    pub async fn screenshot(&self) -> Vec<u8> {
        if self.is_firefox {
            let shot = self.session.get("/moz/screenshot/full").await.expect(200).json();
            return BASE64_STANDARD.decode(shot["value"].as_str().unwrap()).unwrap();
        }
        let clip = self
            .eval("({ x: 0, y: 0, width: innerWidth, height: Math.min(document.body.scrollHeight, 2000), scale: 1 })")
            .await;
        let shot =
            self.devtools("Page.captureScreenshot", json!({ "captureBeyondViewport": true, "clip": clip })).await;
        BASE64_STANDARD.decode(shot["data"].as_str().unwrap()).unwrap()
    }
}
