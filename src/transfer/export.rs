//! Writes states to plain files, from a server or straight from its database.
//!
//! ```text
//! DIR/PROJECT/WORKSPACE/@current.tfstate
//! DIR/PROJECT/WORKSPACE/@000001.tfstate …    with history
//! ```

use std::{
    fs::{self, DirBuilder, File},
    io::Write,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use reqwest::Method;
use serde::Serialize;

use super::{AT_ONCE, layout, naming::Scope, sha256_hex};
use crate::{
    api::{
        changes::{PastTime, PastWorkspace, Whereabouts},
        page::{MAX_LIMIT, Page, Paging},
        version::{VersionFilter, VersionInfo},
        workspace::{WorkspaceFilter, WorkspaceInfo},
    },
    authz::ServerPermit,
    client::{Client, workspace_path},
    domain::{error, names::Target},
    service::{
        App,
        estate::{self, changes::visible_past_workspaces},
        history,
    },
};

pub enum Reader<'a> {
    Server(&'a Client),
    Database(&'a Arc<App>),
}

fn for_operator(error: error::Error) -> anyhow::Error {
    anyhow!(error.report())
}

/// With the last page's notes.
async fn all_pages<T>(fetch: impl AsyncFn(&Paging) -> error::Result<Page<T>>) -> Result<Page<T>> {
    let mut items = Vec::new();
    let mut paging = Paging::first(MAX_LIMIT);
    loop {
        let page = fetch(&paging).await.map_err(for_operator)?;
        items.extend(page.items);
        paging.cursor = page.next_cursor;
        if paging.cursor.is_none() {
            return Ok(Page { items, next_cursor: None, notes: page.notes });
        }
    }
}

impl Reader<'_> {
    /// Also those without a current state, of which nothing is exported.
    pub async fn workspaces(&self, scope: Option<&Scope>) -> Result<Vec<WorkspaceInfo>> {
        let project = scope.map(|it| it.project.to_string());
        let filter = WorkspaceFilter { project, deleted: Some(true), ..WorkspaceFilter::default() };
        let mut all: Vec<WorkspaceInfo> = match self {
            Self::Server(client) => client.list("/workspaces", &filter, None).await?.items,
            Self::Database(app) => {
                let everything = ServerPermit::system().visibility();
                all_pages(async |paging| estate::visible_workspaces(app, &everything, &filter, paging).await)
                    .await?
                    .items
            }
        };
        all.retain(|it| scope.is_none_or(|scope| scope.holds(&it.name)));
        Ok(all)
    }

    /// Those that held a state at that time.
    pub async fn past_workspaces(&self, scope: Option<&Scope>, time: PastTime) -> Result<Page<PastWorkspace>> {
        let place = Whereabouts {
            project: scope.map(|it| it.project.to_string()),
            prefix: scope.and_then(|it| it.prefix.as_ref()).map(ToString::to_string),
        };
        let mut all = match self {
            Self::Server(client) => client.past_workspaces(&place, time).await?,
            Self::Database(app) => {
                let everything = ServerPermit::system().visibility();
                all_pages(async |paging| visible_past_workspaces(app, &everything, &place, time, paging).await).await?
            }
        };
        all.items.retain(|it| scope.is_none_or(|scope| scope.holds(&it.name)));
        Ok(all)
    }

    async fn versions(&self, target: &Target) -> Result<Vec<VersionInfo>> {
        let filter = VersionFilter::default();
        match self {
            Self::Server(client) => {
                Ok(client.list(&format!("{}/versions", workspace_path(target)), &filter, None).await?.items)
            }
            Self::Database(app) => {
                let permit = ServerPermit::system().on(target.clone());
                Ok(all_pages(async |paging| history::versions(app, &permit, &filter, paging).await).await?.items)
            }
        }
    }

    async fn state(&self, target: &Target, version: i64) -> Result<Bytes> {
        match self {
            Self::Server(client) => {
                let path = format!("{}/versions/{version}/state", workspace_path(target));
                Ok(client.send(client.request(Method::GET, &path)).await?.bytes().await?)
            }
            Self::Database(app) => {
                let permit = ServerPermit::system().on(target.clone());
                Ok(history::state(app, &permit, version).await.map_err(for_operator)?.value)
            }
        }
    }
}

/// A workspace to export, and the version that counts as its current one.
pub struct Wanted {
    pub project: String,
    pub name: String,
    pub version: i64,
}

/// What became of one workspace.
#[derive(Serialize)]
pub struct Report {
    pub workspace: String,
    /// Relative to the export's folder.
    pub files: Vec<String>,
    pub errors: Vec<String>,
}

pub struct Export<'a> {
    reader: Reader<'a>,
    dir: PathBuf,
    with_history: bool,
}

fn create_private(dir: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)
}

impl<'a> Export<'a> {
    /// `dir` must be new or empty: then no link leads out of it, and no older export shows through this one.
    pub fn new(reader: Reader<'a>, dir: PathBuf, with_history: bool) -> Result<Self> {
        let entries = create_private(&dir).and_then(|()| fs::read_dir(&dir));
        let mut entries = entries.with_context(|| format!("cannot use {} as a folder", dir.display()))?;
        ensure!(entries.next().is_none(), "{} is not empty; export into a new folder", dir.display());
        Ok(Self { reader, dir, with_history })
    }

    pub fn run(&self, workspaces: Vec<Wanted>) -> impl Stream<Item = Report> {
        let report_on = async |workspace: Wanted| {
            let name = format!("{}/{}", workspace.project, workspace.name);
            let mut report = Report { workspace: name, files: Vec::new(), errors: Vec::new() };
            if let Err(error) = self.save_workspace(&workspace, &mut report).await {
                report.errors.push(format!("{error:#}"));
            }
            report
        };
        stream::iter(workspaces).map(report_on).buffered(AT_ONCE)
    }

    async fn save_workspace(&self, workspace: &Wanted, report: &mut Report) -> Result<()> {
        // The names become a path, so a server's word for them is not enough.
        let target = Target::new(&workspace.project, &workspace.name)?;
        let mut versions = self.reader.versions(&target).await?;
        versions.retain(|it| it.version <= workspace.version);
        let current = versions.first().filter(|it| it.version == workspace.version);
        let current = current.with_context(|| format!("its version {} has been purged", workspace.version))?;
        let history = versions.iter().rev().filter(|_| self.with_history);
        let files = history.map(|it| (it, layout::exported_version(it.version)));
        for (version, file) in files.chain([(current, layout::EXPORTED_CURRENT.to_owned())]) {
            let file = format!("{target}/{file}");
            match self.save(&target, version, self.dir.join(&file)).await {
                Ok(()) => report.files.push(file),
                Err(error) => report.errors.push(format!("version {}: {error:#}", version.version)),
            }
        }
        Ok(())
    }

    async fn save(&self, target: &Target, version: &VersionInfo, path: PathBuf) -> Result<()> {
        let bytes = self.reader.state(target, version.version).await?;
        ensure!(sha256_hex(&bytes) == version.sha256, "the bytes that arrived do not have the recorded SHA-256");
        // An import takes this for the time of writing.
        let modified = version.created_at.into();
        let write = move || {
            let dir = path.parent().expect("it is below the export's folder");
            create_private(dir)?;
            // Mode 0600 from its first byte, and either whole or absent.
            let mut file = tempfile::NamedTempFile::new_in(dir)?;
            file.write_all(&bytes)?;
            file.as_file().set_modified(modified)?;
            file.as_file().sync_all()?;
            file.persist_noclobber(&path)?;
            File::open(dir)?.sync_all()
        };
        tokio::task::spawn_blocking(write).await?.context("cannot write the file")
    }
}
