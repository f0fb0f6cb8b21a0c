//! How times, sizes and names are written on a page, as methods that templates can call.

use askama::filters::Safe;
use chrono::{DateTime, Utc};

use crate::{
    api::{version::operation_word, workspace::WorkspaceInfo},
    domain::{
        backend::encoded,
        cloud::with_slashes,
        text::{moment, rough_size},
    },
};

pub trait Time {
    /// How long ago, with the exact time at hand.
    fn ago(&self) -> Safe<String>;
    fn exactly(&self) -> Safe<String>;
}

fn time_tag(time: DateTime<Utc>, text: impl std::fmt::Display) -> Safe<String> {
    Safe(format!(r#"<time datetime="{0}" title="{0}">{text}</time>"#, moment(time)))
}

impl Time for DateTime<Utc> {
    fn ago(&self) -> Safe<String> {
        let text = match (Utc::now() - self).num_minutes() {
            0 => "just now".to_owned(),
            minutes @ 1..60 => format!("{minutes} min ago"),
            minutes @ 60..2880 => format!("{} h ago", minutes / 60),
            minutes @ 2880..43_200 => format!("{} days ago", minutes / 1440),
            _ => self.date_naive().to_string(),
        };
        time_tag(*self, text)
    }

    fn exactly(&self) -> Safe<String> {
        time_tag(*self, self.format("%F %T UTC"))
    }
}

pub trait Number {
    fn as_size(&self) -> String;
    fn as_span(&self) -> String;
}

impl Number for i64 {
    fn as_size(&self) -> String {
        rough_size(*self as usize)
    }

    fn as_span(&self) -> String {
        crate::domain::text::rough_duration(chrono::Duration::seconds(*self))
    }
}

pub trait Text {
    /// For a link.
    fn encoded(&self) -> String;
    /// The page of the workspace that it names as `PROJECT/WORKSPACE`.
    fn page(&self) -> String;
    fn as_operation(&self) -> String;
}

impl Text for str {
    fn encoded(&self) -> String {
        encoded(self)
    }

    fn page(&self) -> String {
        let (project, workspace) = self.split_once('/').unwrap_or((self, ""));
        workspace_page(project, workspace)
    }

    fn as_operation(&self) -> String {
        operation_word(self)
    }
}

pub fn workspace_page(project: &str, workspace: &str) -> String {
    format!("/ui/projects/{}/workspaces/{}", encoded(project), encoded(workspace))
}

/// A name or a glob as someone gave it: pages print it with its project, and a `cloud` block has `~` for `/`.
pub fn name_within(project: &str, typed: &str) -> String {
    with_slashes(typed.strip_prefix(&format!("{project}/")).unwrap_or(typed))
}

pub trait Badges {
    /// Each note, with its tone.
    fn badges(&self) -> Vec<(String, &'static str)>;
}

impl Badges for WorkspaceInfo {
    fn badges(&self) -> Vec<(String, &'static str)> {
        let tone = |note: &str| match note {
            "locked" | "frozen" => "info",
            "protected" | "deleted" | "earlier state deleted" => "plain",
            _ if note.starts_with("drifted") => "warn",
            _ => "bad",
        };
        self.notes().into_iter().map(|note| (note.clone(), tone(&note))).collect()
    }
}
