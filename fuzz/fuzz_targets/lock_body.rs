//! An accepted lock body holds no control character, and reads the same when it is sent back.
#![no_main]

use statehouse_fuzz::domain::lock_body::LockBody;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Ok(body) = LockBody::parse(data) else { return };
    for field in [&body.id, &body.operation, &body.info, &body.who, &body.version, &body.created, &body.path] {
        assert!(!field.contains(char::is_control));
    }
    assert_eq!(LockBody::parse(&serde_json::to_vec(&body).unwrap()).unwrap(), body);
});
