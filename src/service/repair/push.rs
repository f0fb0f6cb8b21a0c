//! Storing a file that is sent through the REST API: a push, a forced push, or a version of an import.

use serde_json::json;

use super::replace::{clear_the_way, with_next_serial};
use crate::{
    api::{repair::UploadOptions, version::VersionInfo},
    authz::{Administer, Permit, Write},
    domain::{
        error::{Code, Error, Result},
        event::Event,
        text::{check_reason, shell_word},
        version::Origin,
        write_rule::{check_serial_leaves_room, check_succession},
    },
    engine::{contents, upload::Upload},
    service::{
        App,
        protocol::{
            locks,
            staleness::{self, Freshness},
            write::{Refused, keep_refused},
        },
    },
    store::Provenance,
    tfstate::Format,
};

const ACTION: &str = "version.upload";

/// Returns the file's version, and whether that is new. `force` and `verbatim` need `admin`.
pub async fn upload(
    app: &App,
    permit: &Permit<Write>,
    admin: Option<&Permit<Administer>>,
    sent: Upload,
    options: &UploadOptions,
) -> Result<(VersionInfo, bool)> {
    options.reason.as_deref().map(check_reason).transpose()?;
    if (options.force && options.verbatim) || (options.written_at.is_some() && !options.verbatim) {
        return Err(Error::invalid("force and verbatim exclude each other, and written_at needs verbatim."));
    }
    if options.refuse_stale && admin.is_some() {
        return Err(Error::invalid("refuse_stale goes with neither force nor verbatim."));
    }
    let _turn = app.engine.workers.turn_to_store(sent.size()).await;
    let mut workspace = locks::edit(app, permit).await?;
    let head = workspace.status.head.clone();
    if let Some(head) = head.as_ref().filter(|head| head.stored.sha256 == sent.sha256) {
        let info = workspace.version(head.stored.version).await?;
        workspace.confirm().await?;
        return Ok((info, false));
    }

    let force = options.force && admin.is_some();
    let is_renumbered = force && workspace.status.last_version > 0;
    let content = sent.content.clone();
    let file = if is_renumbered { with_next_serial(app, &mut workspace, sent.content).await? } else { sent };
    let document = file.content.document()?;
    if !is_renumbered || document.format == Format::Encrypted {
        check_serial_leaves_room(document.serial, head.as_ref())?;
    }
    // Only an admin's repair displaces a plan, or passes a freeze.
    if admin.is_none() {
        if let Some(lock) = &workspace.status.lock {
            return Err(lock.refusal(Code::Locked, "Wait for it to end."));
        }
        if let Some(freeze) = &workspace.status.freeze {
            return Err(freeze.refusal());
        }
    }
    clear_the_way(&mut workspace, options.expect_version).await?;

    let freshness = match check_succession(document.serial, &document.lineage, head.as_ref(), true) {
        Err(mut conflict) if admin.is_none() => {
            if let Some(head) = head.as_ref().filter(|_| conflict.code == Code::SerialConflict) {
                conflict.detail += &format!(
                    " `statehouse refused diff {}` shows what the file would change, and {} stores it all the same.",
                    shell_word(&permit.target().to_string()),
                    staleness::way_to_replace(permit.target(), head)
                );
            }
            Freshness::Stale(conflict, None)
        }
        _ if options.refuse_stale => staleness::judge(app, &mut workspace, &content).await?,
        _ => Freshness::Fresh(staleness::repeated_refusals(app, &mut workspace, &content).await?),
    };
    let settled = match freshness {
        Freshness::Fresh(repeated) => repeated,
        Freshness::Stale(refusal, base_version) => {
            let refused = Refused { upload: &file, refusal, lock_id: None, base_version };
            return Err(keep_refused(app, workspace, ACTION, refused).await?);
        }
    };

    let knows_head = options.refuse_stale || options.expect_version.is_some() || head.is_none();
    let provenance = Provenance {
        base_version: knows_head.then_some(workspace.status.head_version()),
        pushed: !options.verbatim,
        written_at: options.written_at,
        ..Provenance::repair(Origin::Import, &options.reason)
    };
    let stored = contents::append(&app.engine, &mut workspace, &file, provenance).await?;
    workspace.mark_promoted(&settled, stored.version).await?;
    let info = workspace.version(stored.version).await?;
    let details = json!({
        "version": info.version, "serial": info.serial, "force": force, "verbatim": options.verbatim,
        "reason": options.reason,
    });
    workspace.commit(Event::new(ACTION, details)).await?;
    Ok((info, true))
}
