//! The arguments that several repairs share.

use anyhow::{Context as _, Result};
use uuid::Uuid;

use crate::{
    api::repair::Repair,
    client::{Client, workspace_path},
    domain::{
        names::Target,
        text::{moment, printable},
    },
};

#[derive(clap::Args)]
pub struct How {
    /// Only show the preview
    #[arg(long)]
    pub dry_run: bool,
    /// Use it although it holds a marker where a secret was
    #[arg(long)]
    pub allow_redacted: bool,
}

impl How {
    pub fn request(self, reason: Option<String>) -> Repair {
        Repair { reason, dry_run: self.dry_run, expect_version: None, allow_redacted: self.allow_redacted }
    }
}

#[derive(clap::Args)]
pub struct Which {
    #[arg(value_name = "PROJECT/WORKSPACE")]
    pub target: Target,
    /// An ID from `refused list` [default: the newest]
    id: Option<Uuid>,
}

pub struct Chosen {
    pub path: String,
    /// A line that says what it is.
    pub about: String,
    pub is_redacted: bool,
}

impl Which {
    pub async fn find(&self, client: &Client) -> Result<Chosen> {
        let mut all = client.refused_writes(&self.target).await?.items.into_iter();
        let it = all.find(|it| self.id.is_none_or(|id| it.id == id)).with_context(|| match self.id {
            Some(id) => format!("{} has no refused write {id}", self.target),
            None => format!("{} has no refused writes", self.target),
        })?;
        let about = format!(
            "refused write {} (serial {}, sent {} by {}, refused for {})",
            it.id,
            it.serial,
            moment(it.last_sent_at),
            it.author(),
            it.code
        );
        let path = format!("{}/refused-writes/{}", workspace_path(&self.target), it.id);
        Ok(Chosen { path, about: printable(&about), is_redacted: it.redacted })
    }
}
