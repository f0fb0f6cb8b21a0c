//! The API reference, read from the OpenAPI description so that the two cannot differ.

use std::collections::BTreeMap;

use askama::Template;
use serde_json::{Value, json};

use super::frame::{Frame, PageResult};
use crate::http::{middleware::operation::operations, openapi::document};

#[derive(Template)]
#[template(path = "reference.html")]
struct Reference {
    families: BTreeMap<String, Vec<Operation>>,
    schemas: Vec<(Field, Vec<Field>)>,
}

struct Operation {
    id: String,
    method: String,
    path: String,
    summary: String,
    description: Prose,
    /// Its parameters, its body and its answers.
    fields: Vec<Field>,
}

struct Field {
    name: String,
    note: String,
    kind: String,
    /// The named schema in its type.
    schema: Option<String>,
    description: Prose,
}

/// Text in which backticks mark code.
#[derive(Template)]
#[template(
    ext = "html",
    source = "{% for part in self.0.split('`') %}{% if loop.index0 % 2 == 1 %}<code>{{ part }}</code>{% else %}{{ part }}{% endif %}{% endfor %}"
)]
struct Prose(String);

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().to_owned()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn named(schema: &Value) -> Option<String> {
    let own = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next()).map(str::to_owned);
    let inner = || ["items", "oneOf"].iter().filter_map(|key| schema.get(key)).flat_map(list).find_map(named);
    own.or_else(inner)
}

fn kind(schema: &Value) -> String {
    let words =
        |value: &Value| list(value).iter().map(text).filter(|word| word != "null").collect::<Vec<_>>().join(" | ");
    match (schema.get("enum"), schema.get("items"), named(schema)) {
        (Some(choices), ..) => words(choices),
        (_, Some(item), _) => format!("list of {}", kind(item)),
        (.., Some(name)) => name.replace('_', " of "),
        _ => schema["format"]
            .as_str()
            .filter(|it| !it.starts_with("int"))
            .map_or_else(|| words(&schema["type"]), str::to_owned),
    }
}

fn field(name: &str, note: &str, schema: &Value, description: &Value) -> Field {
    Field {
        name: name.to_owned(),
        note: note.to_owned(),
        kind: kind(schema),
        schema: named(schema),
        description: Prose(text(description)),
    }
}

fn properties(schema: &Value, all: &Value) -> Vec<Field> {
    let inherited = schema
        .get("allOf")
        .into_iter()
        .flat_map(list)
        .flat_map(|part| properties(named(part).map_or(part, |name| &all[name]), all));
    let is_required = |name: &str| list(&schema["required"]).iter().any(|it| it == name);
    let own = members(&schema["properties"])
        .map(|(name, it)| field(name, if is_required(name) { "" } else { "optional" }, it, &it["description"]));
    inherited.chain(own).collect()
}

fn operation(method: String, path: String, it: &Value) -> Operation {
    let carried =
        |part: &Value| members(&part["content"]).next().map_or(Value::Null, |(_, media)| media["schema"].clone());
    let parameters = it
        .get("parameters")
        .into_iter()
        .flat_map(list)
        .map(|it| field(&text(&it["name"]), &text(&it["in"]), &it["schema"], &it["description"]));
    let encoding = |body: &Value| match members(&body["content"]).next() {
        Some((media_type, _)) if media_type == "application/x-www-form-urlencoded" => "form".to_owned(),
        Some((media_type, _)) if !media_type.ends_with("json") => media_type.clone(),
        _ => "JSON".to_owned(),
    };
    let body = it.get("requestBody").map(|body| field("body", &encoding(body), &carried(body), &body["description"]));
    let answers = members(&it["responses"]).filter(|(status, _)| *status != "default");
    let answers = answers.map(|(status, answer)| field(status, "answer", &carried(answer), &answer["description"]));
    let id = text(&it["operationId"]);
    let summary = text(&it["summary"]);
    let description = Prose(text(&it["description"]));
    Operation { id, method, path, summary, description, fields: parameters.chain(body).chain(answers).collect() }
}

pub async fn page(frame: Frame) -> PageResult {
    let mut document = document();
    let mut families = BTreeMap::<_, Vec<_>>::new();
    let all = json!(document.components)["schemas"].take();
    for (method, path, it) in operations(&mut document) {
        let it = json!(it);
        families.entry(text(&it["tags"][0])).or_default().push(operation(method.to_string(), path, &it));
    }
    let schemas =
        members(&all).map(|(name, it)| (field(name, "", it, &it["description"]), properties(it, &all))).collect();
    frame.page("API reference", Reference { families, schemas })
}
