//! Renaming, deleting, restoring and purging. A GET previews one, and a POST to the same address does it.

use askama::Template;
use axum::{Router, extract::State, response::Response, routing::get};
use serde::Deserialize;

use super::{
    frame::Frame,
    header::Header,
    input::Input,
    preview::{ALLOW_REDACTED, Preview, at_redaction_box, confirmed_reason, confirmed_repair, done, obstacle},
    receipt::Acted,
    show::name_within,
};
use crate::{
    api::{
        estate::Affected, page::Paging, phrasing::STATE_ONLY, repair::HOLDS_MARKER, version::VersionFilter,
        workspace::Rename,
    },
    authz::{Administer, Browse, Permit, Write},
    domain::{
        cloud::cloud_name,
        error::{Code, Error, Result},
    },
    http::shared::Shared,
    service::{
        App,
        estate::{self, projects},
        history::{self, prune},
        repair::{delete, lifecycle},
    },
};

const RENAME: &str = "Rename";
const LESS_PROTECTED: &str = "The new name would be less protected. Give it the same protections and policies first. \
                              Or an admin of the whole project can tick the box above.";
const PURGE_LEAVES: &str = "Exports and database backups still hold it.";

type Admin = Permit<Administer>;

pub fn routes() -> Router<Shared> {
    Router::new()
        .route("/rename", get(preview_rename).post(rename))
        .route("/delete", get(preview_delete).post(delete))
        .route("/restore", get(preview_restore).post(restore))
        .route("/purge", get(preview_purge).post(purge))
}

/// The workspaces that can no longer read this one once it is renamed or deleted.
async fn cut_off(app: &App, frame: &Frame, header: &Header) -> Result<Vec<Affected>> {
    let consumers = estate::consumers(app, &frame.principal.visibility::<Browse>()?, &header.target).await?;
    Ok(consumers.into_iter().map(Affected::wholly).collect())
}

#[derive(Template)]
#[template(path = "parts/rename.html")]
struct RenameForm<'a> {
    frame: &'a Frame,
    header: &'a Header,
}

fn rename_request(frame: &Frame, permit: &Admin, reason: Option<&str>) -> Rename {
    Rename {
        name: name_within(&permit.target().project, frame.fields.get("name")),
        unprotect: frame.fields.get("unprotect") == "true",
        reason: reason.map(str::to_owned),
        dry_run: reason.is_none(),
    }
}

async fn preview_rename(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let obstacle = obstacle(&header.target, header.obstacles.to_rename);
    let preview = async {
        if obstacle.is_some() || frame.fields.get("name").is_empty() {
            return Ok(Preview { obstacle, awaits_choices: true, ..Preview::new(&header, RENAME, &[]) });
        }
        let to = match lifecycle::rename(&app, &frame.principal, &permit, rename_request(&frame, &permit, None)).await {
            Err(error) if error.code == Code::Protected => return Err(Error::new(Code::Protected, LESS_PROTECTED)),
            outcome => outcome?,
        };
        let effects = [
            &format!("It becomes {}, with its history.", to.target()),
            "Runs that use the old name will be refused until their backend has the new one.",
            "Access and protections follow the globs that match the new name.",
        ];
        let consumers = cut_off(&app, &frame, &header).await?;
        Ok(Preview {
            consumers,
            fields: frame.fields.only(&["name", "unprotect"]),
            ..Preview::new(&header, RENAME, &effects)
        })
    };
    Preview::show_with_choices(preview.await, &frame, &header, RENAME, RenameForm { frame: &frame, header: &header })
}

async fn rename(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    let request = rename_request(&frame, &permit, Some(confirmed_reason(&frame)?));
    let to = lifecycle::rename(&app, &frame.principal, &permit, request).await?;
    let name = cloud_name(&to.target().workspace);
    let said = format!(
        "Renamed. Change the backend's address, and run init -reconfigure. A cloud or remote block calls it {name}."
    );
    done(&app, &to, &said).await
}

async fn preview_delete(State(app): State<Shared>, frame: Frame, permit: Permit<Browse>) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let obstacle = obstacle(&header.target, header.obstacles.to_delete);
    if header.info.is_stateless() {
        frame.principal.permit::<Write>(permit.target())?;
        let preview =
            Preview::new(&header, "Delete", &["It holds no state. This removes its name and its tags, for good."]);
        return Preview { obstacle, ..preview }.show(&frame, &header);
    }
    let permit: Admin = frame.principal.permit(permit.target())?;
    if header.info.version.is_none() {
        let obstacle = Some("It holds no state to delete.".to_owned());
        return Preview { obstacle, ..Preview::new(&header, "Delete", &[]) }.show(&frame, &header);
    }
    let days = projects::read(&app, &frame.principal.browse_project(&permit.target().project)?).await?.purge_after_days;
    let kept = format!("It can be restored for {days} days. Then its history is purged for good.");
    let orphans = match header.info.resources {
        Some(0) => None,
        Some(count) => Some(format!("Instances that will be orphaned, not destroyed: {count}.")),
        None => Some("Its instances will be orphaned, not destroyed.".to_owned()),
    };
    let effects = ["It will read as having no state, and the next plan will create everything.", &kept];
    let consumers = cut_off(&app, &frame, &header).await?;
    Preview { obstacle, warnings: Vec::from_iter(orphans), consumers, ..Preview::new(&header, "Delete", &effects) }
        .show(&frame, &header)
}

async fn delete(State(app): State<Shared>, frame: Frame, permit: Permit<Write>) -> Acted {
    if !estate::describe(&app, &permit).await?.is_stateless() {
        frame.principal.permit::<Administer>(permit.target())?;
    }
    delete::delete(&app, &permit, None, Some(confirmed_reason(&frame)?)).await?;
    done(&app, &permit, "Deleted.").await
}

fn not_deleted(header: &Header, title: &str) -> Preview {
    Preview { obstacle: Some(format!("{} is not deleted.", header.target)), ..Preview::new(header, title, &[]) }
}

async fn preview_restore(State(app): State<Shared>, frame: Frame, permit: Admin) -> Result<Response> {
    let header = Header::load(&app, &frame, &permit).await?;
    let newest = history::versions(&app, &permit, &VersionFilter::default(), &Paging::first(1)).await?.items.pop();
    let Some(it) = newest.filter(|_| header.info.deleted_at.is_some()) else {
        return not_deleted(&header, "Restore").show(&frame, &header);
    };
    let count = it.resources.map(|count| format!(" Its instances: {count}.")).unwrap_or_default();
    let returns = format!(
        "Version {}, by {}, becomes current again, and the purge is called off.{count}",
        it.version,
        it.author()
    );
    Preview {
        obstacle: obstacle(&header.target, header.obstacles.to_repair),
        warnings: it.redacted.then(|| HOLDS_MARKER.to_owned()).into_iter().collect(),
        option: it.redacted.then_some(ALLOW_REDACTED),
        ..Preview::new(&header, "Restore", &[&returns, STATE_ONLY])
    }
    .show(&frame, &header)
}

async fn restore(State(app): State<Shared>, frame: Frame, permit: Admin) -> Acted {
    let repair = confirmed_repair(&frame)?;
    at_redaction_box(lifecycle::restore(&app, &permit, repair.reason.as_deref(), repair.allow_redacted).await)?;
    done(&app, &permit, "Restored.").await
}

#[derive(Deserialize)]
struct Doomed {
    /// None for the whole of a deleted workspace.
    version: Option<i64>,
}

async fn preview_of_version_purge(app: &App, header: &Header, permit: &Admin, version: i64) -> Result<Preview> {
    let it = prune::purge_version(app, permit, version, None, true).await?;
    let texts = |ids: &[uuid::Uuid]| ids.iter().map(ToString::to_string).collect::<Vec<_>>();
    let lists = [
        ("These refused writes have the same content, and go with it:", texts(&it.refused_writes)),
        ("These plans lose their files and values:", texts(&it.plans)),
        ("These versions have the same content, and stay:", it.copies.iter().map(i64::to_string).collect()),
        ("These later plans keep their values:", texts(&it.other_plans)),
    ];
    let effects = ["This removes the version for good. The record of who changed which addresses stays.", PURGE_LEAVES];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty()).collect();
    Ok(Preview { lists, ..Preview::new(header, format!("Purge version {version}"), &effects) })
}

async fn preview_purge(
    State(app): State<Shared>,
    frame: Frame,
    permit: Admin,
    Input(doomed): Input<Doomed>,
) -> Result<Response> {
    const TITLE: &str = "Purge the workspace";
    let header = Header::load(&app, &frame, &permit).await?;
    if let Some(version) = doomed.version {
        let preview = preview_of_version_purge(&app, &header, &permit, version).await?;
        return Preview { fields: frame.fields.only(&["version"]), ..preview }.show(&frame, &header);
    }
    if header.info.deleted_at.is_none() {
        return not_deleted(&header, TITLE).show(&frame, &header);
    }
    let refused = header.info.refused_writes;
    let refused =
        (refused > 0).then(|| format!("Refused writes that go with it, and that no one has looked after: {refused}."));
    let effects =
        ["This removes all its versions, refused writes and plans for good. It cannot be restored.", PURGE_LEAVES];
    let obstacle = obstacle(&header.target, header.obstacles.to_purge);
    Preview { obstacle, warnings: Vec::from_iter(refused), ..Preview::new(&header, TITLE, &effects) }
        .show(&frame, &header)
}

async fn purge(State(app): State<Shared>, frame: Frame, permit: Admin, Input(doomed): Input<Doomed>) -> Acted {
    let reason = Some(confirmed_reason(&frame)?);
    match doomed.version {
        Some(version) => _ = prune::purge_version(&app, &permit, version, reason, false).await?,
        None => delete::purge_now(&app, &permit, reason).await?,
    }
    done(&app, &permit, "Purged.").await
}
