//! Releases threads that wait for each other. A thread that has exited is not waited for.

use super::Block;
use super::thread::{State, Thread};
use crate::attributes::WARP;
use crate::ptx::program::{Barrier, Lanes, Op};

/// Completes the warp exchanges and barriers of a block that are ready, and tells whether any was.
pub fn release_block(block: &mut Block) -> bool {
    let mut released = false;
    for warp in block.threads.chunks_mut(WARP as usize) {
        released |= release_warp(warp);
    }
    let id = |thread: &Thread| {
        if let State::AtBarrier(id) = thread.state {
            1 << id
        } else {
            0
        }
    };
    let in_use: u32 = block.threads.iter().fold(0, |ids, thread| ids | id(thread));
    for id in (0..block.arrived.len()).filter(|id| in_use >> id & 1 == 1) {
        released |= release_barrier(block, id);
    }
    released
}

fn barrier_of<'a>(thread: &Thread<'a>, id: usize) -> Option<&'a Barrier> {
    match &thread.last_step().op {
        Op::Barrier(barrier) if thread.state == State::AtBarrier(id) => Some(barrier),
        _ => None,
    }
}

fn release_barrier(block: &mut Block, id: usize) -> bool {
    let live = block
        .threads
        .iter()
        .filter(|thread| thread.state != State::Exited)
        .count();
    let (mut voters, mut votes, mut expected) = (0, 0, live);
    for thread in &block.threads {
        if let Some(barrier) = barrier_of(thread, id) {
            voters += 1;
            votes += thread.get(barrier.vote) & 1;
            expected = Some(thread.get(barrier.threads) as u32 as usize)
                .filter(|&count| count > 0)
                .unwrap_or(live);
        }
    }
    if voters + block.arrived[id] < expected.min(block.threads.len()) {
        return false;
    }
    block.arrived[id] = block.arrived[id].saturating_sub(expected.saturating_sub(voters));
    for thread in &mut block.threads {
        if let Some(barrier) = barrier_of(thread, id) {
            thread.set(barrier.target, (barrier.reduce)(votes, voters as u64));
            thread.state = State::Ready;
        }
    }
    true
}

fn lanes_where(warp: &[Thread], test: impl Fn(&Thread) -> bool) -> u32 {
    warp.iter()
        .rev()
        .fold(0, |mask, thread| mask << 1 | u32::from(test(thread)))
}

/// The mask of the exchange that a thread waits in, if it has one.
fn mask_of(thread: &Thread) -> Option<u32> {
    match thread.last_step().op {
        Op::Warp {
            mask: Some(mask), ..
        } if thread.state == State::InWarpExchange => Some(thread.get(mask) as u32),
        _ => None,
    }
}

fn release_warp(warp: &mut [Thread]) -> bool {
    if !warp
        .iter()
        .any(|thread| matches!(thread.state, State::InWarpExchange))
    {
        return false;
    }
    let live = lanes_where(warp, |thread| thread.state != State::Exited);
    let mut released = false;
    for lane in 0..warp.len() {
        if let Some(mask) = mask_of(&warp[lane]) {
            let members = lanes_where(warp, |thread| mask_of(thread) == Some(mask));
            if members == mask & live {
                exchange(warp, members);
                released = true;
            }
        }
    }
    if released {
        return true;
    }
    // Without a mask, the earliest instruction goes first, so that divergent lanes meet again.
    let unmasked =
        |thread: &Thread| thread.state == State::InWarpExchange && mask_of(thread).is_none();
    let first = warp
        .iter()
        .filter(|thread| unmasked(thread))
        .map(Thread::last_step)
        .min_by_key(|step| step.line);
    first
        .inspect(|&step| {
            exchange(
                warp,
                lanes_where(warp, |thread| {
                    unmasked(thread) && std::ptr::eq(thread.last_step(), step)
                }),
            )
        })
        .is_some()
}

fn exchange(warp: &mut [Thread], members: u32) {
    let mut lanes = Lanes {
        members,
        values: [0; 32],
    };
    let numbers = (0..warp.len()).filter(|lane| members >> lane & 1 == 1);
    for lane in numbers.clone() {
        if let Op::Warp { inputs, .. } = &warp[lane].last_step().op {
            lanes.values[lane] = warp[lane].get(inputs[0]);
        }
    }
    for lane in numbers {
        let thread = &mut warp[lane];
        if let Op::Warp {
            inputs,
            targets,
            exchange,
            ..
        } = &thread.last_step().op
        {
            let results = exchange(&lanes, lane, thread.get(inputs[1]), thread.get(inputs[2]));
            thread.set(targets[0], results[0]);
            thread.set(targets[1], results[1]);
            thread.state = State::Ready;
        }
    }
}

/// Releases the threads at the cluster's barrier once all have arrived as often as they have.
pub fn release_cluster(blocks: &mut [Block]) -> bool {
    let live = blocks
        .iter()
        .flat_map(|block| &block.threads)
        .filter(|thread| thread.state != State::Exited);
    let completed = live
        .map(|thread| thread.cluster_arrivals)
        .min()
        .unwrap_or(0);
    let mut released = false;
    for thread in blocks.iter_mut().flat_map(|block| &mut block.threads) {
        if thread.state == State::AtClusterBarrier && thread.cluster_arrivals <= completed {
            thread.state = State::Ready;
            released = true;
        }
    }
    released
}
