//! How the paths that backends and `export` give to states turn into workspace names.

pub const DEFAULT_WORKSPACE: &str = "default";
pub const TERRAGRUNT_CACHE: &str = ".terragrunt-cache";
/// The folder into which `adopt` moves a stack's local states. The usual `*.tfstate.*` keeps it out of git.
pub const SET_ASIDE: &str = "terraform.tfstate.before-statehouse";

/// What a state's place says about its name. Neither part is checked yet.
#[derive(Default)]
pub struct StateName {
    /// Empty for the state at the top of the source.
    pub stack: String,
    /// The CLI workspace, unless it is the default one.
    pub workspace: Option<String>,
}

impl StateName {
    pub fn of_stack(stack: String) -> Self {
        Self { stack, workspace: None }
    }

    pub fn of_cli_workspace(name: &str) -> Self {
        Self { stack: String::new(), workspace: (name != DEFAULT_WORKSPACE).then(|| name.to_owned()) }
    }

    /// The name that it gets unless a template says otherwise.
    pub fn joined(&self) -> String {
        match &self.workspace {
            Some(workspace) if self.stack.is_empty() => workspace.clone(),
            Some(workspace) => format!("{}/{workspace}", self.stack),
            None => self.stack.clone(),
        }
    }
}

/// No workspace name holds `@`, so an exported file never stands where another workspace's folder must.
pub const EXPORTED_CURRENT: &str = "@current.tfstate";

pub fn exported_version(version: i64) -> String {
    format!("@{version:06}.tfstate")
}

pub fn version_of_exported(file: &str) -> Option<i64> {
    file.strip_prefix('@')?.strip_suffix(".tfstate")?.parse().ok()
}

/// The state that `FILE.backup` or `FILE.1700000000.backup` is a copy of.
pub fn original_of_backup(file: &str) -> Option<&str> {
    let rest = file.strip_suffix(".backup")?;
    let is_time = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let original = rest.rsplit_once('.').filter(|(_, time)| is_time(time)).map_or(rest, |(original, _)| original);
    original.ends_with(".tfstate").then_some(original)
}

/// `workspace_prefix` is the s3 backend's `workspace_key_prefix`. Gives the CLI workspace, and the configured key.
pub fn split_workspace<'a>(key: &'a str, workspace_prefix: &str) -> (Option<&'a str>, &'a str) {
    let split = key.strip_prefix(workspace_prefix).and_then(|rest| rest.strip_prefix('/')?.split_once('/'));
    split.map_or((None, key), |(workspace, key)| (Some(workspace), key))
}

pub fn is_state_file(file: &str) -> bool {
    file.ends_with(".tfstate") || file.contains(".tfstateenv:") || file == "tfstate"
}

/// The azurerm backend appends the CLI workspace to its key. Gives the configured key, and that workspace.
pub fn split_appended_workspace(key: &str) -> (&str, Option<&str>) {
    let split = key.rsplit_once("env:").filter(|(_, workspace)| !workspace.contains('/'));
    split.map_or((key, None), |(key, workspace)| (key, Some(workspace)))
}

/// The gcs backend names each file after its CLI workspace.
pub fn name_in_gcs(path: &str) -> StateName {
    let (stack, file) = path.rsplit_once('/').unwrap_or(("", path));
    match file.strip_suffix(".tfstate").unwrap_or(file) {
        "" => StateName::of_stack(stack.to_owned()),
        workspace => StateName { stack: stack.to_owned(), ..StateName::of_cli_workspace(workspace) },
    }
}

pub fn name_of(path: &str, workspace: Option<&str>) -> StateName {
    let mut folders: Vec<_> = path.split('/').collect();
    let file = folders.pop().unwrap_or_default();
    if file == EXPORTED_CURRENT {
        return StateName::of_stack(folders.join("/"));
    }
    let (file, appended) = split_appended_workspace(file);
    let mut workspace = appended.or(workspace);
    if let [.., "terraform.tfstate.d", name] = folders[..] {
        workspace = Some(name);
        folders.truncate(folders.len() - 2);
    }
    if let Some(cache) = folders.iter().position(|folder| *folder == TERRAGRUNT_CACHE) {
        folders.truncate(cache);
    }
    let stem = file.strip_suffix(".tfstate").unwrap_or(file);
    if !matches!(stem, "" | "terraform" | "tofu" | "tfstate") {
        folders.push(stem);
    }
    StateName { stack: folders.join("/"), workspace: workspace.map(str::to_owned) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_become_names() {
        for (path, name) in [
            ("terraform.tfstate", ""),
            ("prod/vpc.tfstate", "prod/vpc"),
            ("prod/vpc/tofu.tfstate", "prod/vpc"),
            ("vpc/terraform.tfstate.d/dev/terraform.tfstate", "vpc/dev"),
            ("vpc/.terragrunt-cache/x/y/modules/vpc/terraform.tfstate", "vpc"),
            ("vpc/.terragrunt-cache/x/y/terraform.tfstate.d/dev/terraform.tfstate", "vpc/dev"),
            ("env:/dev/net/vpc.tfstate", "net/vpc/dev"),
            ("vpc.tfstateenv:dev", "vpc/dev"),
            ("terraform.tfstate.d/x/@current.tfstate", "terraform.tfstate.d/x"),
        ] {
            let (workspace, key) = split_workspace(path, "env:");
            assert_eq!(name_of(key, workspace).joined(), name, "{path}");
        }
    }
}
