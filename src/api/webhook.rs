//! Webhooks, their events, and what is sent. An event holds names and counts, never a state value.

use std::time::Duration;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::domain::{
    text::{excerpt, moment},
    topic::Topic,
    word_enum,
};

word_enum! {
    #[derive(Default)]
    pub enum PayloadFormat { #[default] Json, Slack }
}

word_enum! {
    pub enum DeliveryStatus { Pending, Delivered, Failed }
}

#[derive(Debug, Serialize, Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct NewWebhook {
    /// Where events are posted. Only its origin is shown again.
    #[arg(id = "target", value_name = "URL")]
    pub url: String,
    /// Such as `write.refused` or `drift.found`. All events unless given.
    #[arg(long, value_delimiter = ',', value_name = "EVENT,…")]
    #[serde(default)]
    pub events: Vec<Topic>,
    /// A glob: `prod/*` for one segment, `prod/**` for any depth. The whole project unless given.
    #[arg(long, value_name = "GLOB")]
    pub workspaces: Option<String>,
    /// `json`, or `slack` for a Slack incoming webhook.
    #[arg(long, default_value = "json")]
    #[serde(default)]
    pub format: PayloadFormat,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Webhook {
    pub id: Uuid,
    pub project: String,
    /// The URL's scheme, host and port. The rest may be a secret.
    pub origin: String,
    /// Empty for all.
    pub events: Vec<Topic>,
    pub workspaces: Option<String>,
    pub format: PayloadFormat,
    pub created_by: String,
    pub created_at: DateTime<Utc>,
    /// When its receiver answered 410. It gets no events until a test is accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub disabled_at: Option<DateTime<Utc>>,
    /// The end of the last pause that its receiver asked for. Events wait meanwhile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub paused_until: Option<DateTime<Utc>>,
    /// The variable that holds its address, if a project's file has named one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub url_variable: Option<String>,
}

impl Webhook {
    /// What a project's file knows it by.
    pub fn variable(&self) -> String {
        self.url_variable.clone().unwrap_or_else(|| format!("WEBHOOK_{:08X}_URL", self.id.as_fields().0))
    }

    /// Why it is sent nothing now.
    pub fn hindrance(&self) -> Option<String> {
        if let Some(at) = self.disabled_at {
            let advice = "It gets no events until it accepts a test.";
            return Some(format!("Disabled since {}, when its receiver answered 410 Gone. {advice}", moment(at)));
        }
        let until = self.paused_until.filter(|until| *until > Utc::now())?;
        Some(format!("Paused until {}, as its receiver asked. Events wait meanwhile.", moment(until)))
    }

    pub fn event_list(&self) -> String {
        self.events.iter().map(Topic::to_string).reduce(|a, b| format!("{a}, {b}")).unwrap_or_else(|| "all".into())
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedWebhook {
    /// For verifying signatures. It is shown this once.
    pub secret: String,
    /// What may not be as it was meant.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    #[serde(flatten)]
    pub details: Webhook,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Delivery {
    /// Sent as `webhook-id`, the same in every attempt.
    pub id: Uuid,
    pub event: Topic,
    pub status: DeliveryStatus,
    pub created_at: DateTime<Utc>,
    pub next_attempt_at: Option<DateTime<Utc>>,
    pub attempts: Vec<DeliveryAttempt>,
    #[schema(value_type = Object)]
    pub data: Value,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct DeliveryAttempt {
    pub at: DateTime<Utc>,
    /// The receiver's HTTP status, or else why there was none.
    pub status: Option<u16>,
    pub error: Option<String>,
    /// The receiver's `Retry-After`, up to a day.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_seconds: Option<u64>,
}

/// What an answer means for the webhook's other events.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reaction {
    Disable,
    Pause(Duration),
    Resume,
}

/// For a receiver that is overloaded, and does not say for how long.
const USUAL_PAUSE: Duration = Duration::from_secs(5);

/// The waits between attempts, which add up to a day.
const BACKOFF_SECONDS: [u64; 8] = [5, 30, 120, 600, 3600, 3 * 3600, 8 * 3600, 12 * 3600];

impl Delivery {
    /// What becomes of it after `attempt`, and how long until the next.
    pub fn after(&self, attempt: &DeliveryAttempt) -> (DeliveryStatus, Option<Duration>) {
        match (attempt.status, BACKOFF_SECONDS.get(self.attempts.len())) {
            (Some(200..300), _) => (DeliveryStatus::Delivered, None),
            (status, Some(seconds)) if self.event != Topic::Test && status != Some(410) => {
                let seconds = attempt.retry_after_seconds.unwrap_or(0).max(*seconds);
                (DeliveryStatus::Pending, Some(Duration::from_secs(seconds)))
            }
            _ => (DeliveryStatus::Failed, None),
        }
    }

    /// As Standard Webhooks recommends.
    pub fn reaction(&self, attempt: &DeliveryAttempt) -> Option<Reaction> {
        match (attempt.status?, attempt.retry_after_seconds) {
            (200..300, _) => (self.event == Topic::Test).then_some(Reaction::Resume),
            (410, _) => Some(Reaction::Disable),
            (_, Some(seconds)) => Some(Reaction::Pause(Duration::from_secs(seconds))),
            (429 | 502 | 504, None) => Some(Reaction::Pause(USUAL_PAUSE)),
            _ => None,
        }
    }

    pub fn last_answer(&self) -> Option<String> {
        self.attempts.last().and_then(|it| it.status.map(|status| format!("HTTP {status}")).or(it.error.clone()))
    }

    pub fn sentence(&self) -> String {
        let field =
            |name: &str| self.data[name].as_str().map_or(self.data[name].to_string(), |text| excerpt(text, 300));
        let place = format!("{}/{}", field("project"), field("workspace"));
        let by = field("principal");
        match self.event {
            Topic::VersionCreated if self.data["added"].is_null() => {
                format!("{place}: version {} by {by}.", field("version"))
            }
            Topic::VersionCreated => {
                let [version, added, changed, removed] = ["version", "added", "changed", "removed"].map(field);
                format!("{place}: version {version} by {by}, with {added} added, {changed} changed, {removed} removed.")
            }
            Topic::MassRemoval => {
                let [version, removed, before] = ["version", "removed", "resources_before"].map(field);
                format!("{place}: version {version} by {by} removed {removed} of {before} instances.")
            }
            Topic::WriteRefused => format!("{place}: a write by {by} was refused ({}), and is kept.", field("code")),
            Topic::RolledBack => {
                format!("{place}: {by} rolled back to version {}: {}", field("source_version"), field("reason"))
            }
            Topic::LockForced => format!("{place}: {by} forced open the lock of {}.", field("holder")),
            Topic::LockStale => {
                format!("{place}: {} has held the lock since {}.", field("holder"), field("acquired_at"))
            }
            Topic::DriftFound => format!("{place} has drifted. Instances that differ: {}.", field("drifted")),
            Topic::DriftCleared => format!("{place} no longer drifts."),
            Topic::PlanPending => {
                let link = self.data["url"].as_str().map(|url| format!(" {url}")).unwrap_or_default();
                format!(
                    "{place}: plan {} by {} waits for approval. {}{link}",
                    field("plan"),
                    field("author"),
                    field("summary")
                )
            }
            Topic::PlanApproved => format!("{place}: plan {} is approved, and can be applied.", field("plan")),
            Topic::PlanDeviated => {
                format!(
                    "{place}: the apply of plan {} made changes that were not planned: {}.",
                    field("plan"),
                    field("unplanned")
                )
            }
            Topic::ProtectionOverridden => format!("{place}: {by} overrode the protection: {}", field("reason")),
            Topic::Test => format!("A test of a webhook of project {}, by {by}.", field("project")),
        }
    }

    pub fn payload(&self, format: PayloadFormat) -> String {
        match format {
            PayloadFormat::Json => json!({ "type": self.event, "timestamp": self.created_at, "data": self.data }),
            PayloadFormat::Slack => {
                // Unescaped, `<!channel>` would call everyone, and `<URL|text>` would disguise a link.
                let escaped = self.sentence().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
                let text = excerpt(&escaped, 2900);
                let block = json!({ "type": "section", "text": { "type": "plain_text", "text": text, "emoji": false } });
                json!({ "text": text, "mrkdwn": false, "unfurl_links": false, "unfurl_media": false, "blocks": [block] })
            }
        }
        .to_string()
    }
}
