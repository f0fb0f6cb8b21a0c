fn main() -> std::process::ExitCode {
    statehouse::cli::main()
}
