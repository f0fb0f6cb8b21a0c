//! An accepted address prints as one that means the same, and respelling it twice changes nothing more.
#![no_main]

use statehouse_fuzz::tfstate::address::{Address, ModulePath, Spelling, as_clients_spell, respelled, without_keys};

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(ModulePath::of(text).to_string(), text);
    respelled(text, Spelling::Former, Spelling::Clients);
    let spelled = as_clients_spell(text);
    assert_eq!(as_clients_spell(&spelled), spelled);
    assert_eq!(without_keys(&spelled), without_keys(text));
    if let Ok(address) = text.parse::<Address>() {
        assert_eq!(spelled.parse::<Address>().expect("what is printed can be read"), address);
    }
});
