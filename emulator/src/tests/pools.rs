//! Memory pools. Each test has a device of its own, since it counts that device's bytes or kills it.

use super::driver::{enter, get, ok};
use super::{shape, source};
use crate::api::device::reset;
use crate::api::memory::*;
use crate::api::pool::*;
use crate::api::stream::*;
use crate::device::{Device, by_ordinal};
use crate::jit::{Consumer, Jit};
use crate::memory::{self, Pool, Span};
use crate::module::Module;
use crate::ordered::{self, MemoryPool, POOLS};
use crate::queue::{self, Kind, Stream};
use crate::settings::SETTINGS;
use crate::status::{Result, Status};
use crate::{exec, lock};
use std::ptr;
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

fn stream_and_pool(ordinal: usize) -> (Stream, Arc<MemoryPool>) {
    let device = Box::leak(Box::new(Device::new(ordinal)));
    let pool = POOLS.get(POOLS.insert(MemoryPool::new(ordinal))).unwrap();
    (Stream::new(device, Kind::NonBlocking, 0), pool)
}

/// Holds a stream until the result is dropped.
fn hold(stream: Stream) -> Sender<()> {
    let (release, held) = channel();
    stream.add_callback(Box::new(move |_| assert!(held.recv().is_err())));
    release
}

fn reserved(pool: &MemoryPool) -> u64 {
    memory::usage(Pool::Device(pool.ordinal)).bytes
}

/// Runs a kernel that writes to `address`, in no stream's order.
fn store(device: &'static Device, address: u64) -> Result {
    // SAFETY: there are no options.
    let mut jit = unsafe { Jit::new(Consumer::Module, 0, ptr::null(), ptr::null_mut()) }?;
    let text = source("", "st.u32 [%out], 1;");
    let code = &Module::load(device, text.as_bytes(), &mut jit)?.code;
    let (kernel, argument) = (&code.program.kernels[0], address.to_le_bytes());
    exec::run(code, kernel, &shape(1, 1), &argument, device.stack_limit())
}

#[test]
fn an_allocation_lasts_from_one_point_of_its_stream_to_another() {
    let (stream, pool) = stream_and_pool(80);
    let held = hold(stream);
    let address = pool.allocate(stream, 4).unwrap();
    let span = Span::new(stream.device, address, 4).unwrap();
    let uses = || [span.fill(&[0]), store(stream.device, address)];
    assert_eq!(uses(), [Err(Status::ILLEGAL_ADDRESS); 2]);
    drop(held);
    queue::wait(stream.pending());
    let held = hold(stream);
    ordered::free_on(stream, address).unwrap();
    assert_eq!(ordered::free(address), Err(Status::INVALID_VALUE));
    assert_eq!(uses(), [Ok(()); 2]);
    drop(held);
    queue::wait(stream.pending());
    assert_eq!(uses(), [Err(Status::ILLEGAL_ADDRESS); 2]);
}

#[test]
fn a_free_that_overtakes_its_allocation_faults() {
    let (stream, pool) = stream_and_pool(81);
    let other = Stream::new(stream.device, Kind::NonBlocking, 0);
    let _held = hold(stream);
    ordered::free_on(other, pool.allocate(stream, 4).unwrap()).unwrap();
    queue::wait(other.pending());
    assert_eq!(stream.device.health(), Err(Status::ILLEGAL_ADDRESS));
}

#[test]
fn freed_memory_stays_reserved_and_is_reused_only_in_order() {
    let (stream, pool) = stream_and_pool(82);
    let other = Stream::new(stream.device, Kind::NonBlocking, 0);
    let most = SETTINGS.memory - 100;
    let held = hold(stream);
    for _ in 0..3 {
        ordered::free_on(stream, pool.clone().allocate(stream, most).unwrap()).unwrap();
    }
    pool.trim(0);
    assert_eq!(reserved(&pool), most);
    assert_eq!(
        pool.clone().allocate(other, 101),
        Err(Status::OUT_OF_MEMORY)
    );
    drop(held);
    queue::wait(stream.pending());
    assert!(memory::allocate(Pool::Device(82), 101, SETTINGS.memory, None).is_err());
    let kept = pool.clone().allocate(other, 200).unwrap();
    assert_eq!(reserved(&pool), most);
    pool.set_threshold(1000);
    ordered::release_surplus(stream.device);
    assert_eq!(reserved(&pool), 1000);
    pool.destroy();
    assert_eq!(reserved(&pool), 200);
    ordered::free(kept).unwrap();
    assert_eq!(reserved(&pool), 0);
}

#[test]
fn a_reset_keeps_allocations_and_a_fault_loses_no_free() {
    let (stream, pool) = stream_and_pool(83);
    let [kept, freed] = [4, 8].map(|len| pool.clone().allocate(stream, len).unwrap());
    stream.submit(Arc::new(|| Err(Status::ASSERT)));
    ordered::free_on(stream, freed).unwrap();
    reset(stream.device);
    stream.device.retain();
    pool.trim(0);
    assert_eq!(reserved(&pool), 4);
    assert_eq!(store(stream.device, kept), Ok(()));
}

#[test]
fn only_the_pool_opens_its_memory_to_a_peer() {
    enter(0);
    let location = |id| Location { kind: 1, id };
    let props = PoolProps {
        allocation_type: 1,
        handle_types: 0,
        location: location(0),
        security_attributes: 0,
        max_size: 0,
        usage: 0,
        reserved: [0; 54],
    };
    let pool = get(|pool| cuMemPoolCreate(pool, Some(&props)));
    let [first, second] = [4; 2].map(|len| get(|at| cuMemAllocFromPoolAsync(at, len, pool, 0)));
    ok(cuStreamSynchronize(0));
    // A stand-in for device 1, which another test resets.
    let peer = Box::leak(Box::new(Device::new(1)));
    lock(&peer.peers).insert(0);
    assert!(Span::new(peer, first, 4).is_err());
    for flags in [3, 0] {
        let location = location(1);
        // SAFETY: there is one element.
        ok(unsafe { cuMemPoolSetAccess(pool, &Access { location, flags }, 1) });
        assert_eq!(Span::new(peer, first, 4).is_ok(), flags == 3);
    }
    ok(cuMemPoolDestroy(pool));
    assert_eq!(cuMemPoolTrimTo(pool, 0), Status::INVALID_HANDLE);
    assert_eq!(store(by_ordinal(0).unwrap(), first), Ok(()));
    ok(cuMemFree_v2(first));
    ok(cuMemFreeAsync(second, 0));
    assert_eq!(cuMemFreeAsync(first, 0), Status::INVALID_VALUE);
}
