fn main() {
    // `sqlx::migrate!` embeds this folder, but cannot tell Cargo about new files in it.
    println!("cargo:rerun-if-changed=migrations");
    // Queries are checked against `.sqlx`, whatever DATABASE_URL a builder's shell happens to hold.
    println!("cargo:rerun-if-env-changed=SQLX_OFFLINE");
    if std::env::var_os("SQLX_OFFLINE").is_none() {
        println!("cargo:rustc-env=SQLX_OFFLINE=true");
    }
}
