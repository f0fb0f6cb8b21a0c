/// It reuses large buffers. With the system's allocator, page faults take a third of a large state's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // In KiB. It would otherwise give back each buffer above 32 MiB at once, and the next read would fault it in again.
    mimalloc::option_set(mimalloc::sys::mi_option_arena_purge_immediate_size, 1 << 20);
    statehouse::cli::main()
}
