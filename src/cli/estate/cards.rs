//! `create` and `tag`.

use anyhow::{Result, ensure};
use reqwest::Method;

use crate::{
    api::workspace::{NewWorkspace, TagChange, WorkspaceInfo},
    cli::context::Context,
    client::workspace_path,
    domain::{names::Target, tags::split_words, text::printable},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a workspace that holds no state yet
    Create {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// May be given several times
        #[arg(long = "tag", value_name = "KEY[=VALUE]")]
        tags: Vec<String>,
    },
    /// Add or remove a workspace's tags
    Tag {
        #[arg(value_name = "PROJECT/WORKSPACE")]
        target: Target,
        /// Tags to add
        #[arg(value_name = "KEY[=VALUE]")]
        add: Vec<String>,
        /// A tag to remove. May be given several times
        #[arg(long, value_name = "KEY")]
        remove: Vec<String>,
    },
}

fn tags_of(workspace: &WorkspaceInfo) -> String {
    if workspace.tags.is_empty() {
        "It has no tags.".into()
    } else {
        printable(&format!("Its tags: {}", workspace.tags))
    }
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    match command {
        Command::Create { target, tags } => {
            let new = NewWorkspace { tags: tags.join(",").parse()? };
            let created = client.call(Method::PUT, &workspace_path(&target), &new).await?;
            context.print(&created, |it| format!("{target} exists, and holds no state. {}", tags_of(it)))
        }
        Command::Tag { target, add, remove } => {
            let remove: Vec<_> = split_words(&remove.join(",")).map(str::to_owned).collect();
            let change = TagChange { add: add.join(",").parse()?, remove, cloud_project: None };
            ensure!(!change.add.is_empty() || !change.remove.is_empty(), "name a tag to add, or one to --remove");
            context.print(
                &client.call(Method::PATCH, &format!("{}/tags", workspace_path(&target)), &change).await?,
                tags_of,
            )
        }
    }
}
