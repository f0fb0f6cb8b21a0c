//! Looking for a secret in a stored plan: its JSON, its policies' messages, and what is packed into its file.

use std::{
    io::{Cursor, Read},
    sync::Arc,
};

use uuid::Uuid;
use zip::ZipArchive;

use crate::{
    api::secrets::Hindrance,
    authz::Administer,
    domain::{
        error::{Error, Result},
        review::PlanPart,
        text::excerpt,
    },
    engine::Reading,
    tfstate::{
        leak::{Finder, Needle, Sighting, Sightings},
        review::is_readable_plan_file,
    },
};

/// An entry is unpacked in pieces of this size, which overlap by more than any spelling of a secret takes.
const PIECE_BYTES: u64 = 2 << 20;
const OVERLAP_BYTES: usize = 256 << 10;

/// What was found, and why the file could not be searched to its end.
pub(super) type PlanSearch = (Sightings, Option<Hindrance>);

fn in_part(path: String) -> Sighting {
    Sighting { address: None, path, is_name: false }
}

fn search_file(file: &[u8], needle: &Needle, mut bytes_left: usize, found: &mut Sightings) -> Result<(), Hindrance> {
    if !is_readable_plan_file(file) {
        return Err(Hindrance::Encrypted);
    }
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(|_| Hindrance::Damaged)?;
    for at in 0..archive.len() {
        let mut entry = archive.by_index(at).map_err(|_| Hindrance::Damaged)?;
        let mut piece = Vec::new();
        while let size @ 1.. =
            entry.by_ref().take(PIECE_BYTES).read_to_end(&mut piece).map_err(|_| Hindrance::Damaged)?
        {
            bytes_left = bytes_left.checked_sub(size).ok_or(Hindrance::TooLarge)?;
            if needle.is_in(&piece) {
                let name = entry.name().unwrap_or_default();
                found.push(in_part(format!("{} in the plan's file", excerpt(&needle.redact(&name), 200))));
                break;
            }
            piece.drain(..piece.len().saturating_sub(OVERLAP_BYTES));
        }
    }
    Ok(())
}

pub(super) async fn search_plan(
    workspace: &mut Reading<'_, Administer>,
    id: Uuid,
    needle: &Arc<Needle>,
    max_size: usize,
) -> Result<PlanSearch> {
    let json = workspace.load_plan_part(id, PlanPart::Json).await?;
    let mut finder = Finder::new(needle.clone());
    let search_json = move || Ok(finder.search(str::from_utf8(&json).map_err(Error::internal)?, false));
    let mut found = workspace.inspect(search_json).await?;

    let messages = workspace.load_plan_part(id, PlanPart::Messages).await?;
    let file = workspace.load_plan_part(id, PlanPart::File).await?;
    let needle = needle.clone();
    let search_rest = move || {
        if needle.is_in(&messages) {
            found.push(in_part("a policy's message".into()));
        }
        // A file holds the state twice, beside the changes and the code.
        let hindrance = search_file(&file, &needle, 4 * max_size, &mut found).err();
        Ok((found, hindrance))
    };
    workspace.inspect(search_rest).await
}
