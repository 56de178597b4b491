//! The exported functions, called as a program calls them.

use super::source;
use crate::api::Out;
use crate::api::context::*;
use crate::api::device::*;
use crate::api::event::*;
use crate::api::function::*;
use crate::api::graph::*;
use crate::api::memory::*;
use crate::api::module::*;
use crate::api::stream::*;
use crate::device::by_ordinal;
use crate::handles::Handle;
use crate::status::Status;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{Receiver, channel};

#[track_caller]
pub fn ok(status: Status) {
    assert_eq!(status, Status::SUCCESS);
}

#[track_caller]
pub fn get<T>(call: impl FnOnce(Out<T>) -> Status) -> T {
    let mut value = MaybeUninit::uninit();
    ok(call((&mut value).into()));
    // SAFETY: a call that succeeds has written its result.
    unsafe { value.assume_init() }
}

pub fn enter(device: i32) {
    ok(cuInit(0));
    ok(cuCtxSetCurrent(get(|context| {
        cuDevicePrimaryCtxRetain(context, device)
    })));
}

/// Loads a kernel that adds 1 to the word that it is given.
fn increment() -> Handle {
    let text = source("", "red.add.u32 [%out], 1;") + "\0";
    // SAFETY: the text ends with a NUL, and there are no options.
    let module =
        get(|module| unsafe { cuModuleLoadDataEx(module, text.as_ptr(), 0, null(), null_mut()) });
    get(|function| cuModuleGetFunction(function, module, c"k".into()))
}

fn zeroed_word() -> u64 {
    let address = get(|address| cuMemAlloc_v2(address, 4));
    ok(cuMemsetD32Async(address, 0, 1, 0));
    address
}

fn read(address: u64) -> u32 {
    let mut bytes = [0; 4];
    // SAFETY: the target has four bytes.
    ok(unsafe { cuMemcpyDtoH_v2(bytes.as_mut_ptr(), address, 4) });
    u32::from_le_bytes(bytes)
}

/// Calls `body` with the parameters of a one-thread launch on `address`.
fn with_params<T>(function: Handle, address: u64, body: impl FnOnce(KernelParams) -> T) -> T {
    let arguments = [(&raw const address).cast()];
    body(KernelParams {
        function,
        grid: [1; 3],
        block: [1; 3],
        dynamic_shared: 0,
        arguments: arguments.as_ptr(),
        extra: null(),
    })
}

fn launch(
    function: Handle,
    address: u64,
    blocks: u32,
    dynamic_shared: u32,
    (id, value): (u32, u32),
) -> Status {
    let attribute = LaunchAttribute {
        id,
        padding: 0,
        value: [value, 1, 1],
        rest: [0; 13],
    };
    let config = LaunchConfig {
        grid: [blocks, 1, 1],
        block: [1; 3],
        dynamic_shared,
        stream: 0,
        attributes: &attribute,
        attribute_count: 1,
    };
    // SAFETY: the kernel has one pointer parameter, and there is one attribute.
    with_params(function, address, |params| unsafe {
        cuLaunchKernelEx(Some(&config), function, params.arguments, null())
    })
}

const PLAIN: (u32, u32) = (0, 0);

#[test]
fn launches_are_checked() {
    enter(0);
    let (function, word) = (increment(), zeroed_word());
    assert_eq!(launch(function, word, 0, 0, PLAIN), Status::INVALID_VALUE);
    assert_eq!(
        launch(function, word, 129, 0, (2, 1)),
        Status::COOPERATIVE_LAUNCH_TOO_LARGE
    );
    assert_eq!(
        launch(function, word, 3, 0, (4, 2)),
        Status::INVALID_CLUSTER_SIZE
    );
    assert_eq!(
        launch(function, word, 1, 50_000, PLAIN),
        Status::INVALID_VALUE
    );
    ok(cuFuncSetAttribute(function, 8, 50_000));
    ok(launch(function, word, 1, 50_000, PLAIN));
    ok(launch(function, word, 128, 0, (2, 1)));
    assert_eq!(read(word), 129);
}

#[test]
fn a_graph_launch_keeps_the_arguments_that_it_was_made_with() {
    enter(0);
    let (function, first, second) = (increment(), zeroed_word(), zeroed_word());
    let graph = get(|graph| cuGraphCreate(graph, 0));
    let node = with_params(function, first, |params| {
        // SAFETY: the kernel has one pointer parameter, and there are no dependencies.
        get(|node| unsafe { cuGraphAddKernelNode(node, graph, null(), 0, Some(&params)) })
    });
    let instantiate = || get(|executable| cuGraphInstantiateWithFlags(executable, graph, 0));
    let update = |executable| {
        // SAFETY: the kernel has one pointer parameter.
        with_params(function, second, |params| unsafe {
            cuGraphExecKernelNodeSetParams(executable, node, Some(&params))
        })
    };
    let executable = instantiate();
    ok(cuGraphLaunch(executable, 0));
    ok(update(executable));
    ok(cuGraphLaunch(executable, 1));
    assert_eq!((read(first), read(second)), (1, 1));
    ok(cuGraphKernelNodeSetAttribute(node, 2, Some(&[1, 0, 0])));
    assert_eq!(update(instantiate()), Status::INVALID_VALUE);
}

#[test]
fn calls_need_a_context_and_are_refused_in_callbacks() {
    static INSIDE: AtomicI32 = AtomicI32::new(0);
    extern "C" fn callback(_: Handle, _: Status, _: usize) {
        INSIDE.store(cuCtxSynchronize().0, Ordering::Relaxed);
    }
    ok(cuInit(0));
    assert_eq!(cuCtxSynchronize(), Status::INVALID_CONTEXT);
    enter(0);
    // SAFETY: the callback ignores its data.
    ok(unsafe { cuStreamAddCallback(0, Some(callback), 0, 0) });
    ok(cuStreamSynchronize(0));
    assert_eq!(INSIDE.load(Ordering::Relaxed), Status::NOT_PERMITTED.0);
}

#[test]
fn a_fault_kills_only_its_own_device_even_past_a_reset() {
    check_reset_of_device_1();
    enter(0);
    let foreign = zeroed_word();
    enter(1);
    ok(launch(increment(), foreign, 1, 0, PLAIN));
    assert_eq!(cuCtxSynchronize(), Status::ILLEGAL_ADDRESS);
    assert_eq!(cuMemFree_v2(0), Status::ILLEGAL_ADDRESS);
    enter(0);
    assert_eq!(read(foreign), 0);
    ok(cuDevicePrimaryCtxReset_v2(1));
    assert_eq!(
        cuDevicePrimaryCtxRetain((&mut MaybeUninit::uninit()).into(), 1),
        Status::ILLEGAL_ADDRESS
    );
}

/// Not a test of its own, because tests run at once and only one can have device 1.
fn check_reset_of_device_1() {
    enter(1);
    let (context, id) = (
        get(|context| cuCtxGetCurrent(context)),
        get(|id| cuCtxGetId(0, id)),
    );
    let (function, word) = (increment(), get(|address| cuMemAlloc_v2(address, 1000)));
    let stream = get(|stream| cuStreamCreateWithPriority(stream, 0, 0));
    let mut host = [7u8; 16];
    let address = host.as_mut_ptr() as u64;
    // SAFETY: the array outlives its registrations, which a reset and an unregister end.
    let register = || unsafe { cuMemHostRegister_v2(address, 16, 3) };
    ok(register());
    assert_eq!(register(), Status::HOST_MEMORY_ALREADY_REGISTERED);
    ok(cuCtxSetLimit(0, 4096));

    ok(cuDevicePrimaryCtxReset_v2(1));
    let mut flags = MaybeUninit::uninit();
    assert_eq!(
        get(|active| cuDevicePrimaryCtxGetState(1, (&mut flags).into(), active)),
        0
    );
    assert_eq!(get(|context| cuCtxGetCurrent(context)), context);
    assert_eq!(
        cuCtxGetId(0, (&mut MaybeUninit::uninit()).into()),
        Status::CONTEXT_IS_DESTROYED
    );
    assert_eq!(cuCtxSynchronize(), Status::CONTEXT_IS_DESTROYED);

    assert_eq!(get(|context| cuDevicePrimaryCtxRetain(context, 1)), context);
    assert_ne!(get(|id| cuCtxGetId(context, id)), id);
    assert_eq!(get(|value| cuCtxGetLimit(value, 0)), 1024);
    assert_eq!(cuStreamQuery(stream), Status::INVALID_HANDLE);
    assert_eq!(launch(function, word, 1, 0, PLAIN), Status::INVALID_HANDLE);
    assert_eq!(get(|address| cuMemAlloc_v2(address, 1000)), word);
    assert_eq!(
        cuMemHostUnregister(address),
        Status::HOST_MEMORY_NOT_REGISTERED
    );
    ok(register());
    ok(cuMemHostUnregister(address));
    assert_eq!(host, [7; 16]);
}

#[test]
fn a_graph_is_rewritten_and_records_events_until_what_it_names_is_gone() {
    extern "C" fn hold(_: Handle, _: Status, data: usize) {
        // SAFETY: `data` is the box that the test gave up, and the callback runs once.
        unsafe { Box::from_raw(data as *mut Receiver<()>) }
            .recv()
            .unwrap_err();
    }
    enter(0);
    let (first, second) = (zeroed_word(), zeroed_word());
    ok(cuStreamSynchronize(0));
    let stream = get(|stream| cuStreamCreateWithPriority(stream, 1, 0));
    let [early, late] = [0; 2].map(|flags| get(|event| cuEventCreate(event, flags)));
    let context = get(|context| cuCtxGetCurrent(context));
    let fill = |address, value| FillParams {
        address,
        pitch: 0,
        value,
        element_size: 4,
        width: 1,
        height: 1,
    };
    let graph = get(|graph| cuGraphCreate(graph, 0));
    // SAFETY: there are no dependencies.
    let filling = get(|node| unsafe {
        cuGraphAddMemsetNode(node, graph, null(), 0, Some(&fill(first, 1)), context)
    });
    // SAFETY: there is one dependency.
    let recording =
        get(|node| unsafe { cuGraphAddEventRecordNode(node, graph, &filling, 1, early) });
    let executable = get(|executable| cuGraphInstantiateWithFlags(executable, graph, 0));
    let refill =
        |params| cuGraphExecMemsetNodeSetParams(executable, filling, Some(&params), context);

    let (release, held) = channel::<()>();
    // SAFETY: the callback takes over the box.
    ok(unsafe {
        cuStreamAddCallback(
            stream,
            Some(hold),
            Box::into_raw(Box::new(held)) as usize,
            0,
        )
    });
    ok(cuGraphLaunch(executable, stream));
    ok(refill(fill(second, 2)));
    ok(cuGraphExecEventRecordNodeSetEvent(
        executable, recording, late,
    ));
    ok(cuGraphLaunch(executable, stream));
    assert_eq!(
        [cuEventQuery(early), cuEventQuery(late)],
        [Status::NOT_READY; 2]
    );
    drop(release);
    ok(cuEventSynchronize(late));
    assert!(get(|time| cuEventElapsedTime(time, early, late)) >= 0.0);
    assert_eq!((read(first), read(second)), (1, 2));

    let pinned = get(|address| cuMemHostAlloc(address, 4, 0));
    assert_eq!(refill(fill(pinned, 3)), Status::INVALID_VALUE);
    ok(cuEventDestroy_v2(late));
    assert_eq!(cuGraphLaunch(executable, stream), Status::INVALID_HANDLE);
    ok(cuGraphExecEventRecordNodeSetEvent(
        executable, recording, early,
    ));
    ok(cuMemFree_v2(second));
    assert_eq!(cuGraphLaunch(executable, stream), Status::INVALID_VALUE);
    assert_eq!(refill(fill(first, 3)), Status::INVALID_VALUE);
}

#[test]
fn stream_2_is_each_threads_own() {
    enter(0);
    let id = || resolve(by_ordinal(0).unwrap(), 2).unwrap().id;
    assert_eq!(id(), id());
    assert_ne!(std::thread::spawn(id).join().unwrap(), id());
}
