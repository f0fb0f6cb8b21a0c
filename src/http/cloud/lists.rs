//! The filters and numbered pages of a list.

use axum::{Json, http::Uri};
use serde_json::{Value, json};

use super::ids;
use crate::{
    api::cloud::{CardFilter, Counted, Stretch},
    domain::{
        cloud::with_slashes,
        error::{Code, Error, Result},
        tags::{Tags, split_words},
        text::{check_line, excerpt},
    },
    http::extract::Query,
};

const DEFAULT_PAGE_SIZE: u32 = 20;
const MAX_PAGE_SIZE: u32 = 100;
const TAGGED: &str = "filter[tagged][";

pub struct ListQuery(Vec<(String, String)>);

impl ListQuery {
    pub fn of(uri: &Uri) -> Result<Self> {
        let pairs: Vec<(String, String)> = Query::of(uri)?;
        for (name, value) in &pairs {
            check_line(Code::InvalidRequest, &excerpt(name, 80), value, 4096)?;
        }
        Ok(Self(pairs))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|(other, value)| other == name && !value.is_empty()).map(|(_, value)| &**value)
    }

    /// A filter that was ignored would make the list pass for a narrower one. `known` are the starts of names.
    pub fn check_filters(&self, known: &[&str]) -> Result<()> {
        let narrows =
            |name: &str| name.starts_with("filter") || name.starts_with("search") || matches!(name, "q" | "sort");
        let is_unknown = |name: &str| narrows(name) && !known.iter().any(|start| name.starts_with(start));
        match self.0.iter().find(|(name, value)| is_unknown(name) && !value.is_empty()) {
            Some((name, _)) => Err(Error::invalid(format!("This list does not support {}.", excerpt(name, 80)))),
            None => Ok(()),
        }
    }

    pub fn card_filter(&self) -> Result<CardFilter> {
        self.check_filters(&["search[name]", "search[tags]", "filter[project][id]", TAGGED])?;
        let plain = split_words(self.get("search[tags]").unwrap_or_default()).map(|key| (key, ""));
        let with_values = self.0.iter().filter_map(|(name, key)| {
            let start = name.strip_suffix("[key]").filter(|start| start.starts_with(TAGGED))?;
            Some((&**key, self.get(&format!("{start}[value]")).unwrap_or_default()))
        });
        Ok(CardFilter {
            search: self.get("search[name]").map(with_slashes),
            tags: Tags::of(plain.chain(with_values).map(|(key, value)| (key.to_owned(), value.to_owned())))?,
            cloud_project: self.get("filter[project][id]").map(project_name).transpose()?,
        })
    }

    fn number(&self, name: &str, default: u32) -> Result<u32> {
        let parsed = self.get(name).map_or(Some(default), |text| text.parse().ok().filter(|number| *number > 0));
        parsed.ok_or_else(|| Error::invalid(format!("{name} must be a whole number from 1 on.")))
    }

    pub fn stretch(&self) -> Result<Stretch> {
        let take = i64::from(self.number("page[size]", DEFAULT_PAGE_SIZE)?.min(MAX_PAGE_SIZE));
        Ok(Stretch { skip: i64::from(self.number("page[number]", 1)? - 1) * take, take })
    }
}

pub fn project_name(id: &str) -> Result<String> {
    let name = ids::parse_project(id).filter(|name| !name.contains(char::is_control));
    name.ok_or_else(|| Error::invalid(format!("{} is not the ID of a project here.", excerpt(id, 80))))
}

pub fn page<T>(found: Counted<T>, stretch: Stretch, document: impl Fn(&T) -> Value) -> Json<Value> {
    let current = stretch.skip / stretch.take + 1;
    let pages = ((found.total + stretch.take - 1) / stretch.take).max(1);
    Json(json!({
        "data": found.items.iter().map(document).collect::<Vec<_>>(),
        "meta": { "pagination": {
            "current-page": current,
            "page-size": stretch.take,
            "prev-page": (current > 1).then_some(current - 1),
            "next-page": (current < pages).then_some(current + 1),
            "total-pages": pages,
            "total-count": found.total,
        } },
    }))
}

/// A list that is never cut into pages.
pub fn whole(items: Vec<Value>) -> Json<Value> {
    let total = items.len() as i64;
    page(Counted { items, total }, Stretch { skip: 0, take: total.max(1) }, Value::clone)
}
