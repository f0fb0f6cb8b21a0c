//! Has OpenTofu encrypt a state that it has just decrypted, under the same lineage and serial.
//!
//! No command prints the stored ciphertext. So the state is pushed in a folder of its own, which has the stack's
//! encryption settings and no backend, and is read from the file that the client writes there.

use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use hcl_edit::structure::{Body, Structure};
use serde_json::Value;
use tokio::{io::AsyncWriteExt, net::unix::pipe};

use super::{
    configuration::{is_json, parsed, parsed_json, root_module},
    fingerprint::Fingerprint,
    layout::DEFAULT_WORKSPACE,
    stack::Stack,
};
use crate::tfstate::{Document, Format};

/// What the encryption's settings can refer to, and the block that holds them.
const KEPT_BLOCKS: [&str; 3] = ["variable", "locals", "terraform"];

fn only_blocks(body: &mut Body, names: &[&str]) {
    let is_kept = |it: &Structure| it.as_block().is_some_and(|block| names.contains(&block.ident.as_str()));
    *body = std::mem::take(body).into_iter().filter(is_kept).collect();
}

/// A block in JSON is an object, or a list of them.
fn only_keys(block: &mut Value, names: &[&str]) {
    match block {
        Value::Object(members) => members.retain(|name, _| names.contains(&name.as_str())),
        Value::Array(blocks) => blocks.iter_mut().for_each(|block| only_keys(block, names)),
        _ => {}
    }
}

/// None if the file cannot be parsed.
fn encryption_part(file: &Path) -> Option<String> {
    if is_json(file) {
        let mut json = parsed_json(file)?;
        only_keys(&mut json, &KEPT_BLOCKS);
        json.get_mut("terraform").into_iter().for_each(|terraform| only_keys(terraform, &["encryption"]));
        return Some(json.to_string());
    }
    let mut body = parsed(file)?;
    only_blocks(&mut body, &KEPT_BLOCKS);
    body.get_blocks_mut("terraform").for_each(|terraform| only_blocks(&mut terraform.body, &["encryption"]));
    Some(body.to_string())
}

/// Other files, such as variables and keys, are linked. The client's own files are not.
fn furnish(scratch: &Path, folder: &Path) -> Result<()> {
    let configuration = root_module(folder);
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let (own, copy) = (folder.join(&name), scratch.join(&name));
        let text = name.to_string_lossy();
        if configuration.iter().any(|file| file.file_name() == Some(&name)) {
            fs::write(copy, encryption_part(&own).with_context(|| format!("{} cannot be parsed", own.display()))?)?;
        } else if !matches!(&*text, ".terraform" | ".terraform.lock.hcl") && !text.contains("tfstate") {
            symlink(std::path::absolute(own)?, copy)?;
        }
    }
    Ok(())
}

async fn push(stack: &Stack, workspace: &str, state: &[u8]) -> Result<()> {
    let arguments = [stack.variables_for(workspace), vec!["-".into()]].concat();
    let mut command = stack.command(Some(workspace), &["state", "push"], &arguments);
    let (input, feed) = std::io::pipe()?;
    command.stdin(Stdio::from(input));
    let mut feed = pipe::Sender::from_owned_fd(feed.into())?;
    // If the client stops reading, its own error says why.
    let feeding = async move { feed.write_all(state).await.ok() };
    tokio::join!(stack.output_of(command), feeding).0.map(drop)
}

pub async fn encrypted(stack: &Stack, workspace: &str, plaintext: Bytes) -> Result<Bytes> {
    let state = Document::parse_stored(plaintext)?;
    let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
    furnish(folder.path(), &stack.folder)?;
    let mut scratch = Stack { folder: folder.path().to_owned(), ..stack.clone() };
    scratch.environment.push(("TF_DATA_DIR".into(), None));
    // A wrapper that changes the folder would push to the real backend.
    ensure!(scratch.pull(workspace).await?.is_none(), "the client finds a state in any folder; name the client itself");

    // A push adds one to the serial.
    push(&scratch, workspace, state.with_serial((state.serial - 1).max(0))?.bytes()).await?;
    let own_folder =
        if workspace == DEFAULT_WORKSPACE { String::new() } else { format!("terraform.tfstate.d/{workspace}") };
    let file = Document::parse_stored(fs::read(folder.path().join(own_folder).join("terraform.tfstate"))?.into())?;
    ensure!(file.format == Format::Encrypted, "the client writes this state unencrypted");
    let read_back = Document::parse_stored(scratch.pull(workspace).await?.unwrap_or_default())?;
    ensure!(
        Fingerprint::of(&read_back)? == Fingerprint::of(&state)?,
        "the client changed the state as it encrypted it"
    );
    Ok(file.bytes().clone())
}
