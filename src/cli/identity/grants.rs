//! `grant`. The shorthands spell out the conditions that are easy to get wrong.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, bail, ensure};
use clap::ArgGroup;
use reqwest::Method;
use uuid::Uuid;

use super::tokens::{RightArgs, role_cell};
use crate::{
    api::grant::{AddedGrant, Grant, NewGrant, RemovedGrant},
    cli::{
        context::Context,
        output::{table, warn},
    },
    domain::{
        claims::Conditions,
        names::ProjectName,
        text::{moment, shell_word},
    },
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Give a role to whoever has certain claims
    #[command(alias = "create")]
    Add {
        project: ProjectName,
        /// An issuer's name in the server's configuration, or `cert` for client certificates
        #[arg(long)]
        issuer: String,
        #[command(flatten)]
        right: RightArgs,
        #[command(flatten, next_help_heading = "Who")]
        who: Box<Who>,
    },
    /// List a project's grants
    #[command(alias = "ls")]
    List { project: ProjectName },
    /// Remove a grant
    #[command(alias = "rm")]
    Remove { project: ProjectName, id: Uuid },
}

#[derive(clap::Args)]
#[command(group(ArgGroup::new("repository").args(["github", "gitlab"])))]
pub struct Who {
    /// A GitHub repository; add --branch, --environment or --pull-requests
    #[arg(long, value_name = "OWNER/REPO")]
    github: Option<String>,
    /// A GitLab project; add --branch, --environment or --any-ref
    #[arg(long, value_name = "GROUP/PROJECT")]
    gitlab: Option<String>,
    /// Runs on this branch: on GitHub those of a push, unless --event says otherwise; on GitLab it must be protected
    #[arg(long, requires = "repository")]
    branch: Option<String>,
    /// Jobs that deploy to this environment. Protect it: on GitHub, any branch may name one that is not
    #[arg(long, requires = "repository")]
    environment: Option<String>,
    /// The GitHub event, such as schedule or workflow_dispatch
    #[arg(long, requires = "github", conflicts_with_all = ["pull_requests", "gitlab"])]
    event: Option<String>,
    /// GitHub pull request runs, whose code no one has reviewed yet
    #[arg(long, requires = "github", conflicts_with_all = ["branch", "gitlab"])]
    pull_requests: bool,
    /// GitLab pipelines of any branch, tag or merge request
    #[arg(long, requires = "gitlab", conflicts_with_all = ["branch", "github"])]
    any_ref: bool,
    /// A Kubernetes service account
    #[arg(long, value_name = "NAMESPACE/ACCOUNT")]
    kubernetes: Option<String>,
    /// A member of this group, by the groups claim
    #[arg(long)]
    group: Option<String>,
    /// One identity, by the sub claim
    #[arg(long)]
    subject: Option<String>,
    /// Any other condition; may be repeated
    #[arg(long = "claim", value_name = "POINTER=GLOB")]
    claims: Vec<String>,
}

impl Who {
    fn conditions(self) -> Result<Conditions> {
        let mut all: Vec<(&str, String)> = Vec::new();
        let narrowed = self.branch.is_some() || self.environment.is_some() || self.pull_requests || self.any_ref;
        for path in [&self.github, &self.gitlab].into_iter().flatten() {
            let owner =
                path.split_once('/').map(|(owner, _)| owner).filter(|owner| !owner.is_empty() && !owner.contains('*'));
            owner.context("write the repository as OWNER/NAME, with no wildcard in the owner")?;
            ensure!(
                narrowed,
                "anyone who can push a branch would get this role; add --branch or --environment, or say so with --pull-requests (GitHub) or --any-ref (GitLab)"
            );
        }
        // Not `sub`, whose form differs by repository, and in which an environment hides the branch.
        if let Some(repository) = self.github {
            all.push(("/repository", repository));
            // A stranger's comment also starts runs on the default branch.
            let usual = if self.pull_requests { Some("pull_request") } else { self.branch.as_ref().map(|_| "push") };
            all.extend(self.event.or(usual.map(String::from)).map(|event| ("/event_name", event)));
            all.extend(self.branch.map(|branch| ("/ref", format!("refs/heads/{branch}"))));
        } else if let Some(project) = self.gitlab {
            all.push(("/project_path", project));
            all.extend(self.branch.into_iter().flat_map(|branch| {
                [("/ref", branch), ("/ref_type", "branch".into()), ("/ref_protected", "true".into())]
            }));
            all.extend(self.environment.is_some().then(|| ("/environment_protected", "true".into())));
        }
        all.extend(self.environment.map(|environment| ("/environment", environment)));
        if let Some(account) = self.kubernetes {
            let (namespace, name) =
                account.split_once('/').context("write the service account as NAMESPACE/ACCOUNT")?;
            all.extend([
                ("/kubernetes.io/namespace", namespace.into()),
                ("/kubernetes.io/serviceaccount/name", name.into()),
            ]);
        }
        all.extend(self.group.map(|group| ("/groups", group)));
        all.extend(self.subject.map(|subject| ("/sub", subject)));
        for claim in &self.claims {
            all.push(
                claim
                    .split_once('=')
                    .map(|(name, pattern)| (name, pattern.into()))
                    .context("write a claim as POINTER=GLOB")?,
            );
        }
        let mut conditions = BTreeMap::new();
        for (claim, pattern) in all {
            if conditions.insert(claim.to_owned(), pattern).is_some() {
                bail!("there are two conditions on {claim}; add two grants to allow either");
            }
        }
        Ok(Conditions(conditions).checked()?)
    }
}

fn describe<'a>(grants: impl IntoIterator<Item = &'a Grant>) -> String {
    let row = |grant: &Grant| {
        let claims: Vec<_> = grant.claims.0.iter().map(|(pointer, pattern)| format!("{pointer}={pattern}")).collect();
        [
            grant.id.to_string(),
            role_cell(grant.role, grant.auditor, grant.approver),
            grant.workspaces.clone().unwrap_or("all".into()),
            grant.issuer.clone(),
            claims.join(" "),
            grant.created_by.clone(),
            moment(grant.created_at),
        ]
    };
    table(["ID", "ROLE", "WORKSPACES", "ISSUER", "CLAIMS", "CREATED BY", "CREATED"], grants.into_iter().map(row))
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let client = context.client()?;
    let list =
        async |project: &ProjectName| client.list::<Grant>(&format!("/projects/{project}/grants"), &(), None).await;
    match command {
        Command::Add {
            project,
            issuer,
            right: RightArgs { role, workspaces, sensitive_outputs, auditor, approver },
            who,
        } => {
            let new =
                NewGrant { issuer, claims: who.conditions()?, role, workspaces, sensitive_outputs, auditor, approver };
            let added: AddedGrant = client.call(Method::POST, &format!("/projects/{project}/grants"), &new).await?;
            added.warnings.iter().for_each(|warning| warn(warning));
            context
                .print(&added, |it| describe([&it.grant]) + if it.existed { "\n\nIt was there already." } else { "" })
        }
        Command::List { project } => context.print(&list(&project).await?, |page| {
            for grant in &page.items {
                grant.warnings().iter().for_each(|warning| warn(&format!("grant {}: {warning}", grant.id)));
            }
            describe(&page.items)
        }),
        Command::Remove { project, id } => {
            let all = list(&project).await?.items;
            let grant =
                all.iter().find(|it| it.id == id).with_context(|| format!("project {project} has no grant {id}"))?;
            context.confirm(&format!(
                "Runs that rely on this grant will fail at their next request:\n{}",
                describe([grant])
            ))?;
            let removed: RemovedGrant =
                client.answer(client.request(Method::DELETE, &format!("/projects/{project}/grants/{id}"))).await?;
            for creator in &removed.creators_to_review {
                warn(&format!(
                    "{creator} may have used this grant to create tokens, grants or webhooks, and those stay. \
                     To end the tokens and list the rest: statehouse token revoke {project} --created-by {}",
                    shell_word(creator)
                ));
            }
            let is_gone = |it: &Grant| it.id == id || removed.twins.contains(&it.id);
            let is_for_the_same = |it: &&Grant| it.issuer == grant.issuer && it.claims == grant.claims && !is_gone(it);
            let others: Vec<_> = all.iter().filter(is_for_the_same).collect();
            context.print(&removed, |removed| {
                let twins: String = removed.twins.iter().map(|twin| format!(", and its twin {twin}")).collect();
                let rest = if others.is_empty() {
                    String::new()
                } else {
                    format!("\n\nThe same claims still have:\n{}", describe(others))
                };
                format!("Removed grant {id}{twins}.{rest}")
            })
        }
    }
}
