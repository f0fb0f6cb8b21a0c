//! The frame inside a stored object: any content comes back exactly, and no damaged frame outgrows its recorded size.
#![no_main]

use statehouse_fuzz::compress::{compress, decompress};

libfuzzer_sys::fuzz_target!(|input: (Option<&[u8]>, u16, u8, &[u8])| {
    let (base, at, flip, content) = input;
    let mut frame = compress(content, base).unwrap();
    assert_eq!(decompress(&frame, base, content.len()).unwrap(), content);

    let at = usize::from(at) % frame.len();
    frame[at] ^= flip;
    for damaged in [&frame, &frame[..at], content] {
        assert!(decompress(damaged, base, content.len()).unwrap_or_default().len() <= content.len());
    }
});
