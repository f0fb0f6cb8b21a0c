//! Between a version and its bytes: rebuilding one from its objects, and storing a new one.

use std::sync::Arc;

use serde_json::json;

use super::{
    Engine,
    budget::{Reservation, SMALL_STATE},
    cache::Content,
    upload::Upload,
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
        topic::Topic,
        version::{Head, Origin, Stored},
    },
    store::{Edit, Mode, NewVersion, Provenance, SealedLink, Status, Workspace},
    tfstate::{Format, changes::Summary, index::IndexChange},
};

pub fn place(workspace: uuid::Uuid, stored: Stored) -> Place {
    Place { workspace, slot: Slot::Version(stored.version), size: stored.size, sha256: stored.sha256 }
}

pub async fn data_key(engine: &Engine, status: &Status) -> Result<DataKey> {
    let wrapped =
        status.key.as_ref().ok_or_else(|| Error::new(Code::Damaged, "The workspace's data key is missing."))?;
    Ok(engine.keyring.unwrap(status.id, wrapped).await?.data_key())
}

/// The workspace's key, which its first object creates.
pub async fn sealing_key<A: MayWrite>(engine: &Engine, workspace: &mut Workspace<'_, A, Edit>) -> Result<DataKey> {
    if workspace.status.key.is_none() && workspace.status.last_version == 0 {
        workspace.insert_key(engine.keyring.new_key(workspace.status.id).await?).await?;
    }
    data_key(engine, &workspace.status).await
}

/// The verified bytes of a version. The caller audits any that leave the server.
pub async fn load<A, M: Mode>(
    engine: &Engine,
    workspace: &mut Workspace<'_, A, M>,
    stored: Stored,
) -> Result<Arc<Content>> {
    let id = workspace.status.id;
    if let Some(content) = engine.cache.get(id, stored.sha256) {
        return Ok(content);
    }
    let chain = workspace.chain(stored.version).await?;
    workspace.rest();
    let key = data_key(engine, &workspace.status).await?;
    let size = chain.iter().map(|object| object.link.stored.size).fold(0, usize::saturating_add);
    let content = engine.workers.run(size, move || rebuild(&key, place(id, stored), chain)).await?;
    engine.cache.insert(id, stored.sha256, content.clone());
    Ok(content)
}

pub async fn load_if_any<A, M: Mode>(
    engine: &Engine,
    workspace: &mut Workspace<'_, A, M>,
    stored: Option<Stored>,
) -> Result<Option<Arc<Content>>> {
    match stored {
        Some(stored) => load(engine, workspace, stored).await.map(Some),
        None => Ok(None),
    }
}

pub async fn load_refused<A, M: Mode>(
    engine: &Engine,
    workspace: &mut Workspace<'_, A, M>,
    refused: &RefusedWrite,
) -> Result<Arc<Content>> {
    let place = Place { slot: Slot::RefusedWrite(refused.id), ..place(workspace.status.id, refused.stored()) };
    let (sealed, key) = (workspace.refused_object(refused.id).await?, data_key(engine, &workspace.status).await?);
    workspace.rest();
    let open = move || {
        let bytes = place.open(&key, sealed, None)?;
        place.verify(&bytes).map(|()| Content::new(bytes.into()))
    };
    engine.workers.run(place.size, open).await
}

/// Waits for memory without holding a connection, where no transaction needs one.
pub async fn reserve<A, M: Mode>(
    engine: &Engine,
    workspace: &mut Workspace<'_, A, M>,
    size: usize,
) -> Result<Reservation> {
    workspace.rest();
    engine.budget.reserve(size).await
}

/// Stores a version again, as a delta against `base` or as a keyframe.
pub async fn rebase(
    engine: &Engine,
    workspace: &mut Workspace<'_, Administer, Edit>,
    stored: Stored,
    base: Option<Stored>,
) -> Result<()> {
    let (content, below) = (load(engine, workspace, stored).await?, load_if_any(engine, workspace, base).await?);
    let (place, key, base) =
        (place(workspace.status.id, stored), data_key(engine, &workspace.status).await?, base.map(|base| base.version));
    let seal = move || {
        place.seal(
            &key,
            &content.bytes,
            base.zip(below.as_ref()).map(|(version, below)| Base { version, content: &below.bytes }),
        )
    };
    let sealed = engine.workers.run(stored.size, seal).await?;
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
    engine: &Engine,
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
    let content = load(engine, workspace, base.stored).await?;
    // A new anchor is the next writes' base, and the cache need not keep the older ones.
    links
        .iter()
        .filter(|_| base.stored == links[0].stored)
        .for_each(|link| engine.cache.remove(workspace.status.id, link.stored.sha256));
    Ok(Some((base, content)))
}

/// Stores `upload` as the next version, and makes it the head.
pub async fn append<A: MayWrite>(
    engine: &Engine,
    workspace: &mut Workspace<'_, A, Edit>,
    upload: &Upload,
    provenance: Provenance<'_>,
) -> Result<Stored> {
    let (id, head, document) = (workspace.status.id, workspace.status.head.clone(), upload.content.document()?);
    let stored =
        Stored { version: workspace.status.last_version + 1, size: document.bytes().len(), sha256: upload.sha256 };
    let key = sealing_key(engine, workspace).await?;

    let (mut base, mut previous) = (None, None);
    let _room_for_head;
    // An envelope shares nothing with the one before it.
    if let Some(head) = head.as_ref().filter(|_| document.format != Format::Encrypted) {
        // An upload's share of memory covers a head of about its own size. Other repairs reserve for the head.
        if matches!(provenance.origin, Origin::Write | Origin::Import)
            && head.stored.size > SMALL_STATE.max(stored.size * 2)
        {
            _room_for_head = engine.budget.reserve(head.stored.size / 2).await?;
        }

        if let Some(count) = head.resources {
            previous = unless_damaged(load(engine, workspace, head.stored).await)?.map(|content| (content, count));
        }
        base = unless_damaged(choose_base(engine, workspace, &key, head, stored.size).await)?.flatten();
    }
    let base_link = base.as_ref().map(|(link, _)| link.stored);
    let size = stored.size.max(head.as_ref().map_or(0, |head| head.stored.size));

    let bytes = upload.content.bytes.clone();
    let sealing = engine.workers.run(size, move || {
        let base = base.as_ref().map(|(link, content)| Base { version: link.stored.version, content: &content.bytes });
        place(id, stored).seal(&key, &bytes, base)
    });
    let (content, is_first, fingerprint) = (upload.content.clone(), head.is_none(), engine.fingerprinter());
    let is_indexed = workspace.status.indexed_version == Some(workspace.status.head_version());
    let comparing = engine.workers.run(size, move || {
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
        engine.cache.remove(id, head.stored.sha256);
    }
    engine.cache.insert(id, stored.sha256, upload.content.clone());
    Ok(stored)
}

/// Called before the version replaces the head.
pub(super) async fn announce_version<A>(
    workspace: &mut Workspace<'_, A, Edit>,
    version: i64,
    serial: i64,
    origin: Origin,
    summary: &Summary,
) -> Result<()> {
    let before = workspace.status.head.as_ref().and_then(|head| head.resources);
    let Summary { resources, added, changed, removed, moved, .. } = summary;
    let data = json!({
        "version": version, "serial": serial, "origin": origin, "resources_before": before, "resources": resources,
        "added": added, "changed": changed, "removed": removed, "moved": moved,
    });
    workspace.announce(Topic::VersionCreated, data.clone()).await?;
    if removed.zip(before).is_some_and(|(removed, before)| removed > before / 2) {
        workspace.announce(Topic::MassRemoval, data).await?;
    }
    Ok(())
}
