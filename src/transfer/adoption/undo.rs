//! Changes to a stack's folder that can be taken back.

use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

enum Step {
    Kept {
        file: PathBuf,
        bytes: Vec<u8>,
        permissions: Permissions,
    },
    /// Nothing was there.
    Absent(PathBuf),
    /// It is removed only if it is empty again.
    MadeFolder(PathBuf),
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
}

#[derive(Default)]
pub struct Undo(Vec<Step>);

fn unless_absent(outcome: io::Result<()>) -> io::Result<()> {
    outcome.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

impl Step {
    fn path(&self) -> &Path {
        match self {
            Self::Kept { file: path, .. }
            | Self::Absent(path)
            | Self::MadeFolder(path)
            | Self::Moved { from: path, .. } => path,
        }
    }

    fn take_back(&self) -> io::Result<()> {
        match self {
            Self::Kept { file, bytes, .. } if fs::read(file).is_ok_and(|now| now == *bytes) => Ok(()),
            Self::Kept { file, bytes, permissions } => {
                fs::write(file, bytes)?;
                fs::set_permissions(file, permissions.clone())
            }
            Self::Absent(path) if path.is_dir() => fs::remove_dir_all(path),
            Self::Absent(path) => unless_absent(fs::remove_file(path)),
            Self::MadeFolder(path) => fs::remove_dir(path),
            Self::Moved { from, to } => fs::rename(to, from),
        }
    }
}

impl Undo {
    /// Call it before a file changes, or before anything is made at `path`.
    pub fn remember(&mut self, path: &Path) -> Result<()> {
        if path.is_file() {
            let read = || io::Result::Ok((fs::read(path)?, fs::metadata(path)?.permissions()));
            let (bytes, permissions) = read().with_context(|| format!("cannot read {}", path.display()))?;
            self.0.push(Step::Kept { file: path.to_owned(), bytes, permissions });
        } else if !path.exists() {
            self.0.push(Step::Absent(path.to_owned()));
        }
        Ok(())
    }

    pub fn write(&mut self, file: &Path, text: &str) -> Result<()> {
        self.remember(file)?;
        fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
    }

    pub fn remove(&mut self, file: &Path) -> Result<()> {
        self.remember(file)?;
        unless_absent(fs::remove_file(file)).with_context(|| format!("cannot remove {}", file.display()))
    }

    /// `folder` must not exist yet, so that nothing in it is replaced.
    pub fn move_into(&mut self, folder: &Path, paths: &[PathBuf]) -> Result<()> {
        fs::create_dir(folder).with_context(|| format!("cannot create {}", folder.display()))?;
        self.0.push(Step::MadeFolder(folder.to_owned()));
        for from in paths {
            let to = folder.join(from.file_name().unwrap_or_default());
            fs::rename(from, &to).with_context(|| format!("cannot move {}", from.display()))?;
            self.0.push(Step::Moved { from: from.clone(), to });
        }
        Ok(())
    }

    /// Takes back all that it can, newest first.
    pub fn take_back(self) -> Result<()> {
        let failure = |step: &Step| step.take_back().err().map(|error| format!("{}: {error}", step.path().display()));
        let failures: Vec<_> = self.0.iter().rev().filter_map(failure).collect();
        if !failures.is_empty() {
            bail!("The folder could not be put back in whole ({})", failures.join("; "));
        }
        Ok(())
    }
}
