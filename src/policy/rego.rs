//! Evaluates a policy by conftest's conventions.

use std::{collections::BTreeSet, mem::ManuallyDrop};

use regorus::{
    Engine, Value,
    unstable::{BUILTINS, Module, Rule, RuleHead},
};

use super::{
    builtins,
    job::{Answer, Messages, Source},
};

/// The name of the policy's own text, which its errors leave out.
const MAIN_FILE: &str = "(policy)";
const MAX_MESSAGES: usize = 100;
/// A longer message is left out whole, since a secret that is cut in two could not be masked.
const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// Where a text does not compile.
struct Fault {
    file: String,
    line: u64,
    what: String,
}

impl Fault {
    /// The interpreter draws the place over several lines, like a compiler.
    fn of(error: &anyhow::Error) -> Self {
        let text = format!("{error:#}");
        let located = || {
            let mut place = text.lines().rev().find_map(|line| line.strip_prefix("--> "))?.rsplitn(3, ':').skip(1);
            let line = place.next()?.parse().ok()?;
            Some(Self { line, file: place.next()?.to_owned(), what: text.rsplit_once("\nerror: ")?.1.to_owned() })
        };
        located().unwrap_or_else(|| Self { file: MAIN_FILE.into(), line: 0, what: text.clone() })
    }

    fn sentence(self) -> String {
        let what = self.what.trim();
        match (&*self.file, self.line) {
            (_, 0) => what.to_owned(),
            (MAIN_FILE, line) => format!("Line {line}: {what}"),
            (file, line) => format!("Line {line} of {file}: {what}"),
        }
    }
}

/// Policies in use are written in either version of Rego. Of two errors, the later is that of the version meant.
fn add_file(engine: &mut Engine, name: &str, text: &str) -> Result<(), Fault> {
    let mut add = |is_v0| {
        engine.set_rego_v0(is_v0);
        engine.add_policy(name.to_owned(), text.to_owned()).map(drop).map_err(|error| Fault::of(&error))
    };
    add(false).or_else(|new| add(true).map_err(|old| if old.line > new.line { old } else { new }))
}

fn rule_name(rule: &Rule) -> &str {
    let (Rule::Default { refr, .. }
    | Rule::Spec {
        head: RuleHead::Compr { refr, .. } | RuleHead::Set { refr, .. } | RuleHead::Func { refr, .. },
        ..
    }) = rule;
    first_word(refr.span().text())
}

fn first_word(text: &str) -> &str {
    text.split(['.', '[']).next().unwrap_or_default()
}

/// The interpreter would find an unknown function only on the day that a plan leads to it, and missing data never.
fn check_names(engine: &mut Engine) -> Result<(), Fault> {
    let trees = engine.get_ast_as_json().map_err(|error| Fault::of(&error))?;
    let mut reader = serde_json::Deserializer::from_str(&trees);
    // A tree has several levels for each of the policy's own, and only this process's stack is at stake.
    reader.disable_recursion_limit();
    let trees: Vec<serde_json::Value> =
        serde::Deserialize::deserialize(&mut reader).map_err(|error| Fault::of(&error.into()))?;
    let modules = engine.get_modules();
    let defined: BTreeSet<_> = modules.iter().flat_map(|module| &module.policy).map(|rule| rule_name(rule)).collect();

    let packages: BTreeSet<_> = modules.iter().map(|module| first_word(module.package.refr.span().text())).collect();

    for (module, tree) in modules.iter().zip(&trees) {
        let source = &module.package.span.source;
        let is_alias =
            |name: &str| module.imports.iter().any(|it| it.r#as.as_ref().is_some_and(|alias| alias.text() == name));
        let mut pending = vec![tree];
        while let Some(node) = pending.pop() {
            pending.extend(
                node.as_array().into_iter().flatten().chain(node.as_object().into_iter().flat_map(|it| it.values())),
            );
            let Some(span) = node["Call"].get("span").or(node["RefDot"].get("span")) else { continue };
            let text = &source.contents()[span["start"].as_u64().unwrap_or(0) as usize..];
            let name = text.split(|c: char| !c.is_alphanumeric() && !"._".contains(c)).next().unwrap_or_default();
            let is_own = name.split('.').any(|word| defined.contains(word)) || is_alias(name);
            let what = if node["Call"].is_object() && !(is_own || name == "print" || BUILTINS.contains_key(name)) {
                format!("{name} is neither defined here, nor a built-in function that this server has.")
            } else if name.strip_prefix("data.").is_some_and(|path| !packages.contains(first_word(path))) {
                format!(
                    "{name} is in none of the policy's packages, and there are no data files. Put it in a Rego file."
                )
            } else {
                continue;
            };
            return Err(Fault { file: source.file().clone(), line: span["line"].as_u64().unwrap_or(0), what });
        }
    }
    Ok(())
}

/// Whether `name` is `kind` or goes on from it, like `deny_public`.
fn is_of_kind(name: &str, kind: &str) -> bool {
    name.strip_prefix(kind).is_some_and(|rest| rest.is_empty() || rest.starts_with('_'))
}

fn is_reporting(name: &str) -> bool {
    ["deny", "violation", "warn"].iter().any(|kind| is_of_kind(name, kind))
}

fn is_function(rule: &Rule) -> bool {
    matches!(rule, Rule::Spec { head: RuleHead::Func { .. }, .. })
}

/// With the names of the rules in package `main`.
fn compile(source: &Source) -> Result<(Engine, BTreeSet<String>), Fault> {
    let mut engine = Engine::new();
    // As in OPA, a built-in that is given the wrong type is undefined.
    engine.set_strict_builtin_errors(false);
    engine.set_gather_prints(true);
    builtins::replace_in(&mut engine).map_err(|error| Fault::of(&error))?;
    add_file(&mut engine, MAIN_FILE, &source.rego)?;
    source.modules.iter().try_for_each(|(name, text)| add_file(&mut engine, name, text))?;
    check_names(&mut engine)?;
    // Any query makes it look for variables that nothing binds.
    engine.eval_query("true".into(), false).map_err(|error| Fault::of(&error))?;

    let is_main = |module: &&regorus::unstable::Ref<Module>| module.package.refr.span().text() == "main";
    let rules = engine.get_modules().iter().filter(is_main).flat_map(|module| &module.policy);
    let names: BTreeSet<_> = rules.filter(|rule| !is_function(rule)).map(|rule| rule_name(rule).to_owned()).collect();
    if !names.iter().any(|name| is_reporting(name)) {
        let what = "It has no rule named deny, violation or warn in package main, so it would allow everything.".into();
        return Err(Fault { file: MAIN_FILE.into(), line: 0, what });
    }
    Ok((engine, names))
}

/// What a rule has collected. Conftest overlooks a rule that is simply true; here it counts.
fn members(value: &Value) -> Vec<&Value> {
    match value {
        Value::Undefined | Value::Null | Value::Bool(false) => Vec::new(),
        Value::Set(set) => set.iter().collect(),
        Value::Array(list) => list.iter().collect(),
        Value::Object(object) if object.iter().all(|(_, it)| *it == Value::Bool(true)) => {
            object.iter().map(|(key, _)| key).collect()
        }
        other => vec![other],
    }
}

fn message(rule: &str, result: &Value) -> String {
    match result.as_string().or_else(|_| result["msg"].as_string()) {
        Ok(text) if text.len() <= MAX_MESSAGE_BYTES => text.to_string(),
        Ok(_) => format!("The message of rule {rule} is too long to show."),
        Err(_) => format!("Rule {rule} holds, and gives no message."),
    }
}

fn evaluate(engine: &mut Engine, rules: &BTreeSet<String>, plan: String) -> anyhow::Result<Messages> {
    engine.set_input_json(&plan)?;
    drop(plan);
    let exceptions =
        if rules.contains("exception") { engine.eval_rule("data.main.exception".into())? } else { Value::Undefined };
    let excepted: Vec<_> =
        members(&exceptions).into_iter().flat_map(members).filter_map(|it| it.as_string().ok()).collect();

    let mut found = Messages::default();
    for rule in rules.iter().filter(|name| is_reporting(name)) {
        let suffix = ["deny", "violation"].iter().find_map(|kind| rule.strip_prefix(kind));
        if excepted.iter().any(|name| &***name == suffix.map_or(&**rule, |it| it.trim_start_matches('_'))) {
            continue;
        }
        let (listed, more) = match suffix {
            Some(_) => (&mut found.denials, &mut found.more_denials),
            None => (&mut found.warnings, &mut found.more_warnings),
        };
        for result in members(&engine.eval_rule(format!("data.main.{rule}"))?) {
            if listed.len() < MAX_MESSAGES { listed.push(message(rule, result)) } else { *more += 1 }
        }
    }
    builtins::failure().map_or(Ok(found), |why| Err(anyhow::Error::msg(why)))
}

/// An empty `plan` only compiles the policy.
pub fn judge(source: &Source, plan: String) -> Answer {
    let (engine, rules) = compile(source).map_err(Fault::sentence)?;
    if plan.is_empty() {
        return Ok(Messages::default());
    }
    // The process ends next, and freeing a large plan piece by piece takes long.
    let mut engine = ManuallyDrop::new(engine);
    evaluate(&mut engine, &rules, plan).map_err(|error| {
        Some(Fault::of(&error).sentence())
            .filter(|it| it.len() <= MAX_MESSAGE_BYTES)
            .unwrap_or("Its error is too long to show.".into())
    })
}
