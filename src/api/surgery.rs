//! Merging a refused write, and moving instances between workspaces.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{estate::Affected, repair::Repaired};
use crate::{
    domain::text::shell_word,
    tfstate::surgery::{
        merge::MergeConflict,
        moving::{Relocation, Selection},
    },
};

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Merge {
    /// The version that the refused write was made from; 0 for no state. Needed unless a run's lock shows it.
    pub base: Option<i64>,
    /// Settles the conflicts at and inside these addresses. The narrowest address counts.
    pub keep_current: Vec<String>,
    pub keep_refused: Vec<String>,
    /// Merge it although it holds a marker where a secret was.
    pub allow_redacted: bool,
    pub reason: Option<String>,
    pub dry_run: bool,
    /// Refuse unless this is still the current version; 0 for none.
    pub expect_version: Option<i64>,
}

/// What a merge did or, in a dry run, would do. Where a conflict is not settled, the current state is shown to stay.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Merged {
    #[serde(flatten)]
    pub repaired: Repaired,
    pub base_version: i64,
    pub conflicts: Vec<MergeConflict>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Move {
    /// The target, as `PROJECT/WORKSPACE`. It may be new.
    pub to: String,
    /// Instances, resources, modules or `output.NAME`.
    #[serde(default)]
    pub addresses: Vec<String>,
    /// In place of `addresses`: the whole state.
    #[serde(default)]
    pub all: bool,
    /// With one address: its address in the target.
    #[serde(rename = "as")]
    pub rename_to: Option<String>,
    /// The module that everything moves into, such as `module.net`.
    pub under: Option<String>,
    /// Freeze both workspaces. Plans go on.
    #[serde(default)]
    pub freeze: bool,
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
    /// Refuse unless this is still the source's current version.
    pub expect_version: Option<i64>,
    /// The same for the target; 0 for none.
    pub expect_target_version: Option<i64>,
}

impl Move {
    pub fn selection(&self) -> Selection {
        let Self { addresses, all, rename_to, under, .. } = self.clone();
        Selection { addresses, all, rename_to, under }
    }
}

/// What a move did or, in a dry run, would do.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Moved {
    pub dry_run: bool,
    pub source: MoveSide,
    pub target: MoveSide,
    /// Each instance and output.
    pub moved: Vec<Relocation>,
    /// The workspaces that read outputs which leave the source, among those that the caller may see.
    pub consumers: Vec<Affected>,
    pub warnings: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct MoveSide {
    /// `PROJECT/WORKSPACE`.
    pub workspace: String,
    /// The version that was current; 0 for none.
    pub previous_version: i64,
    /// The new version, and its serial.
    pub version: i64,
    pub serial: i64,
    /// Whether it is frozen afterwards.
    pub frozen: bool,
}

impl MoveSide {
    /// The command that lets applies in again, if it is frozen.
    pub fn thawing(&self) -> Option<String> {
        self.frozen.then(|| format!("statehouse unfreeze {}", shell_word(&self.workspace)))
    }

    /// The command that gives it its earlier state again.
    pub fn undoing(&self) -> String {
        let name = shell_word(&self.workspace);
        match (self.previous_version, self.thawing()) {
            (0, Some(thawing)) => format!("{thawing} && statehouse delete {name}"),
            (0, None) => format!("statehouse delete {name}"),
            (version, _) => format!("statehouse rollback {name} --version {version} --reason undo"),
        }
    }
}

impl Moved {
    /// What happens to each workspace, and what must follow.
    pub fn effects(&self) -> Vec<String> {
        let (source, target) = (&self.source.workspace, &self.target.workspace);
        let arrival = match self.target.previous_version {
            0 => format!("{target} holds no state yet, and gets version {}", self.target.version),
            _ => format!("{target} gets version {}", self.target.version),
        };
        let guard = if self.source.frozen && self.target.frozen {
            "Both are frozen from then on: change the code, see that both plans are clean, and unfreeze them."
        } else {
            "To keep applies out until then, freeze both."
        };
        vec![
            format!("{source} gets version {}. {arrival}.", self.source.version),
            format!(
                "Until the code follows, an apply at {source} would create these objects again, and one at {target} \
                 would destroy them. {guard}"
            ),
        ]
    }
}
