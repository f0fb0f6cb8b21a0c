//! Which workspace each of a stack's CLI workspaces becomes, and the block that leads to them.

use std::str::FromStr;

use anyhow::{Result, bail, ensure};

use crate::{
    api::backend_block::{BlockType, http_lines, native_lines, settings},
    domain::{
        cloud::{cloud_name, with_slashes},
        error::Error,
        glob::matches_workspace,
        names::{ProjectName, Target},
    },
    transfer::{
        layout::{DEFAULT_WORKSPACE, StateName},
        template::{Template, WORKSPACE},
    },
};

/// `PROJECT/NAME`. The CLI workspace goes after the name, unless `{workspace}` stands within it.
#[derive(Clone)]
pub struct Place {
    pub project: ProjectName,
    /// It has the placeholder once, as a whole segment.
    name: String,
    template: Template,
}

/// What the stack is like today, and what its user asks for.
#[derive(Default)]
pub struct Wishes<'a> {
    pub kind: Option<BlockType>,
    pub default_as: Option<&'a str>,
    /// Its block names one workspace, whatever the client calls that.
    pub has_one_workspace: bool,
    /// The kind of its block, if that is `cloud` or `remote`.
    pub native_kind: Option<BlockType>,
    /// A file whose code asks for `terraform.workspace`.
    pub asks_for_name: Option<String>,
}

pub struct Transfer {
    /// The CLI workspace under the old block, and under the new one.
    pub from: String,
    pub to: String,
    pub target: Target,
}

pub struct Destination {
    pub moves: Vec<Transfer>,
    pub kind: BlockType,
    /// What a `cloud` block selects by.
    pub tag: Option<String>,
    /// What the names start with that a `remote` block selects.
    pub prefix: Option<String>,
    /// The line within a `cloud` or `remote` block's `workspaces`.
    selection: String,
}

impl FromStr for Place {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let plain: Vec<_> = text.split('/').filter(|segment| *segment != WORKSPACE).collect();
        let Target { project, workspace } = plain.join("/").parse()?;
        let name = match text.split('/').count() - plain.len() {
            0 => format!("{workspace}/{WORKSPACE}"),
            1 if !text.starts_with(WORKSPACE) => text[project.len() + 1..].trim_end_matches('/').to_owned(),
            _ => return Err(Error::invalid("{workspace} may stand once, after the project")),
        };
        Ok(Self { project, template: name.parse()?, name })
    }
}

impl Place {
    /// Whether one of a stack's CLI workspaces could have become `target`.
    pub fn covers(&self, target: &Target) -> bool {
        let is_named = matches_workspace(&self.name.replace(WORKSPACE, "**"), &target.workspace);
        self.target(DEFAULT_WORKSPACE).is_ok_and(|own| own == *target) || (is_named && target.project == self.project)
    }

    pub fn target(&self, workspace: &str) -> Result<Target, Error> {
        Target::new(&self.project, &self.template.fill(&StateName::of_cli_workspace(workspace), &[]))
    }

    fn one_workspace(&self, from: &str, wishes: &Wishes) -> Result<Destination> {
        let target = self.target(DEFAULT_WORKSPACE)?;
        let kind = wishes.kind.or(wishes.native_kind).unwrap_or(BlockType::Http);
        let name = cloud_name(&target.workspace);
        let to = if kind == BlockType::Cloud { name.clone() } else { DEFAULT_WORKSPACE.to_owned() };
        let moves = vec![Transfer { from: from.to_owned(), to, target }];
        Ok(Destination { moves, kind, tag: None, prefix: None, selection: format!("name = \"{name}\"") })
    }

    /// A `remote` block with a prefix keeps the workspaces' names, but it cannot have a default workspace.
    fn several_workspaces(&self, used: &[String], wishes: &Wishes) -> Result<Destination> {
        let renamed =
            |from: &String| wishes.default_as.filter(|_| from == DEFAULT_WORKSPACE).unwrap_or(from).to_owned();
        let names: Vec<_> = used.iter().map(renamed).collect();
        let stack = cloud_name(&self.target(DEFAULT_WORKSPACE)?.workspace);
        let fits_prefix = self.name.ends_with(WORKSPACE) && !names.iter().any(|name| name == DEFAULT_WORKSPACE);
        let kind = wishes.kind.unwrap_or(if fits_prefix { BlockType::Remote } else { BlockType::Cloud });
        ensure!(kind != BlockType::Http, "the stack uses CLI workspaces, which an http block does not have");
        ensure!(
            kind == BlockType::Cloud || fits_prefix,
            "a remote block needs the CLI workspace at the end of the name, and a name for the default one: --default-as"
        );
        let mut moves = Vec::<Transfer>::new();
        for (from, name) in used.iter().zip(names) {
            let target = self.target(&with_slashes(&name))?;
            if let Some(twin) = moves.iter().find(|it| it.target.workspace.folded() == target.workspace.folded()) {
                bail!("the CLI workspaces {} and {from} would both become {target}", twin.from);
            }
            let to = if kind == BlockType::Cloud { cloud_name(&target.workspace) } else { name };
            moves.push(Transfer { from: from.clone(), to, target });
        }
        let stack = stack.trim_end_matches('~');
        Ok(if kind == BlockType::Cloud {
            Destination {
                moves,
                kind,
                tag: Some(format!("stack:{stack}")),
                prefix: None,
                selection: format!("tags = [\"stack:{stack}\"]"),
            }
        } else {
            Destination {
                moves,
                kind,
                tag: None,
                prefix: Some(format!("{}/", with_slashes(stack))),
                selection: format!("prefix = \"{stack}~\""),
            }
        })
    }

    /// `used` leaves out a default workspace that holds nothing, unless it is the only one.
    pub fn destination(&self, used: &[String], wishes: &Wishes) -> Result<Destination> {
        let destination = match used {
            [only] if wishes.has_one_workspace || (only == DEFAULT_WORKSPACE && wishes.default_as.is_none()) => {
                self.one_workspace(only, wishes)?
            }
            _ => self.several_workspaces(used, wishes)?,
        };
        let is_renamed = |it: &&Transfer| it.from != it.to && Some(it.to.as_str()) != wishes.default_as;
        if let Some((file, Transfer { from, to, .. })) =
            wishes.asks_for_name.as_ref().zip(destination.moves.iter().find(is_renamed))
        {
            let advice = match &destination.moves[..] {
                [_] if from == DEFAULT_WORKSPACE => "Leave out --type cloud".to_owned(),
                [_] if wishes.has_one_workspace => format!("Adopt it as {}/{from}", self.project),
                _ => "A remote block keeps the names: leave out --type and {workspace}, and rename only a default \
                      workspace that is in use, with --default-as. The code must treat its new name like default"
                    .to_owned(),
            };
            bail!("{file} uses terraform.workspace, which would change from {from} to {to}. {advice}");
        }
        Ok(destination)
    }
}

impl Destination {
    /// `hostname` is None if clients cannot find the server by a name.
    pub fn block(&self, url: &str, hostname: Option<&str>) -> Result<Vec<String>> {
        let target = &self.moves[0].target;
        match (self.kind, hostname) {
            (BlockType::Http, _) => Ok(http_lines(&settings(url, target, &[]))),
            (kind, Some(hostname)) => Ok(native_lines(kind, hostname, &target.project, &self.selection)),
            (_, None) => bail!(
                "this stack needs a cloud or remote block, which cannot find {url} by itself; save the host block \
                 that `statehouse cli-config` prints"
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn described(place: &str, used: &str, wishes: &Wishes) -> String {
        let used: Vec<_> = used.split(' ').map(str::to_owned).collect();
        match place.parse::<Place>().unwrap().destination(&used, wishes) {
            Ok(it) => {
                let moves = it.moves.iter().map(|it| format!(" {}>{}>{}", it.from, it.to, it.target.workspace));
                format!("{:?} {}{}", it.kind, it.selection, moves.collect::<String>())
            }
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn the_block_fits_the_workspaces_in_use() {
        let plain = Wishes::default();
        let main = Wishes { default_as: Some("main"), asks_for_name: Some("a.tf".into()), ..Wishes::default() };
        for (place, used, wishes, expected) in [
            ("p/eu/net", "default", &plain, r#"Http name = "eu~net" default>default>eu/net"#),
            ("p/net", "dev", &plain, r#"Remote prefix = "net~" dev>dev>net/dev"#),
            ("p/default", "dev", &plain, r#"Remote prefix = "default~" dev>dev>default/dev"#),
            ("p/net", "default dev", &plain, r#"Cloud tags = ["stack:net"] default>net>net dev>net~dev>net/dev"#),
            ("p/net", "default dev", &main, r#"Remote prefix = "net~" default>main>net/main dev>dev>net/dev"#),
            ("p/{workspace}/dns", "dev", &plain, r#"Cloud tags = ["stack:dns"] dev>dev~dns>dev/dns"#),
        ] {
            assert_eq!(described(place, used, wishes), expected);
        }
    }

    #[test]
    fn what_would_change_a_name_in_use_or_join_two_states_is_refused() {
        let asks = Wishes { asks_for_name: Some("a.tf".into()), ..Wishes::default() };
        assert!(described("p/net", "default dev", &asks).contains("from default to net"));
        let main = Wishes { default_as: Some("Dev"), ..Wishes::default() };
        assert!(described("p/net", "default dev", &main).contains("would both become"));
        for place in ["p", "p/{workspace}", "{workspace}/p/a", "p/a-{workspace}", "p/{path}/a"] {
            assert!(place.parse::<Place>().is_err(), "{place}");
        }
    }
}
