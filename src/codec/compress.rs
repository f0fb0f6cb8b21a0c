//! One zstd frame, alone or against a base that serves as its prefix.

use zstd::zstd_safe::{CCtx, CParameter, DCtx, DParameter, ErrorCode, compress_bound, get_error_name};

const KEYFRAME_LEVEL: i32 = 3;
const DELTA_LEVEL: i32 = 1;
const MAX_WINDOW_LOG: u32 = 31;

pub fn compress(content: &[u8], base: Option<&[u8]>) -> Result<Vec<u8>, &'static str> {
    let run = || -> Result<_, ErrorCode> {
        let mut context = CCtx::create();
        context.set_parameter(CParameter::CompressionLevel(if base.is_some() {
            DELTA_LEVEL
        } else {
            KEYFRAME_LEVEL
        }))?;
        if let Some(base) = base {
            // The matching text lies a whole document back: the window must reach it, and only long-distance
            // matching finds it.
            let window_log = (base.len() + content.len()).next_power_of_two().ilog2().clamp(10, MAX_WINDOW_LOG);
            context.set_parameter(CParameter::WindowLog(window_log))?;
            context.set_parameter(CParameter::EnableLongDistanceMatching(true))?;
            context.ref_prefix(base)?;
        }
        let mut frame = Vec::with_capacity(compress_bound(content.len()));
        context.compress2(&mut frame, content)?;
        Ok(frame)
    };
    run().map_err(get_error_name)
}

/// Never yields more than `size` bytes.
pub fn decompress(frame: &[u8], base: Option<&[u8]>, size: usize) -> Result<Vec<u8>, &'static str> {
    let run = || -> Result<_, ErrorCode> {
        let mut context = DCtx::create();
        context.set_parameter(DParameter::WindowLogMax(MAX_WINDOW_LOG))?;
        if let Some(base) = base {
            context.ref_prefix(base)?;
        }
        let mut content = Vec::with_capacity(size);
        context.decompress(&mut content, frame)?;
        Ok(content)
    };
    run().map_err(get_error_name)
}
