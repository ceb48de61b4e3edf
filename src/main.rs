use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // The main thread's stack is too small for the deepest schema that is allowed.
    match driftgate::parallel::thread().spawn(driftgate::cli::main) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::from(101)),
        Err(_) => driftgate::cli::main(),
    }
}
