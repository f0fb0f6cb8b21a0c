//! Ties a change to its preview. A **stamp** sums up how a workspace stands. A request names the stamps that its
//! sender saw, and is refused if one of those workspaces has another by the time that it is opened for the change.

use std::{collections::BTreeMap, fmt, str::FromStr};

use chrono::{DateTime, Utc};

use super::{
    error::{Code, Error, Result},
    names::Target,
};

pub const EXPECT_HEADER: &str = "statehouse-expect";

/// What a difference in each part of a stamp means.
const CHANGES: [&str; 4] = [
    "its state was written, deleted or restored",
    "its lock was taken or has ended",
    "it was frozen or unfrozen",
    "its refused writes have changed",
];

/// The default is the stamp of a name under which nothing is stored.
#[derive(Default)]
pub struct Stamp {
    pub version: i64,
    /// When the state was written or deleted. Numbers start again after a purge, and times do not.
    pub changed_at: Option<DateTime<Utc>>,
    /// A plan's lock does not count: plans come and go, and change nothing.
    pub locked_at: Option<DateTime<Utc>>,
    pub frozen_at: Option<DateTime<Utc>>,
    pub refused_writes: i64,
    pub refused_at: Option<DateTime<Utc>>,
}

impl fmt::Display for Stamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [changed, locked, frozen, refused] = [self.changed_at, self.locked_at, self.frozen_at, self.refused_at]
            .map(|at| at.map_or(0, |at| at.timestamp_micros()));
        write!(f, "{}-{changed:x}.{locked:x}.{frozen:x}.{}-{refused:x}", self.version, self.refused_writes)
    }
}

/// The stamps that a request's sender saw. It is written `PROJECT/WORKSPACE=STAMP&…`, encoded as a query is.
#[derive(Clone, Debug, Default)]
pub struct Expectations(BTreeMap<Target, String>);

impl Expectations {
    pub fn and(mut self, target: &Target, stamp: &str) -> Self {
        self.0.insert(target.clone(), stamp.to_owned());
        self
    }

    pub fn covers(&self, target: &Target) -> bool {
        self.0.contains_key(target)
    }

    pub fn check(&self, target: &Target, stamp: &str) -> Result<()> {
        let Some(seen) = self.0.get(target).filter(|seen| *seen != stamp) else { return Ok(()) };
        let mut parts = seen.split('.').zip(stamp.split('.')).zip(CHANGES);
        let change = parts.find(|((seen, now), _)| seen != now).map_or("its stamp is another", |(_, change)| change);
        Err(Error::new(Code::HeadMoved, format!("{target} has changed since the preview: {change}. Look again.")))
    }

    pub fn check_all(&self, now: &Self) -> Result<()> {
        now.0.iter().try_for_each(|(target, stamp)| self.check(target, stamp))
    }
}

impl FromStr for Expectations {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let pairs = url::form_urlencoded::parse(text.as_bytes()).map(|(name, stamp)| Ok((name.parse()?, stamp.into())));
        pairs.collect::<Result<_>>().map(Self)
    }
}

impl fmt::Display for Expectations {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.0.iter().map(|(target, stamp)| (target.to_string(), stamp));
        f.write_str(&url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }
}
