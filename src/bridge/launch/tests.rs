//! What a launch costs in Rust, on the emulator.

use super::super::arguments::{BUFFER, INT};
use super::*;
use crate::device::system;
use crate::kernel::Module;
use crate::memory::Buffer;
use crate::queue::{Stream, switch};
use crate::runtime::DeviceState;
use crate::scratch::INLINE_ARGUMENTS;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::mpsc;
use std::time::Duration;

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: every call is passed to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        // SAFETY: the caller's promise is the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise is the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// The emulator is a library of its own, so its allocations are not counted.
#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_launch_allocates_nothing_and_leaves_the_tables_alone() {
    let emulator =
        std::env::var("FERROCUDA_TEST_EMULATOR").expect("`make test` sets the emulator's path");
    system::use_driver(emulator);
    // A queue allocates when it meets a new pattern, which depends on the timing.
    switch::turn_off();
    let list: Vec<_> = (0..INLINE_ARGUMENTS)
        .map(|index| format!(".param .u64 p{index}"))
        .collect();
    let ptx = format!(
        ".version 7.0\n.target sm_75\n.address_size 64\n.entry k({}) {{ ret; }}",
        list.join(",")
    );
    let [function, buffer, stream] = DeviceState::enter(0, "test", |state, entered| {
        let module = Module::load(entered, ptx.as_bytes(), &[], &mut None)?;
        Ok([
            handles::insert(module.function(entered, "k")?),
            handles::insert(Buffer::allocate(entered, state.pool, 64)?),
            handles::insert(Stream::create(entered, state.queues, 0, 0)?),
        ])
    })
    .unwrap();
    let words = [[BUFFER.into(), buffer, 0], [INT.into(), 7, 0]].repeat(INLINE_ARGUMENTS / 2);
    let shape = Shape {
        grid: [1; 3],
        block: [1; 3],
        shared_bytes: 0,
        cluster: None,
        cooperative: false,
    };

    let mut cache = HandleCache::default();
    let mut launch_on_both = move || {
        for stream in [handles::NONE, stream] {
            cache.room_for(words.len()).copy_from_slice(&words);
            submit(&mut cache, function, stream, &shape, words.len()).unwrap();
        }
    };
    let (sender, allocations) = mpsc::channel();
    std::thread::spawn(move || {
        launch_on_both();
        // Once the thread knows its ids, a launch that wanted the tables would wait for ever.
        let _tables = handles::lock();
        let before = ALLOCATIONS.get();
        launch_on_both();
        sender.send(ALLOCATIONS.get() - before).unwrap();
    });
    assert_eq!(allocations.recv_timeout(Duration::from_secs(30)), Ok(0));
}
