//! Storing a file that is sent through the REST API: a push, a forced push, or a version of an import.

use super::replace::{clear_the_way, holds_redaction, with_next_serial};
use crate::{
    api::{repair::UploadOptions, version::VersionInfo},
    authz::{Administer, Permit, Write},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        event::{AuditAction, Event},
        names::Target,
        text::{check_reason, shell_word},
        version::{Head, Origin},
        write_rule::{check_serial_leaves_room, check_succession},
    },
    engine::{Held, Reservation, Upload},
    service::{
        App,
        protocol::{
            refusal::{Refused, keep_refused},
            staleness::{self, Against, Freshness},
        },
    },
    store::Provenance,
    tfstate::Format,
};

pub enum Pushed {
    Stored(VersionInfo),
    /// The file is the current version already.
    Unchanged(VersionInfo),
}

/// `admin` is given exactly if the options ask for `force` or `verbatim`.
pub async fn upload(
    app: &App,
    permit: &Permit<Write>,
    admin: Option<&Permit<Administer>>,
    sent: Held<Upload>,
    options: &UploadOptions,
) -> Result<Pushed> {
    let is_repair = admin.is_some();
    check_options(options, is_repair)?;
    let Held { value: sent, mut room } = sent;
    loop {
        let outcome = try_upload(app, permit, &mut room, sent.clone(), options, is_repair).await;
        if !room.fell_short() {
            return outcome;
        }
    }
}

async fn try_upload(
    app: &App,
    permit: &Permit<Write>,
    room: &mut Reservation,
    sent: Upload,
    options: &UploadOptions,
    is_repair: bool,
) -> Result<Pushed> {
    let mut workspace = app.engine.edit(permit, room).await?;
    let head = workspace.status.head.clone();
    if let Some(head) = &head
        && head.stored.sha256 == sent.sha256
    {
        let info = workspace.version(head.stored.version).await?;
        workspace.confirm().await?;
        return Ok(Pushed::Unchanged(info));
    }

    let force = options.force && is_repair;
    let is_renumbered = force && workspace.status.last_version > 0;
    let as_sent = sent.content.clone();
    let file = if is_renumbered { with_next_serial(&mut workspace, sent.content).await? } else { sent };
    let document = file.content.document()?;
    // An encrypted state cannot be renumbered.
    if !is_renumbered || document.format == Format::Encrypted {
        check_serial_leaves_room(document.serial, head.as_ref())?;
    }
    if !is_repair && let Err(refusal) = workspace.admit(Intent::Push) {
        // A lock or a freeze will end, and the file can be sent again. A protection stays, so an admin must get it.
        if refusal.code != Code::Protected {
            return Err(refusal);
        }
        let refused = Refused { upload: &file, refusal, lock_id: None, base_version: None };
        return Err(keep_refused(app, workspace, AuditAction::VersionUpload, refused).await?);
    }
    clear_the_way(&mut workspace, options.expect_version).await?;

    let freshness = match check_succession(document.serial, &document.lineage, head.as_ref(), true) {
        Err(conflict) if !is_repair => {
            Freshness::Stale { refusal: with_way_on(conflict, permit.target(), head.as_ref()), base_version: None }
        }
        _ if options.refuse_stale => {
            staleness::judge(app, &mut workspace, &as_sent, Against::RefusedWritesAndHistory).await?
        }
        _ => Freshness::Fresh { repeated: staleness::repeated_refusals(app, &mut workspace, &as_sent).await? },
    };
    let repeated = match freshness {
        Freshness::Fresh { repeated } => repeated,
        Freshness::Stale { refusal, base_version } => {
            let refused = Refused { upload: &file, refusal, lock_id: None, base_version };
            return Err(keep_refused(app, workspace, AuditAction::VersionUpload, refused).await?);
        }
    };

    let knows_head = options.refuse_stale || options.expect_version.is_some() || head.is_none();
    let provenance = Provenance {
        base_version: knows_head.then_some(workspace.status.head_version()),
        pushed: !options.verbatim,
        redacted: holds_redaction(&mut workspace, &file.content).await?,
        written_at: options.written_at,
        ..Provenance::repair(Origin::Import, &options.reason)
    };
    let appended = workspace.append(&file, provenance).await?;
    workspace.mark_promoted(&repeated, appended.version).await?;
    let info = workspace.version(appended.version).await?;
    let event = Event::VersionUpload { appended, force, verbatim: options.verbatim, reason: options.reason.clone() };
    workspace.commit(event).await?;
    Ok(Pushed::Stored(info))
}

fn check_options(options: &UploadOptions, is_repair: bool) -> Result<()> {
    options.reason.as_deref().map(check_reason).transpose()?;
    if (options.force && options.verbatim) || (options.written_at.is_some() && !options.verbatim) {
        return Err(Error::invalid("force and verbatim exclude each other, and written_at needs verbatim."));
    }
    if options.refuse_stale && is_repair {
        return Err(Error::invalid("refuse_stale goes with neither force nor verbatim."));
    }
    Ok(())
}

/// Tells the sender of a file with too low a serial how to go on.
fn with_way_on(mut conflict: Error, target: &Target, head: Option<&Head>) -> Error {
    if let Some(head) = head
        && conflict.code == Code::SerialConflict
    {
        conflict.detail += &format!(
            " `statehouse refused diff {0}` shows what the file would change. `statehouse refused merge {0} --base N` \
             keeps its changes and the current state's, if it was made from version N. And {1} stores it all the same.",
            shell_word(&target.to_string()),
            staleness::way_to_replace(target, head)
        );
    }
    conflict
}
