//! An argument that names one workspace, or all that match a glob.

use std::str::FromStr;

use crate::domain::{
    error::Error,
    glob::workspace_pattern,
    names::{ProjectName, Target},
};

#[derive(Clone)]
pub enum Places {
    One(Target),
    Matching(ProjectName, String),
}

impl FromStr for Places {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('/').filter(|(_, glob)| glob.contains('*')) {
            Some((project, glob)) => Ok(Self::Matching(project.parse()?, workspace_pattern(glob)?)),
            None => text.parse().map(Self::One),
        }
    }
}
