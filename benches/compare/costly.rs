//! States that are costly to look into: what ten times the input costs.

#[path = "../../tests/it/support/costly.rs"]
mod shapes;

use anyhow::Result;

use crate::{
    report::{Samples, header, megabytes, row},
    rig::{Server, State},
};

/// Makes the state with a given serial and extent.
type Shape = fn(u64, usize) -> String;

/// The median time of a write and of its diff, in milliseconds.
async fn write_and_diff(server: &Server, shape: Shape, extent: usize) -> Result<[f64; 2]> {
    let workspace = format!("w{extent}");
    server.write(&workspace, &State::new(shape(0, extent).into()), false).await?;
    let [mut write, mut diff] = <[Samples; 2]>::default();
    for serial in 1..=3 {
        let state = State::new(shape(serial, extent).into());
        write.time(server.write(&workspace, &state, false)).await?;
        diff.time(server.get(&format!("/api/v1/projects/bench/workspaces/{workspace}/diff?values=true"))).await?;
    }
    Ok([write.median(), diff.median()])
}

pub async fn run() -> Result<()> {
    header(&["shape", "larger state", "write, ms", "diff, ms", "peak resident memory"]);
    for (name, shape, extent) in [
        ("a secret inside 48 lists", shapes::nested_secret as Shape, 1 << 20),
        ("30,000 sensitive paths", shapes::many_marks, 3000),
        ("100,000 changes below a long key", shapes::long_path, 10_000),
        ("80,000 tiny instances that all change", shapes::all_changed, 8000),
        ("110,000 instances in a module with a long key", shapes::long_module, 11_000),
    ] {
        let server = Server::start().await?;
        let small = write_and_diff(&server, shape, extent).await?;
        let large = write_and_diff(&server, shape, 10 * extent).await?;
        let growth = |at: usize| format!("{:.0} ({:.0}x)", large[at], large[at] / small[at]);
        let size = megabytes(shape(0, 10 * extent).len());
        row(&[name.into(), size, growth(0), growth(1), megabytes(server.peak_memory()?)]);
    }
    Ok(())
}
