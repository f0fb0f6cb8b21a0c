//! Puts another state in the head's place. It appends a version, and never rewrites history.

use std::sync::Arc;

use crate::{
    api::{
        estate::{Affected, Dependency},
        repair::{HOLDS_MARKER, OTHER_LINEAGE, OwnedElsewhere, Repair, Repaired},
    },
    authz::{Administer, Browse, MayWrite, Permit, Principal},
    domain::{
        admission::Intent,
        error::{Code, Error, Result},
        facts::Appended,
        names::Target,
        write_rule::check_serial_leaves_room,
    },
    engine::{Content, Editing, Upload},
    service::{App, estate, naming::check_name_is_usable},
    store::{Edit, Provenance, Workspace},
    tfstate::{
        Format, diff::Diff, index::Fingerprint, leak::holds_marker, ownership::Ownership,
        review::outline::PlannedObject,
    },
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
            "The current version is {current}, not the expected {expected}. Look at what changed in {}, and try again.",
            workspace.permit.target()
        );
        return Err(Error::new(Code::HeadMoved, detail));
    }
    workspace.enter(Intent::Repair).await?;
    Ok(())
}

/// A lock may have ended by the time that a preview has been read, so in a dry run it is only a warning.
pub(super) async fn clear_or_warn(
    workspace: &mut Workspace<'_, Administer, Edit>,
    expected: Option<i64>,
    dry_run: bool,
) -> Result<Option<String>> {
    match clear_the_way(workspace, expected).await {
        Err(locked) if locked.code == Code::Locked && dry_run => Ok(Some(locked.detail)),
        outcome => outcome.map(|()| None),
    }
}

/// A client would take a marker for the real value, and could write it to the infrastructure.
pub(super) fn check_redaction_is_allowed(name: &str, is_redacted: bool, is_allowed: bool) -> Result<()> {
    if is_redacted && !is_allowed {
        let detail = format!("{name} is redacted. {HOLDS_MARKER} To use it all the same, pass --allow-redacted.");
        return Err(Error::new(Code::Redacted, detail));
    }
    Ok(())
}

/// Whether a file that was sent in has a marker from this workspace's history, as one pulled from there does.
pub(super) async fn holds_redaction<A>(workspace: &mut Editing<'_, A>, content: &Arc<Content>) -> Result<bool> {
    let (size, content) = (content.bytes.len(), content.clone());
    let search = move || Ok(holds_marker(content.document()?.text()));
    Ok(workspace.room.compute(size, search).await? && workspace.has_redacted_states().await?)
}

/// A repair with `allow_redacted` makes it so.
pub(super) async fn head_is_redacted(workspace: &mut Workspace<'_, Administer, Edit>) -> Result<bool> {
    match workspace.status.head_version() {
        0 => Ok(false),
        version => Ok(workspace.version(version).await?.redacted),
    }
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

/// The other workspaces that a repair concerns, as far as its caller may see them. They are looked up while no row is
/// locked.
pub(super) struct Onlookers<'a> {
    app: &'a App,
    principal: &'a Principal,
    target: &'a Target,
    consumers: Vec<Dependency>,
}

impl<'a> Onlookers<'a> {
    pub async fn of(app: &'a App, principal: &'a Principal, permit: &'a Permit<Administer>) -> Result<Self> {
        let consumers = estate::consumers(app, &principal.visibility::<Browse>()?, permit.target()).await?;
        Ok(Self { app, principal, target: permit.target(), consumers })
    }

    /// The report, with the other owners of its objects.
    pub async fn complete(&self, replacement: Replacement) -> Result<Repaired> {
        let owners = estate::other_owners(self.app, self.principal, self.target, &replacement.objects).await?;
        let owned = owners.into_iter().map(|(object, owner)| OwnedElsewhere { address: object.address.clone(), owner });
        Ok(Repaired { owned_elsewhere: owned.collect(), ..replacement.report })
    }
}

/// A state that is ready to take the head's place.
pub(super) struct Replacement {
    upload: Upload,
    /// In a dry run: those that it forgets or reclaims.
    objects: Vec<PlannedObject>,
    /// What it will do.
    pub report: Repaired,
}

impl Replacement {
    pub async fn prepare(
        workspace: &mut Editing<'_, Administer>,
        content: Arc<Content>,
        request: &Repair,
        onlookers: &Onlookers<'_>,
    ) -> Result<Self> {
        let mut warnings = Vec::from_iter(clear_or_warn(workspace, request.expect_version, request.dry_run).await?);
        let upload = with_next_serial(workspace, content).await?;
        let document = upload.content.document()?;
        if document.format == Format::Encrypted {
            warnings.push(KEEPS_ITS_SERIAL.into());
        }
        if workspace.status.head.as_ref().is_some_and(|head| head.lineage != document.lineage) {
            warnings.push(OTHER_LINEAGE.into());
        }

        let fingerprint = request.dry_run.then(|| onlookers.app.engine.fingerprinter());
        let (diff, ownership) = compare_with_head(workspace, upload.content.clone(), fingerprint).await?;
        let report = Repaired {
            dry_run: request.dry_run,
            previous_version: workspace.status.head_version(),
            source_version: None,
            version: workspace.status.last_version + 1,
            serial: document.serial,
            consumers: Affected::by(&diff, &onlookers.consumers),
            diff,
            forgets: ownership.forgets,
            reclaims: ownership.reclaims,
            owned_elsewhere: Vec::new(),
            redacted: false,
            warnings,
        };
        Ok(Self { upload, objects: ownership.objects, report })
    }

    /// Says whether it is made from a redacted state.
    pub fn set_redacted(&mut self, is_redacted: bool) {
        self.report.redacted = is_redacted;
        self.report.warnings.extend(is_redacted.then(|| HOLDS_MARKER.to_owned()));
    }

    /// Makes it the head. The caller commits.
    pub async fn append(
        &self,
        workspace: &mut Editing<'_, Administer>,
        provenance: Provenance<'_>,
    ) -> Result<Appended> {
        let provenance = Provenance {
            base_version: Some(self.report.previous_version),
            redacted: self.report.redacted,
            ..provenance
        };
        workspace.append(&self.upload, provenance).await
    }
}

const KEEPS_ITS_SERIAL: &str =
    "An encrypted state keeps its own serial, so plans saved earlier may not be detected as stale. Discard them.";

async fn compare_with_head(
    workspace: &mut Editing<'_, Administer>,
    after: Arc<Content>,
    fingerprint: Option<impl Fingerprint + Send + 'static>,
) -> Result<(Diff, Ownership)> {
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
        Ok((
            Diff::between(before, after, false),
            Ownership::between(before, after, fingerprint.as_ref().map(|it| it as _)),
        ))
    };
    workspace.inspect(compare).await
}
