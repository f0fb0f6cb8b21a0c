//! What a move is asked to do, checked and turned into a new address for each old one.

use std::mem::discriminant;

use foldhash::HashMap;

use super::selection::{calls_of, in_module, parse_address};
use crate::{
    domain::{
        error::{Error, Result},
        text::excerpt,
    },
    tfstate::address::{Address, Key, ModulePath, is_identifier, without_keys},
};

const MOST_ADDRESSES: usize = 10_000;
const MAX_NEW_ADDRESS_BYTES: usize = 1000;

/// What is to move, as someone asked for it.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub addresses: Vec<String>,
    pub all: bool,
    /// The new address, if there is one address.
    pub rename_to: Option<String>,
    /// The module that everything moves into.
    pub under: Option<String>,
}

/// From each address that was named to its new one.
pub type Rules = HashMap<Address, Address>;

pub fn shown(address: &impl ToString) -> String {
    excerpt(&address.to_string(), 200)
}

impl Selection {
    /// It needs no state.
    pub fn check(&self) -> Result<()> {
        if self.all != self.addresses.is_empty() {
            return Err(Error::invalid("Name the addresses to move, or ask for all, but not both."));
        }
        if self.rename_to.is_some() && (self.addresses.len() != 1 || self.under.is_some()) {
            return Err(Error::invalid("A new address (--as) goes with exactly one address, and not with --under."));
        }
        if self.addresses.len() > MOST_ADDRESSES || self.new_address_bytes() > MAX_NEW_ADDRESS_BYTES {
            return Err(Error::invalid(format!(
                "A move takes up to {MOST_ADDRESSES} addresses, and up to {MAX_NEW_ADDRESS_BYTES} bytes for --as or --under."
            )));
        }
        self.rules(self.addresses.iter().map(|text| parse_address(text)).collect::<Result<_>>()?).map(drop)
    }

    pub(super) fn new_address_bytes(&self) -> usize {
        [&self.rename_to, &self.under].into_iter().flatten().map(String::len).sum()
    }

    pub(super) fn rules(&self, named: Vec<Address>) -> Result<Rules> {
        let under = match self.under.as_deref().map(parse_address).transpose()? {
            Some(Address::Module(module)) => calls_of(&Some(module)),
            Some(other) => return Err(Error::invalid(format!("{} is no module, as module.net is.", shown(&other)))),
            None => Vec::new(),
        };
        let inside = |module: &Option<ModulePath>| [under.clone(), calls_of(module)].concat();
        let rule = |from: Address| {
            let to = match (&self.rename_to, &from) {
                (Some(to), _) => parse_address(to)?,
                (None, Address::Module(module)) => Address::Module(ModulePath::Calls(inside(&Some(module.clone())))),
                (None, Address::Resource(it, key)) => Address::Resource(in_module(it, inside(&it.module)), key.clone()),
                (None, Address::Output(_)) if under.is_empty() => from.clone(),
                (None, Address::Output(_)) => return Err(Error::invalid("A state holds no outputs inside a module.")),
            };
            check_is_same_kind(&from, &to)?;
            Ok((from, to))
        };
        named.into_iter().map(rule).collect()
    }
}

fn check_is_same_kind(from: &Address, to: &Address) -> Result<()> {
    let why = match (from, to) {
        (Address::Resource(old, _), Address::Resource(new, _))
            if (&old.kind, old.is_data) != (&new.kind, new.is_data) =>
        {
            "a move cannot change a resource's type"
        }
        _ if discriminant(from) != discriminant(to) => {
            "a module stays a module, a resource a resource, and an output an output. --under moves into a module"
        }
        _ if !names_in(to).into_iter().all(|name| is_identifier(&name)) => {
            "a name starts with a letter or _, and goes on with letters, digits, _ and -"
        }
        _ if keys_in(to).iter().any(|key| matches!(key, Key::Index(..0))) => "an index cannot be negative",
        _ => return Ok(()),
    };
    Err(Error::invalid(format!("{} cannot become {}: {why}.", shown(from), shown(to))))
}

fn names_in(address: &Address) -> Vec<String> {
    without_keys(&address.to_string()).split('.').map(str::to_owned).collect()
}

fn keys_in(address: &Address) -> Vec<Key> {
    let (module, key) = match address {
        Address::Module(module) => (Some(module.clone()), None),
        Address::Resource(resource, key) => (resource.module.clone(), key.clone()),
        Address::Output(_) => (None, None),
    };
    calls_of(&module).into_iter().filter_map(|call| call.key).chain(key).collect()
}
