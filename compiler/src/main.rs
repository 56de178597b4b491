//! Runs NVRTC for a JVM. NVRTC ends its process when its stack or memory runs out, and it replaces
//! signal handlers, so it gets a process of its own.

mod nvrtc;
mod os;

use ferrocuda_nvrtc::{EXIT_OUT_OF_MEMORY, EXIT_PAST_MEMORY_LIMIT, STACK_BYTES};
use ferrocuda_nvrtc::{Greeting, Job};
use nvrtc::Nvrtc;
use std::convert::Infallible;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, ErrorKind};
use std::path::Path;
use std::time::Duration;
use std::{env, panic, thread};

const CHECK_MEMORY_EVERY: Duration = Duration::from_millis(20);

fn main() {
    // SAFETY: nothing has been opened yet.
    unsafe { os::isolate() };
    // A job's thread that panicked would otherwise leave the JVM waiting for its answer.
    panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        os::exit(1)
    }));
    let mut arguments = env::args_os().skip(1);
    let library = arguments.next();
    let limit = arguments.next().and_then(|n| n.to_str()?.parse().ok());
    let (Some(library), Some(memory_limit)) = (library, limit) else {
        eprintln!("ferrocuda starts this program itself, with NVRTC's path and a memory limit");
        os::exit(2)
    };
    let Err(error) = serve(Path::new(&library), memory_limit);
    fail(&error)
}

/// Reads on during a job, and so learns at once that the JVM has gone.
fn serve(library: &Path, memory_limit: u64) -> io::Result<Infallible> {
    let channel: &File = Box::leak(Box::new(os::channel()?));
    let nvrtc = greet(library, channel)?;
    spawn(thread::Builder::new(), move || watch_memory(memory_limit))?;
    let mut input = BufReader::new(channel);
    loop {
        let job = Job::read(&mut input)?;
        // A thread for each job gives back the stack that a deep source has touched.
        spawn(thread::Builder::new().stack_size(STACK_BYTES), move || {
            let mut outcome = nvrtc.compile(job);
            // What NVRTC keeps after one job must not take much of the next one's limit.
            outcome.reusable &= os::resident_bytes() < memory_limit / 4;
            if let Err(error) = outcome.write(&mut BufWriter::new(channel)) {
                fail(&error);
            }
        })?;
    }
}

fn greet(library: &Path, channel: &File) -> io::Result<Nvrtc> {
    let mut out = BufWriter::new(channel);
    match Nvrtc::load(library) {
        Ok((nvrtc, greeting)) => greeting.write(&mut out).map(|()| nvrtc),
        Err(problem) => {
            let greeting = Greeting {
                problem,
                ..Greeting::default()
            };
            greeting.write(&mut out)?;
            Err(io::Error::other(greeting.problem))
        }
    }
}

fn spawn(builder: thread::Builder, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    builder
        .spawn(work)
        .map(drop)
        .map_err(|cause| io::Error::new(ErrorKind::OutOfMemory, format!("no new thread: {cause}")))
}

fn watch_memory(limit: u64) {
    while os::resident_bytes() <= limit {
        thread::sleep(CHECK_MEMORY_EVERY);
    }
    os::exit(EXIT_PAST_MEMORY_LIMIT)
}

fn fail(error: &io::Error) -> ! {
    let code = match error.kind() {
        ErrorKind::UnexpectedEof => os::exit(0),
        ErrorKind::OutOfMemory => EXIT_OUT_OF_MEMORY,
        _ => 1,
    };
    eprintln!("{error}");
    os::exit(code)
}
