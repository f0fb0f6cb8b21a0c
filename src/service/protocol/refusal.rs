//! Keeping a state that was refused. It may be the only record of what an apply created.

use uuid::Uuid;

use crate::{
    authz::MayWrite,
    domain::{
        error::{Error, Result},
        event::{AuditAction, Event},
        facts::RefusalFacts,
    },
    engine::{Editing, Upload},
    service::App,
    store::NewRefusedWrite,
};

/// A state that is not stored, with what is known of its sender.
pub(in crate::service) struct Refused<'a> {
    pub upload: &'a Upload,
    pub refusal: Error,
    pub lock_id: Option<&'a str>,
    pub base_version: Option<i64>,
}

/// Commits the state as a refused write, and returns the refusal to send.
pub(in crate::service) async fn keep_refused<A: MayWrite>(
    app: &App,
    mut workspace: Editing<'_, A>,
    action: AuditAction,
    refused: Refused<'_>,
) -> Result<Error> {
    let Refused { upload, mut refusal, lock_id, base_version } = refused;
    let document = upload.content.document()?;
    let sha256 = upload.sha256;
    let kept_before = workspace.renew_refused(&sha256, &refusal, app.limits()).await?;
    let id = kept_before.as_ref().map_or_else(Uuid::new_v4, |it| it.id);
    if kept_before.is_none() {
        let sealed = workspace.seal_refused(id, upload).await?;
        let new = NewRefusedWrite { id, document, sha256, refusal: &refusal, lock_id, base_version, sealed };
        workspace.insert_refused(new, app.limits()).await?;
    }
    workspace.note_refusal().await?;

    refusal.detail += &format!(" The state that you sent is kept as refused write {id}.");
    let facts = RefusalFacts {
        refused_write: Some(id),
        new_serial: kept_before.is_none_or(|it| it.is_news).then_some(document.serial),
        ..RefusalFacts::new(action.name(), &refusal)
    };
    workspace.commit(Event::Refusal(facts)).await?;
    app.metrics.refused_write(refusal.code);
    Ok(Error { audited: true, kept_as: Some(id), ..refusal })
}
