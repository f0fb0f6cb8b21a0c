//! Has OpenTofu encrypt a state that it has just decrypted, under the same lineage and serial.
//!
//! No command prints the stored ciphertext. So the state is pushed in a folder of its own, which has the stack's
//! encryption settings and no backend, and is read from the file that the client writes there.

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    process::Stdio,
};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use hcl_edit::structure::{Body, Structure};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;
use tempfile::TempDir;
use tokio::{io::AsyncWriteExt, net::unix::pipe};

use super::{
    configuration::{is_json, parsed, parsed_json, root_module, sets_up_encryption},
    fingerprint::Fingerprint,
    layout::DEFAULT_WORKSPACE,
    stack::Stack,
};
use crate::tfstate::{Document, Format};

/// What the encryption's settings can refer to, and the block that holds them.
const KEPT_BLOCKS: [&str; 3] = ["variable", "locals", "terraform"];

const ENCRYPTED_PROBE: &str =
    r#"{"serial":1,"lineage":"x","meta":{},"encrypted_data":"AAAA","encryption_version":"v0"}"#;

/// A stack's encryption settings in a folder of their own, which is removed when this is dropped.
struct Scratch {
    stack: Stack,
    _folder: TempDir,
}

#[derive(Deserialize)]
struct Envelope {
    /// By key provider.
    #[serde(default)]
    meta: BTreeMap<String, IgnoredAny>,
}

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
fn furnish(scratch: &Path, folder: &Path, with_settings: bool) -> Result<()> {
    let configuration = root_module(folder);
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let (own, copy) = (folder.join(&name), scratch.join(&name));
        let text = name.to_string_lossy();
        if configuration.iter().any(|file| file.file_name() == Some(&name)) {
            if with_settings {
                fs::write(copy, encryption_part(&own).with_context(|| format!("{} cannot be parsed", own.display()))?)?;
            }
        } else if !matches!(&*text, ".terraform" | ".terraform.lock.hcl") && !text.contains("tfstate") {
            symlink(std::path::absolute(own)?, copy)?;
        }
    }
    Ok(())
}

impl Scratch {
    fn of(stack: &Stack, with_settings: bool) -> Result<Self> {
        let folder = tempfile::Builder::new().permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
        furnish(folder.path(), &stack.folder, with_settings)?;
        let start = std::path::absolute(&stack.folder)?;
        let from_anywhere = |word: &OsString| match word.to_str().and_then(|it| it.strip_prefix("-var-file=")) {
            Some(file) => format!("-var-file={}", start.join(file).display()).into(),
            None => word.clone(),
        };
        let variables = stack.variables.iter().map(from_anywhere).collect();
        let mut stack = Stack { folder: folder.path().to_owned(), variables, ..stack.clone() };
        stack.environment.push(("TF_DATA_DIR".into(), None));
        Ok(Self { stack, _folder: folder })
    }

    fn state_file(&self, workspace: &str) -> Result<PathBuf> {
        let own =
            if workspace == DEFAULT_WORKSPACE { String::new() } else { format!("terraform.tfstate.d/{workspace}") };
        let folder = self.stack.folder.join(own);
        fs::create_dir_all(&folder)?;
        Ok(folder.join("terraform.tfstate"))
    }

    async fn fingerprint(&self, workspace: &str) -> Result<Fingerprint> {
        Fingerprint::of(&Document::parse_stored(self.stack.pull(workspace).await?.unwrap_or_default())?)
    }

    async fn push(&self, workspace: &str, state: &[u8]) -> Result<()> {
        let arguments = [self.stack.variables_for(workspace), vec!["-".into()]].concat();
        let mut command = self.stack.command(Some(workspace), &["state", "push"], &arguments);
        let (input, feed) = std::io::pipe()?;
        command.stdin(Stdio::from(input));
        let mut feed = pipe::Sender::from_owned_fd(feed.into())?;
        // If the client stops reading, its own error says why.
        let feeding = async move { feed.write_all(state).await.ok() };
        tokio::join!(self.stack.output_of(command), feeding).0.map(drop)
    }
}

/// Whether `state pull` may have decrypted what it prints.
pub async fn may_be_encrypted(stack: &Stack) -> Result<bool> {
    if sets_up_encryption(&stack.folder) {
        return Ok(true);
    }
    // A wrapper may set it up. A client that has any key tries it on an encrypted state, and says so.
    let scratch = Scratch::of(&Stack { variables: Vec::new(), ..stack.clone() }, false)?;
    fs::write(scratch.state_file(DEFAULT_WORKSPACE)?, ENCRYPTED_PROBE)?;
    Ok(scratch.stack.pull(DEFAULT_WORKSPACE).await.is_err_and(|error| error.to_string().contains("decryption failed")))
}

pub async fn encrypted(stack: &Stack, workspace: &str, plaintext: Bytes) -> Result<Bytes> {
    let state = Document::parse_stored(plaintext)?;
    let scratch = Scratch::of(stack, true)?;
    // A wrapper that changes the folder would push to the real backend.
    ensure!(
        scratch.stack.pull(workspace).await?.is_none(),
        "the client finds a state in any folder; name the client itself"
    );

    // A push adds one to the serial.
    scratch.push(workspace, state.with_serial((state.serial - 1).max(0))?.bytes()).await?;
    let path = scratch.state_file(workspace)?;
    let file = Document::parse_stored(fs::read(&path)?.into())?;
    ensure!(file.format == Format::Encrypted, "the client writes this state unencrypted");
    ensure!(
        scratch.fingerprint(workspace).await? == Fingerprint::of(&state)?,
        "the client changed the state as it encrypted it"
    );
    // Only the stack's own folder can tell. `show` may also fail for reasons that have nothing to do with the key.
    let show = stack.command(Some(workspace), &["show"], &[stack.variables_for(workspace), vec![path.into()]].concat());
    let is_unreadable = stack.output_of(show).await.is_err_and(|error| error.to_string().contains("crypt"));
    ensure!(!is_unreadable, "its key depends on the folder that the client runs in; import its bucket or its file");
    Ok(file.bytes().clone())
}

/// Whether two ciphertexts hold one state, under the same key providers.
pub async fn are_alike(stack: &Stack, workspace: &str, both: [&Document; 2]) -> Result<bool> {
    let scratch = Scratch::of(stack, true)?;
    let mut seen = Vec::new();
    for document in both {
        fs::write(scratch.state_file(workspace)?, document.bytes())?;
        // One that is under a retired key cannot be read.
        let Ok(fingerprint) = scratch.fingerprint(workspace).await else { return Ok(false) };
        let Envelope { meta } = serde_json::from_str(document.text())?;
        seen.push((fingerprint, Vec::from_iter(meta.into_keys())));
    }
    Ok(seen[0] == seen[1])
}
