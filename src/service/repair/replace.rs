//! Puts another state in the head's place. It appends a version, and never rewrites history.

use std::sync::Arc;

use crate::{
    api::{
        estate::{Affected, Dependency},
        repair::{OTHER_LINEAGE, Repair, Repaired},
    },
    authz::{Administer, MayWrite},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        facts::Appended,
        write_rule::check_serial_leaves_room,
    },
    engine::{Content, Editing, Upload},
    service::naming::check_name_is_usable,
    store::{Edit, Provenance, Workspace},
    tfstate::{Format, diff::Diff, ownership::Ownership},
};

/// Checks that the head is the `expected` one, and that no run is writing. A plan's lock gives way.
pub(super) async fn clear_the_way<A: MayWrite>(
    workspace: &mut Workspace<'_, A, Edit>,
    expected: Option<i64>,
) -> Result<()> {
    check_name_is_usable(workspace)?;
    let current = workspace.status.head_version();
    if let Some(expected) = expected
        && expected != current
    {
        let detail = format!(
            "The current version is {current}, not the expected {expected}. Look at what changed, and try again."
        );
        return Err(Error::new(Code::HeadMoved, detail));
    }
    workspace.enter(Intent::Repair).await?;
    Ok(())
}

/// The same state under a serial above every earlier one, so that saved plans are stale and the next apply works.
pub(super) async fn with_next_serial<A>(workspace: &mut Editing<'_, A>, content: Arc<Content>) -> Result<Upload> {
    let mut highest = workspace.status.highest_serial;
    // Refused writes count, since their `errored.tfstate` may still be lying around. One with an absurd serial does
    // not, or it would use up the range.
    for refused in workspace.refused_writes().await? {
        if check_serial_leaves_room(refused.serial, workspace.status.head.as_ref()).is_ok() {
            highest = highest.max(refused.serial);
        }
    }
    let serial = highest.checked_add(1).ok_or_else(|| Error::invalid("No higher serial is left."))?;
    let size = content.bytes.len();
    workspace.room.compute(size, move || Ok(Upload::of(content.document()?.with_serial(serial)?))).await
}

/// A state that is ready to take the head's place.
pub(super) struct Replacement {
    upload: Upload,
    /// What it will do.
    pub report: Repaired,
}

impl Replacement {
    /// Of the head's `consumers`, the report names those that are affected.
    pub async fn prepare(
        workspace: &mut Editing<'_, Administer>,
        content: Arc<Content>,
        request: &Repair,
        consumers: &[Dependency],
    ) -> Result<Self> {
        let mut warnings = Vec::new();
        match clear_the_way(workspace, request.expect_version).await {
            // The lock may have ended by the time that the preview has been read.
            Err(locked) if locked.code == Code::Locked && request.dry_run => warnings.push(locked.detail),
            outcome => outcome?,
        }
        let upload = with_next_serial(workspace, content).await?;
        let document = upload.content.document()?;
        if document.format == Format::Encrypted {
            warnings.push(KEEPS_ITS_SERIAL.into());
        }
        if workspace.status.head.as_ref().is_some_and(|head| head.lineage != document.lineage) {
            warnings.push(OTHER_LINEAGE.into());
        }

        let (diff, ownership) = compare_with_head(workspace, upload.content.clone()).await?;
        let report = Repaired {
            dry_run: request.dry_run,
            previous_version: workspace.status.head_version(),
            source_version: None,
            version: workspace.status.last_version + 1,
            serial: document.serial,
            consumers: Affected::by(&diff, consumers),
            diff,
            forgets: ownership.forgets,
            reclaims: ownership.reclaims,
            warnings,
        };
        Ok(Self { upload, report })
    }

    /// Makes it the head. The caller commits.
    pub async fn append(
        &self,
        workspace: &mut Editing<'_, Administer>,
        provenance: Provenance<'_>,
    ) -> Result<Appended> {
        let provenance = Provenance { base_version: Some(self.report.previous_version), ..provenance };
        workspace.append(&self.upload, provenance).await
    }
}

const KEEPS_ITS_SERIAL: &str =
    "An encrypted state keeps its own serial, so plans saved earlier may not be detected as stale. Discard them.";

async fn compare_with_head(workspace: &mut Editing<'_, Administer>, after: Arc<Content>) -> Result<(Diff, Ownership)> {
    let before = match workspace.load_head().await {
        // Rolling back past damage is what a repair is for.
        Err(error) if error.code == Code::Damaged => {
            return Ok((Diff::unavailable(error.detail), Ownership::default()));
        }
        outcome => outcome?,
    };
    let compare = move || {
        let before = before.as_deref().map(Content::document).transpose()?;
        let after = after.document()?;
        Ok((Diff::between(before, after, false), Ownership::between(before, after)))
    };
    workspace.inspect(compare).await
}
