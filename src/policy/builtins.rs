//! Built-in functions that the interpreter has, and that would give another verdict than OPA's.
//!
//! A built-in that fails is undefined, so its `deny` rule does not hold. None may fail unseen where OPA's succeeds.

use std::sync::{LazyLock, OnceLock};

use anyhow::Result;
use regorus::{
    Engine, Value,
    unstable::{BUILTINS, Expr, Parser, Ref, Source},
};

/// The functions that take a regular expression, and at which argument.
const WITH_PATTERN: [(&str, usize); 6] = [
    ("regex.find_all_string_submatch_n", 0),
    ("regex.find_n", 0),
    ("regex.is_valid", 0),
    ("regex.match", 0),
    ("regex.replace", 1),
    ("regex.split", 0),
];

/// The interpreter drops an error inside a policy's own function. A process runs only one policy.
static FAILURE: OnceLock<String> = OnceLock::new();

/// Why the policy's verdict cannot be trusted.
pub fn failure() -> Option<String> {
    FAILURE.get().cloned()
}

/// Calls the interpreter's own function.
fn call(name: &str, arguments: &[Value]) -> Result<Value> {
    // It asks where each argument is written, only for its errors.
    static PLACE: LazyLock<Ref<Expr>> = LazyLock::new(|| {
        let parse = || Parser::new(&Source::from_contents(String::new(), "0".into())?)?.parse_expr();
        Ref::new(parse().expect("0 is an expression"))
    });
    BUILTINS[name].0(PLACE.span(), &vec![PLACE.clone(); arguments.len()], arguments, false)
}

/// The interpreter's own takes a lack of memory for an undefined result.
fn range(ends: Vec<Value>) -> Result<Value> {
    let (Ok(first), Ok(last)) = (ends[0].as_i64(), ends[1].as_i64()) else { return Ok(Value::Undefined) };
    let numbers: Vec<_> = if first <= last {
        (first..=last).map(Value::from).collect()
    } else {
        (last..=first).rev().map(Value::from).collect()
    };
    Ok(numbers.into())
}

/// `options` stand between the `%` and the verb. A verb that does not suit its value gives the value, as `%v` does.
fn formatted(options: &str, verb: char, value: &Value) -> Result<String> {
    let (flags, size) = options.split_at(options.find(|c| !"+-# 0".contains(c)).unwrap_or(options.len()));
    let (width, precision) = size.split_at(size.find('.').unwrap_or(size.len()));
    let with = |format: String| call("sprintf", &[format.into(), vec![value.clone()].into()])?.as_string().cloned();
    let own = with(format!("%{precision}{verb}")).ok().filter(|text| !text.is_empty());
    let text = own.map_or_else(|| with("%v".into()), Ok)?;
    let gap = width.parse::<usize>().unwrap_or(0).saturating_sub(text.chars().count());
    Ok(match flags {
        _ if flags.contains('-') => format!("{text}{}", " ".repeat(gap)),
        _ if flags.contains('0') => format!("{}{text}", "0".repeat(gap)),
        _ => format!("{}{text}", " ".repeat(gap)),
    })
}

/// As in OPA, a format and values that do not match still give a text.
fn sprintf(arguments: Vec<Value>) -> Result<Value> {
    let (Ok(format), Ok(values)) = (arguments[0].as_string(), arguments[1].as_array()) else {
        return Ok(Value::Undefined);
    };
    let values: Vec<_> = values.iter().collect();
    let (mut text, mut rest, mut next) = (String::new(), &**format, 0);
    while let Some((plain, directive)) = rest.split_once('%') {
        let is_verb = |(_, c): &(usize, char)| !(c.is_ascii_digit() || "+-# .[]".contains(*c));
        let Some((end, verb)) = directive.char_indices().find(is_verb) else { break };
        let (options, position) = directive[..end].split_once('[').unwrap_or((&directive[..end], ""));
        if let Ok(position) = position.trim_end_matches(']').parse::<usize>() {
            next = position.saturating_sub(1);
        }
        text += plain;
        text += &match values.get(next) {
            _ if verb == '%' => "%".to_owned(),
            Some(value) => formatted(options, verb, value)?,
            None => format!("%!{verb}(MISSING)"),
        };
        next += usize::from(verb != '%');
        rest = &directive[end + verb.len_utf8()..];
    }
    Ok((text + rest).into())
}

/// In OPA, `\w` and its kind match only ASCII. Here they would match all of Unicode.
fn with_ascii_classes(pattern: &str) -> String {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match if character == '\\' { characters.next() } else { None } {
            Some('d') => translated += "[0-9]",
            Some('D') => translated += "[^0-9]",
            Some('w') => translated += "[0-9A-Za-z_]",
            Some('W') => translated += "[^0-9A-Za-z_]",
            Some('s') => translated += r"[\t\n\f\r ]",
            Some('S') => translated += r"[^\t\n\f\r ]",
            Some('b') => translated += r"(?-u:\b)",
            Some('B') => translated += r"(?-u:\B)",
            Some(plain @ ('<' | '>')) => translated.push(plain),
            escaped => translated.extend([character].into_iter().chain(escaped)),
        }
    }
    translated
}

/// OPA reads some patterns that the interpreter cannot, so such a pattern fails the policy.
fn with_pattern(name: &str, at: usize, mut arguments: Vec<Value>) -> Value {
    let Ok(pattern) = arguments[at].as_string().cloned() else {
        return call(name, &arguments).unwrap_or(Value::Undefined);
    };
    arguments[at] = with_ascii_classes(&pattern).into();
    call(name, &arguments).unwrap_or_else(|_| {
        if !call("regex.is_valid", &arguments[at..=at]).is_ok_and(|it| it == Value::Bool(true)) {
            let advice = "Put a \\ before each {, } and [ that stands for itself, and avoid long repetitions";
            FAILURE.get_or_init(|| format!("{name} cannot use the pattern {pattern}. {advice}."));
        }
        Value::Undefined
    })
}

pub fn replace_in(engine: &mut Engine) -> Result<()> {
    engine.add_extension("numbers.range".into(), 2, Box::new(range))?;
    engine.add_extension("sprintf".into(), 2, Box::new(sprintf))?;
    for (name, at) in WITH_PATTERN {
        let function = move |arguments| Ok(with_pattern(name, at, arguments));
        engine.add_extension(name.into(), BUILTINS[name].1, Box::new(function))?;
    }
    Ok(())
}
