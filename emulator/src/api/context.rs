//! The current context and its settings.

use super::{Out, call, in_context};
use crate::attributes::GREATEST_PRIORITY;
use crate::device::{self, CURRENT, by_context};
use crate::handles::Handle;
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use crate::{lock, ordered, queue};
use std::sync::atomic::Ordering::Relaxed;

const FOUR_BYTE_BANKS: u32 = 1;

pub fn check_cache_config(config: u32) -> Result {
    valid(config <= 3)
}

pub fn check_shared_config(config: u32) -> Result {
    valid(config <= 2)
}

/// Runs a call that surrounds every launch. It is not counted when launches are being timed.
fn around_launch(symbol: &'static str, body: impl FnOnce() -> Result) -> Status {
    if SETTINGS.idle_launch {
        body().into()
    } else {
        call(symbol, body)
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(context: Out<Handle>) -> Status {
    around_launch("cuCtxGetCurrent", || {
        device::all().and_then(|_| context.put(CURRENT.get()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    around_launch("cuCtxSetCurrent", || {
        if context != 0 {
            by_context(context)?;
        }
        CURRENT.set(context);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetId(context: Handle, id: Out<u64>) -> Status {
    around_launch("cuCtxGetId", || {
        let context = if context == 0 { CURRENT.get() } else { context };
        id.put(by_context(context)?.id()?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    in_context("cuCtxSynchronize", |device| {
        queue::wait(queue::pending_on(device));
        ordered::release_surplus(device);
        device.health()
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetFlags(flags: Out<u32>) -> Status {
    in_context("cuCtxGetFlags", |device| {
        flags.put(device.flags.load(Relaxed))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetFlags(flags: u32) -> Status {
    in_context("cuCtxSetFlags", |device| {
        valid([0, 1, 2, 4].contains(&(flags & 7))).map(|()| device.flags.store(flags, Relaxed))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetLimit(value: Out<u64>, limit: u32) -> Status {
    in_context("cuCtxGetLimit", |device| {
        value.put(device.limit(limit as usize)?)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetLimit(limit: u32, value: u64) -> Status {
    in_context("cuCtxSetLimit", |device| {
        device.set_limit(limit as usize, value)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCacheConfig(config: Out<u32>) -> Status {
    in_context("cuCtxGetCacheConfig", |device| {
        config.put(device.cache_config.load(Relaxed))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCacheConfig(config: u32) -> Status {
    in_context("cuCtxSetCacheConfig", |device| {
        check_cache_config(config).map(|()| device.cache_config.store(config, Relaxed))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetSharedMemConfig(config: Out<u32>) -> Status {
    in_context("cuCtxGetSharedMemConfig", |_| config.put(FOUR_BYTE_BANKS))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetSharedMemConfig(config: u32) -> Status {
    in_context("cuCtxSetSharedMemConfig", |_| check_shared_config(config))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) -> Status {
    in_context("cuCtxGetStreamPriorityRange", |_| {
        least.offer(0);
        greatest.offer(GREATEST_PRIORITY);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxEnablePeerAccess(peer: Handle, flags: u32) -> Status {
    in_context("cuCtxEnablePeerAccess", |device| {
        let peer = by_context(peer)?;
        peer.id()?;
        valid(flags == 0)?;
        require(peer != device, Status::PEER_ACCESS_UNSUPPORTED)?;
        require(
            lock(&device.peers).insert(peer.ordinal),
            Status::PEER_ACCESS_ALREADY_ENABLED,
        )
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxDisablePeerAccess(peer: Handle) -> Status {
    in_context("cuCtxDisablePeerAccess", |device| {
        require(
            lock(&device.peers).remove(&by_context(peer)?.ordinal),
            Status::PEER_ACCESS_NOT_ENABLED,
        )
    })
}
