//! Valid states that cost far more than their size to look into. They are stored, and memory stays in its bounds.

use futures_util::future::join_all;
use serde_json::{Value, json};
use statehouse::tfstate::{Document, diff::Diff};

use crate::{
    floods::{SMALL_LANE, stall},
    monitoring::metric,
    support::{Cli, Launch, Server, costly::*, eventually},
};

/// Makes the state with a given serial.
type Shape = fn(u64) -> String;

#[cfg(target_os = "linux")]
#[tokio::test]
async fn each_shape_is_stored_and_compared_within_the_documented_memory() {
    let setup = Server::start().await;
    let process = Launch::on(&setup.database).flags(&["--memory-budget=128MiB", "--cache-size=16MiB"]).start().await;
    let admin = process.admin();
    let shapes: [(&str, Shape, &str); 6] = [
        ("nested", |serial| nested_secret(serial, 5 << 20), ""),
        ("marks", |serial| many_marks(serial, 10_000), ""),
        ("path", |serial| long_path(serial, 10_000), "too large to show whole"),
        ("many", |serial| all_changed(serial, 20_000), ""),
        ("too-many", |serial| all_changed(serial, 400_000), "too many entries"),
        ("module", |serial| long_module(serial, 11_000), "too long addresses"),
    ];
    for (workspace, shape, excuse) in shapes {
        admin.write(workspace, shape(1)).await.expect(200);
        admin.write(workspace, shape(2)).await.expect(200);
        admin.read(workspace).await.serves(shape(2));

        let reply = admin.look(&format!("{workspace}/diff?values=true")).await.expect(200);
        let diff = reply.json();
        let said = diff["unavailable"].as_str().unwrap_or_default();
        assert!(said.contains(excuse) && said.is_empty() == excuse.is_empty(), "{workspace}: {said}");
        assert!(
            !excuse.is_empty() || diff["changes"][0]["paths"].as_array().unwrap().contains(&json!("v")),
            "{workspace}"
        );
        assert!(!reply.text().contains("secret-k"));
    }

    let status = std::fs::read_to_string(format!("/proc/{}/status", process.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).unwrap();
    assert!(peak.parse::<usize>().unwrap() >> 10 < 128 + 16 + 256, "{peak} KiB");
    assert_eq!(admin.get("/api/v1/inventory").await.json()["unsearchable"], 2);
}

#[tokio::test]
async fn a_diff_that_is_cut_says_so_wherever_it_is_shown() {
    let server = Server::start().await;
    for serial in [1, 2] {
        server.admin.write("w", long_path(serial, 3000)).await.expect(200);
    }
    let reply = server.admin.look("w/diff").await.expect(200);
    assert!(reply.body.len() < 2 << 20);
    assert_eq!(reply.json()["changes"][0]["cut"], true);
    let output = Cli::of(&server.admin).run(&["diff", "acme/w"]).await;
    output.saying("t.r (not all of its changes are shown)").saying("too large to show whole");
}

#[test]
fn what_repeats_in_a_diff_is_cut_too() {
    let long_provider = |serial: u64| {
        let provider = format!(r#""provider":"{}","name""#, serial.to_string().repeat(20_000));
        all_changed(1, 500).replace(r#""name""#, &provider) + &" ".repeat(500_000)
    };
    let deep = |serial: u64| {
        let value = format!(r#"{}["{}",{serial}]{}"#, "[".repeat(40), "x".repeat(200_000), "]".repeat(40));
        with_instances(serial, "", &format!(r#"{{"attributes":{{"v":{value}}}}}"#), "")
    };
    for shape in [long_provider as Shape, deep] {
        let [before, after] = [1, 2].map(|serial| Document::parse_stored(shape(serial).into()).unwrap());
        let diff = Diff::between(Some(&before), &after, true);
        assert!(diff.changes.last().unwrap().cut && json!(diff).to_string().len() < 6 << 20);
    }
}

#[tokio::test]
async fn diffs_that_are_not_read_count_against_their_principals_share() {
    let server = Server::start_with(&["--memory-budget=512MiB", "--memory-wait=1s", "--client-timeout=1h"]).await;
    for serial in [1, 2] {
        server.admin.write("w", long_path(serial, 200_000)).await.expect(200);
    }
    let hog = server.caller("reader").await;
    let path = "/api/v1/projects/acme/workspaces/w/diff?values=true";
    let unread = stall(&hog, "GET", path, 0).await;
    unread.readable().await.unwrap();
    assert!((8 << 20..16 << 20).contains(&metric(&hog, SMALL_LANE).await));

    for reply in join_all((0..3).map(|_| hog.get(path))).await {
        reply.refused(503, "busy").saying("your share");
    }
    server.admin.get(path).await.expect(200);
    drop(unread);
    eventually("the memory is free", async || metric(&hog, SMALL_LANE).await == 0).await;
}

#[tokio::test]
async fn blame_of_very_many_changes_comes_in_pages_and_counts_what_it_leaves_out() {
    let server = Server::start().await;
    for serial in [1, 2] {
        server.admin.write("w", all_changed(serial, 30_000)).await.expect(200);
    }
    let mut query = String::new();
    let mut versions = Vec::new();
    loop {
        let page = server.admin.look(&format!("w/blame?address=t.r{query}")).await.expect(200).json();
        for it in page["items"].as_array().unwrap() {
            let omitted = it["omitted"].as_u64().unwrap() as usize;
            assert!(omitted > 0 && omitted + it["changes"].as_array().unwrap().len() == 30_000);
            assert!(page["notes"].to_string().contains(&format!("{omitted} more changes")));
        }
        versions.push(page["items"].as_array().unwrap().iter().map(|it| it["version"].clone()).collect::<Value>());
        let Some(cursor) = page["next_cursor"].as_str() else { break };
        query = format!("&cursor={cursor}");
    }
    assert_eq!(versions, [json!([2]), json!([1])]);
    Cli::of(&server.admin).run(&["blame", "acme/w", "t.r"]).await.saying("Version 2 has").saying("Version 1 has");
}

#[tokio::test]
async fn commands_say_what_a_costly_version_keeps_them_from_knowing() {
    let server = Server::start().await;
    let cli = Cli::of(&server.admin);
    server.admin.write("w", all_changed(1, 3)).await.expect(200);
    std::fs::write(cli.home().join("costly.json"), long_module(2, 5000)).unwrap();
    cli.run(&["push", "acme/w", "costly.json"]).await.saying("could not be compared");
    cli.run(&["diff", "acme/w"]).await.saying("too costly to look into");
    server.admin.write("w", all_changed(3, 4)).await.expect(200);
    cli.run(&["blame", "acme/w", "t.r[3]"]).await.saying("No version of acme/w whose changes are known");
}
