//! The real server over loopback HTTP, against plain SQL in the same run. Run it with `scripts/bench`.

mod beside;
mod clients;
mod console;
mod costly;
mod cycle;
mod estate;
mod grants;
mod history;
mod large;
mod link;
mod report;
mod review;
mod rig;
mod scale;
mod surgery;

const SECTIONS: &str = "history cycle memory sizes diff cloud costly scale grants clients queue review surgery console";

/// One thread, so that the client takes as little as it can from the server and the database.
#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let chosen: Vec<_> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    let sections: Vec<_> = SECTIONS.split(' ').collect();
    anyhow::ensure!(chosen.iter().all(|name| sections.contains(&name.as_str())), "the sections are: {SECTIONS}");
    for section in sections.into_iter().filter(|section| chosen.is_empty() || chosen.iter().any(|name| name == section))
    {
        println!("\n## {section}\n");
        match section {
            "history" => history::run().await?,
            "cycle" => cycle::run().await?,
            "memory" => large::memory().await?,
            "sizes" => large::sizes().await?,
            "diff" => beside::diff().await?,
            "cloud" => beside::cloud().await?,
            "grants" => grants::run().await?,
            "costly" => costly::run().await?,
            "scale" => scale::run().await?,
            "clients" => clients::run().await?,
            "queue" => clients::queue().await?,
            "review" => review::run().await?,
            "surgery" => surgery::run().await?,
            _ => console::run().await?,
        }
    }
    Ok(())
}
