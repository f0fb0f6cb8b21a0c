//! Addresses that someone gives to stand for instances: an instance's own, its resource's, or a module's around it.

use std::sync::Arc;

use crate::{
    domain::error::Result,
    tfstate::address::{Address, ModuleCall, ModulePath, ResourceName},
};

pub fn calls_of(module: &Option<ModulePath>) -> Vec<ModuleCall> {
    module.as_ref().and_then(ModulePath::calls).unwrap_or_default()
}

pub fn in_module(resource: &ResourceName, calls: Vec<ModuleCall>) -> Arc<ResourceName> {
    Arc::new(ResourceName { module: (!calls.is_empty()).then_some(ModulePath::Calls(calls)), ..resource.clone() })
}

/// Equal for all the ways to spell one address.
pub fn parse_address(text: &str) -> Result<Address> {
    Ok(match text.trim().parse()? {
        Address::Module(module) => Address::Module(ModulePath::Calls(calls_of(&Some(module)))),
        Address::Resource(resource, key) => Address::Resource(in_module(&resource, calls_of(&resource.module)), key),
        output => output,
    })
}

/// All the addresses that stand for `address`, from its own to its outermost module's.
pub fn covering(address: &Address) -> Vec<Address> {
    let mut all = vec![address.clone()];
    let Address::Resource(resource, key) = address else { return all };
    if key.is_some() {
        all.push(Address::Resource(resource.clone(), None));
    }
    let mut calls = calls_of(&resource.module);
    while !calls.is_empty() {
        all.push(Address::Module(ModulePath::Calls(calls.clone())));
        if calls.last_mut().and_then(|call| call.key.take()).is_none() {
            calls.pop();
        }
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instance_is_covered_by_its_resource_and_its_modules() {
        let address = parse_address(r#" module.a["\u0078"].module.b.t.n[0] "#).unwrap();
        let covering: Vec<_> = covering(&address).iter().map(Address::to_string).collect();
        let expected = [".module.b.t.n[0]", ".module.b.t.n", ".module.b", ""].map(|it| format!(r#"module.a["x"]{it}"#));
        assert_eq!(covering, [&expected[..], &["module.a".to_owned()]].concat());
    }
}
