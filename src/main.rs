/// It reuses large buffers. With the system's allocator, page faults take a third of a large state's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    statehouse::cli::main()
}
