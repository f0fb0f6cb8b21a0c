//! A console page as a person sees it, and its forms as a browser sends them.

use regex::Regex;

use super::Reply;

fn unescaped(markup: &str) -> String {
    quick_xml::escape::unescape(markup).unwrap().into_owned()
}

fn attribute(tag: &str, name: &str) -> Option<String> {
    Some(unescaped(tag.split_once(&format!(" {name}=\""))?.1.split('"').next()?))
}

#[derive(Clone, Debug)]
pub struct Form {
    pub action: String,
    pub fields: Vec<(String, String)>,
}

impl Form {
    /// An empty `value` blanks the field, or takes the tick off.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.fields.iter().filter(|(other, _)| other != name).cloned();
        Self { action: self.action.clone(), fields: others.chain([(name.into(), value.into())]).collect() }
    }

    pub fn confirmed(&self) -> Self {
        self.with("reason", "an incident").with("confirmed", "true")
    }

    pub fn value(&self, name: &str) -> &str {
        self.fields.iter().find(|(other, _)| other == name).map_or("", |(_, value)| value)
    }
}

/// What an input, a text area or a list sends, unless someone changes it.
fn field(control: &str) -> Option<(String, String)> {
    let (tag, inside) = control.split_once('>')?;
    let value = if tag.starts_with("<textarea") {
        unescaped(inside.strip_suffix("</textarea>")?)
    } else if tag.starts_with("<select") {
        let options: Vec<_> = inside.split("<option").skip(1).collect();
        attribute(options.iter().find(|it| it.contains(" selected>")).or(options.first())?, "value")?
    } else if tag.contains(r#"type="checkbox""#) && !tag.contains(" checked") {
        return None;
    } else {
        attribute(tag, "value").unwrap_or_default()
    };
    Some((attribute(tag, "name")?, value))
}

impl Reply {
    /// The page's text, with single spaces.
    pub fn words(&self) -> String {
        let text = self.text();
        let spaced =
            Regex::new("</?(p|li|td|th|div|h1|h2|br|label|option|a|button)\\b[^>]*>").unwrap().replace_all(&text, " ");
        let bare = Regex::new("<[^>]*>").unwrap().replace_all(&spaced, "");
        unescaped(&bare).split_whitespace().collect::<Vec<_>>().join(" ")
    }

    #[track_caller]
    pub fn shows(self, words: &str) -> Self {
        assert!(self.words().contains(words), "no {words:?} in: {:.3000}", self.words());
        self
    }

    /// Not even in its markup.
    #[track_caller]
    pub fn hides(self, words: &str) -> Self {
        assert!(!self.text().contains(words), "{words:?} is in: {:.3000}", self.words());
        self
    }

    /// The first form that posts to an address with this ending.
    #[track_caller]
    pub fn form(&self, ending: &str) -> Form {
        let controls = Regex::new("(?s)<input[^>]*>|<textarea.*?</textarea>|<select.*?</select>").unwrap();
        let read = |form: &str| {
            let form = form.split_once("</form>")?.0;
            let action = attribute(form, "action").filter(|it| it.ends_with(ending) && form.contains("\"post\""))?;
            Some(Form { action, fields: controls.find_iter(form).filter_map(|it| field(it.as_str())).collect() })
        };
        let found = self.text().split("<form").skip(1).find_map(read);
        found.unwrap_or_else(|| panic!("no form for {ending} in: {:.3000}", self.words()))
    }

    /// Where the first link leads whose text or attributes hold `label`.
    pub fn link(&self, label: &str) -> Option<String> {
        let text = self.text();
        let mut links = text.split("<a").skip(1).filter_map(|rest| Some(rest.split_once("</a>")?.0));
        attribute(links.find(|link| link.contains(label))?, "href")
    }

    /// A token or a signing secret that has just been made.
    pub fn new_secret(&self) -> String {
        self.text().split_once(r#"<pre tabindex="0">"#).unwrap().1.split('<').next().unwrap().to_owned()
    }
}
