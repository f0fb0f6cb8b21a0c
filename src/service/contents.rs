//! Between a version and its bytes: rebuilding one from its objects, and storing a new one.

use std::sync::Arc;

use super::{
    App,
    budget::{Reservation, SMALL_STATE},
    cache::Content,
    upload::Upload,
    webhooks::announce_version,
};
use crate::{
    api::version::RefusedWrite,
    authz::{Administer, MayWrite},
    codec::{
        chain::{Link, next_base},
        keys::DataKey,
        object::{Base, Place, Slot},
    },
    domain::{
        error::{Code, Error, Result},
        version::{Head, Origin, Stored},
    },
    store::{Edit, Mode, NewVersion, Provenance, SealedLink, Status, Workspace},
    tfstate::{Format, changes::Summary, index::IndexChange},
};

pub fn place(workspace: uuid::Uuid, stored: Stored) -> Place {
    Place { workspace, slot: Slot::Version(stored.version), size: stored.size, sha256: stored.sha256 }
}

pub async fn data_key(app: &App, status: &Status) -> Result<DataKey> {
    let wrapped =
        status.key.as_ref().ok_or_else(|| Error::new(Code::Damaged, "The workspace's data key is missing."))?;
    Ok(app.keyring.unwrap(status.id, wrapped).await?.data_key())
}

/// The workspace's key, which its first object creates.
pub async fn sealing_key<A: MayWrite>(app: &App, workspace: &mut Workspace<'_, A, Edit>) -> Result<DataKey> {
    if workspace.status.key.is_none() && workspace.status.last_version == 0 {
        workspace.insert_key(app.keyring.new_key(workspace.status.id).await?).await?;
    }
    data_key(app, &workspace.status).await
}

/// The verified bytes of a version. The caller audits any that leave the server.
pub async fn load<A, M: Mode>(app: &App, workspace: &mut Workspace<'_, A, M>, stored: Stored) -> Result<Arc<Content>> {
    let id = workspace.status.id;
    if let Some(content) = app.cache.get(id, stored.sha256) {
        return Ok(content);
    }
    let chain = workspace.chain(stored.version).await?;
    workspace.rest();
    let key = data_key(app, &workspace.status).await?;
    let size = chain.iter().map(|object| object.link.stored.size).fold(0, usize::saturating_add);
    let content = app.workers.run(size, move || rebuild(&key, place(id, stored), chain)).await?;
    app.cache.insert(id, stored.sha256, content.clone());
    Ok(content)
}

pub async fn load_if_any<A, M: Mode>(
    app: &App,
    workspace: &mut Workspace<'_, A, M>,
    stored: Option<Stored>,
) -> Result<Option<Arc<Content>>> {
    match stored {
        Some(stored) => load(app, workspace, stored).await.map(Some),
        None => Ok(None),
    }
}

pub async fn load_refused<A, M: Mode>(
    app: &App,
    workspace: &mut Workspace<'_, A, M>,
    refused: &RefusedWrite,
) -> Result<Arc<Content>> {
    let place = Place { slot: Slot::RefusedWrite(refused.id), ..place(workspace.status.id, refused.stored()) };
    let (sealed, key) = (workspace.refused_object(refused.id).await?, data_key(app, &workspace.status).await?);
    workspace.rest();
    let open = move || {
        let bytes = place.open(&key, sealed, None)?;
        place.verify(&bytes).map(|()| Content::new(bytes.into()))
    };
    app.workers.run(place.size, open).await
}

/// Waits for memory without holding a connection, where no transaction needs one.
pub async fn reserve<A, M: Mode>(app: &App, workspace: &mut Workspace<'_, A, M>, size: usize) -> Result<Reservation> {
    workspace.rest();
    app.budget.reserve(size).await
}

/// Stores a version again, as a delta against `base` or as a keyframe.
pub async fn rebase(
    app: &App,
    workspace: &mut Workspace<'_, Administer, Edit>,
    stored: Stored,
    base: Option<Stored>,
) -> Result<()> {
    let (content, below) = (load(app, workspace, stored).await?, load_if_any(app, workspace, base).await?);
    let (place, key, base) =
        (place(workspace.status.id, stored), data_key(app, &workspace.status).await?, base.map(|base| base.version));
    let seal = move || {
        place.seal(
            &key,
            &content.bytes,
            base.zip(below.as_ref()).map(|(version, below)| Base { version, content: &below.bytes }),
        )
    };
    let sealed = app.workers.run(stored.size, seal).await?;
    workspace.replace_object(stored.version, base, sealed).await
}

pub fn rebuild(key: &DataKey, wanted: Place, chain: Vec<SealedLink>) -> Result<Arc<Content>> {
    let mut latest: Option<(i64, Vec<u8>)> = None;
    for SealedLink { link, sealed } in chain {
        let base = latest.as_ref().map(|(version, content)| Base { version: *version, content });
        latest = Some((link.stored.version, place(wanted.workspace, link.stored).open(key, sealed, base)?));
    }
    let (_, bytes) = latest.unwrap_or_default();
    wanted.verify(&bytes)?;
    Ok(Content::new(bytes.into()))
}

/// Damage to older versions must not stop a new one from being stored.
pub fn unless_damaged<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.code == Code::Damaged => {
            tracing::error!(error = error.report(), "a write found damage, and builds on none of it");
            Ok(None)
        }
        outcome => outcome.map(Some),
    }
}

async fn choose_base<A>(
    app: &App,
    workspace: &mut Workspace<'_, A, Edit>,
    key: &DataKey,
    head: &Head,
    size: usize,
) -> Result<Option<(Link, Arc<Content>)>> {
    let mut chain = workspace.chain(head.stored.version).await?;
    let links: Vec<_> = chain.iter().map(|object| object.link).collect();
    let Some(base) = next_base(&links) else { return Ok(None) };
    // Reading a version must not cost much more than its own size.
    if chain.iter().any(|object| object.link.stored.size / 2 > size) {
        return Ok(None);
    }
    // The cache may hold a base that is damaged on disk, and a delta against that would be lost with it.
    let mut below = None;
    for SealedLink { link, sealed } in chain.iter_mut().take_while(|it| it.link.stored.version <= base.stored.version) {
        place(workspace.status.id, link.stored).unseal(key, sealed, below)?;
        below = Some(link.stored.version);
    }
    drop(chain);
    let content = load(app, workspace, base.stored).await?;
    // A new anchor is the next writes' base, and the cache need not keep the older ones.
    links
        .iter()
        .filter(|_| base.stored == links[0].stored)
        .for_each(|link| app.cache.remove(workspace.status.id, link.stored.sha256));
    Ok(Some((base, content)))
}

/// Stores `upload` as the next version, and makes it the head.
pub async fn append<A: MayWrite>(
    app: &App,
    workspace: &mut Workspace<'_, A, Edit>,
    upload: &Upload,
    provenance: Provenance<'_>,
) -> Result<Stored> {
    let (id, head, document) = (workspace.status.id, workspace.status.head.clone(), upload.content.document()?);
    let stored =
        Stored { version: workspace.status.last_version + 1, size: document.bytes().len(), sha256: upload.sha256 };
    let key = sealing_key(app, workspace).await?;

    let (mut base, mut previous) = (None, None);
    let _room_for_head;
    // An envelope shares nothing with the one before it.
    if let Some(head) = head.as_ref().filter(|_| document.format != Format::Encrypted) {
        // An upload's share of memory covers a head of about its own size. Other repairs reserve for the head.
        if matches!(provenance.origin, Origin::Write | Origin::Import)
            && head.stored.size > SMALL_STATE.max(stored.size * 2)
        {
            _room_for_head = app.budget.reserve(head.stored.size / 2).await?;
        }

        if let Some(count) = head.resources {
            previous = unless_damaged(load(app, workspace, head.stored).await)?.map(|content| (content, count));
        }
        base = unless_damaged(choose_base(app, workspace, &key, head, stored.size).await)?.flatten();
    }
    let base_link = base.as_ref().map(|(link, _)| link.stored);
    let size = stored.size.max(head.as_ref().map_or(0, |head| head.stored.size));

    let bytes = upload.content.bytes.clone();
    let sealing = app.workers.run(size, move || {
        let base = base.as_ref().map(|(link, content)| Base { version: link.stored.version, content: &content.bytes });
        place(id, stored).seal(&key, &bytes, base)
    });
    let (content, is_first, fingerprint) = (upload.content.clone(), head.is_none(), app.fingerprinter());
    let is_indexed = workspace.status.indexed_version == Some(workspace.status.head_version());
    let comparing = app.workers.run(size, move || {
        let after = content.document()?;
        let before = previous.as_ref().map(|(before, count)| before.document().map(|it| (it, *count))).transpose()?;
        Ok(match before {
            Some(_) if is_indexed => IndexChange::between(before, after, &fingerprint),
            None if is_first => IndexChange::between(None, after, &fingerprint),
            Some(_) => (Summary::between(before, after), IndexChange::whole(after, &fingerprint)),
            None => (Summary::alone(after), IndexChange::whole(after, &fingerprint)),
        })
    });
    let (sealed, (summary, index)) = tokio::try_join!(sealing, comparing)?;
    announce_version(workspace, stored.version, document.serial, provenance.origin, &summary).await?;

    let same_run = |head: &&Head| provenance.lock.is_some_and(|lock| head.was_written_under(lock));
    let run = head.as_ref().filter(same_run).map_or(stored.version, |head| head.run);
    let base = base_link.map(|base| base.version);
    workspace.append(NewVersion { stored, run, document, summary, index, provenance, base, sealed }).await?;

    // Safe before the commit: the cache only maps a hash to its bytes.
    if let Some(head) = head.filter(|head| base_link != Some(head.stored)) {
        app.cache.remove(id, head.stored.sha256);
    }
    app.cache.insert(id, stored.sha256, upload.content.clone());
    Ok(stored)
}
