//! A form as a page shows it: blank, or filled in as it was sent, with the reason for its refusal beside the field.

use std::{
    ops::RangeInclusive,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use super::fields::FormFields;
use crate::domain::error::Error;

/// A form that was sent and refused.
pub struct Refusal {
    pub action: String,
    pub is_post: bool,
    pub fields: FormFields,
    pub error: Error,
    is_shown: AtomicBool,
}

impl Refusal {
    pub fn new(action: &str, is_post: bool, fields: FormFields, error: Error) -> Arc<Self> {
        Arc::new(Self { action: action.to_owned(), is_post, fields, error, is_shown: AtomicBool::new(false) })
    }

    pub fn is_shown(&self) -> bool {
        self.is_shown.load(Ordering::Relaxed)
    }

    /// The message, unless the page has shown it already. A field asks first, then its form, and last the page.
    pub fn take_message(&self) -> Option<&str> {
        (!self.is_shown.swap(true, Ordering::Relaxed)).then_some(&self.error.detail)
    }

    fn field(&self) -> Option<&str> {
        self.error.pointer.as_deref()?.split('/').nth(1)
    }
}

pub struct Form {
    pub action: String,
    /// What every post sends besides its own fields. Empty for a filter.
    pub hidden: Vec<(&'static str, String)>,
    pub values: FormFields,
    /// If this is the form that was refused.
    pub refusal: Option<Arc<Refusal>>,
}

impl Form {
    /// For a form that was not refused.
    pub fn starting_with(self, values: FormFields) -> Self {
        if self.refusal.is_some() { self } else { Self { values, ..self } }
    }

    pub fn is_post(&self) -> bool {
        !self.hidden.is_empty()
    }

    pub fn value(&self, name: &str) -> &str {
        self.values.get(name)
    }

    pub fn has(&self, name: &str, value: impl ToString) -> bool {
        let value = value.to_string();
        self.values.all(name).any(|it| it == value)
    }

    /// Why this field was refused. The API's name for it gives way, since the label is right there.
    pub fn message(&self, name: &str) -> Option<String> {
        let detail = self.refusal.as_ref().filter(|it| it.field() == Some(name))?.take_message()?;
        Some(detail.strip_prefix(&format!("{name} ")).map_or_else(|| detail.to_owned(), |rest| format!("This {rest}")))
    }

    pub fn number_message(&self, name: &str, range: &RangeInclusive<i32>) -> Option<String> {
        let message = self.message(name)?;
        let limits = format!("Enter a whole number from {} to {}.", range.start(), range.end());
        Some(match self.value(name) {
            "" => format!("{message} {limits}"),
            typed if typed.parse().is_ok_and(|number| range.contains(&number)) => message,
            _ => limits,
        })
    }

    /// A reason that no field has shown.
    pub fn other_message(&self) -> Option<&str> {
        self.refusal.as_ref()?.take_message()
    }
}
