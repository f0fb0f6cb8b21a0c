//! Changing some members of a JSON list or object, and keeping the bytes and the indentation of the rest.

use std::{borrow::Cow, fmt};

use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::{json, value::RawValue};

use crate::tfstate::json::{Json, MAX_MEMBERS, offset_in};

/// One member of an object.
#[derive(Clone)]
pub struct Member<'a> {
    pub name: String,
    /// From its key to the end of its value.
    pub text: &'a str,
    pub value: Json<'a>,
}

struct MembersVisitor<'a>(&'a str);

impl<'a> Visitor<'a> for MembersVisitor<'a> {
    type Value = Vec<Member<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    /// Stopping early makes the parser fail.
    fn visit_map<M: MapAccess<'a>>(self, mut object: M) -> Result<Self::Value, M::Error> {
        let mut members = Vec::new();
        while members.len() < MAX_MEMBERS
            && let Some((key, value)) = object.next_entry::<&RawValue, &RawValue>()?
        {
            let (key, value) = (key.get(), value.get());
            let text = &self.0[offset_in(self.0, key)..offset_in(self.0, value) + value.len()];
            members.push(Member { name: Json(key).string().unwrap_or_default(), text, value: Json(value) });
        }
        Ok(members)
    }
}

/// In their order. None for anything but an object that can be opened.
pub fn members(object: Json<'_>) -> Option<Vec<Member<'_>>> {
    serde_json::Deserializer::from_str(object.0).deserialize_map(MembersVisitor(object.0)).ok()
}

/// `container` with the members `new` in place of `old`, which are slices of it.
pub fn relist(container: &str, old: &[&str], new: &[impl AsRef<str>]) -> String {
    let (opener, closer) = (&container[..1], &container[container.len() - 1..]);
    let start_of = |member: &str| offset_in(container, member);
    let end_of = |member: &str| start_of(member) + member.len();
    let (before, after) = match (old.first(), old.last()) {
        (Some(first), Some(last)) if !new.is_empty() => (&container[..start_of(first)], &container[end_of(last)..]),
        _ => (opener, closer),
    };
    let separator = match old {
        [first, second, ..] => container[end_of(first)..start_of(second)].to_owned(),
        _ => format!(",{}", &before[1..]),
    };

    let size: usize = new.iter().map(|member| member.as_ref().len() + separator.len()).sum();
    let mut text = String::with_capacity(before.len() + size + after.len());
    text += before;
    for (at, member) in new.iter().enumerate() {
        if at > 0 {
            text += &separator;
        }
        text += member.as_ref();
    }
    text + after
}

/// `list` with other items. Anything but a list counts as an empty one.
pub fn with_items(list: Option<Json>, new: &[impl AsRef<str>]) -> String {
    match list.and_then(|list| Some((list, list.items()?))) {
        Some((list, old)) => relist(list.0, &old.iter().map(|item| item.0).collect::<Vec<_>>(), new),
        None => relist("[]", &[], new),
    }
}

/// `object` with each named member set to a value or, for None, removed. A member that is new comes first, where
/// clients write a resource's `module` and an instance's `index_key`.
pub fn with_members(object: Json, changes: &[(&str, Option<&str>)]) -> String {
    let old = members(object).expect("an object is opened before it is edited");
    let is_new = |name: &str| old.iter().all(|member| member.name != name);
    let added = changes.iter().filter(|(name, _)| is_new(name));
    let added = added.filter_map(|(name, value)| Some(Cow::from(format!("{}:{}", json!(name), (*value)?))));
    let kept = old.iter().filter_map(|member| match changes.iter().find(|(name, _)| *name == member.name) {
        Some((_, value)) => Some([&member.text[..member.text.len() - member.value.0.len()], (*value)?].concat().into()),
        None => Some(member.text.into()),
    });
    let old_texts: Vec<_> = old.iter().map(|member| member.text).collect();
    relist(object.0, &old_texts, &added.chain(kept).collect::<Vec<_>>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_keeps_the_rest_as_it_was_written() {
        let object = Json("{\n  \"a\": 1.50,\n  \"\\u0062\" : \"\\u003c\",\n  \"c\": [ ]\n}");
        assert_eq!(with_members(object, &[("absent", None)]), object.0);
        assert_eq!(
            with_members(object, &[("b", Some("2")), ("c", None), ("new", Some("true"))]),
            "{\n  \"new\":true,\n  \"a\": 1.50,\n  \"\\u0062\" : 2\n}"
        );
        assert_eq!(with_members(Json("{ \"a\": 1 }"), &[("a", None)]), "{}");
        assert_eq!(with_items(Some(Json("[\n  1\n]")), &["1", "2"]), "[\n  1,\n  2\n]");
        assert_eq!(with_items(Some(Json("null")), &["1", "2"]), "[1,2]");
    }
}
