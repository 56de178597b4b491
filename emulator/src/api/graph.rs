//! Graphs.

use super::function::KernelParams;
use super::stream::on_stream;
use super::{Out, array, in_context};
use crate::control::BUSY_INSTANTIATIONS;
use crate::device::by_context;
use crate::event::EVENTS;
use crate::graph::{Action, Executable, Graph};
use crate::handles::{Handle, Table};
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use crate::{lock, queue, transfer};
use std::sync::Mutex;

pub static GRAPHS: Table<Mutex<Graph>> = Table::new();
pub static EXECUTABLES: Table<Mutex<Executable>> = Table::new();

/// One end of a `CUDA_MEMCPY3D`.
#[repr(C)]
struct CopyEnd {
    x: u64,
    y_z_level: [usize; 3],
    memory_type: u32,
    host: u64,
    device: u64,
    array_reserved_pitch_height: [usize; 4],
}

/// `CUDA_MEMCPY3D`.
#[repr(C)]
pub struct CopyParams {
    source: CopyEnd,
    target: CopyEnd,
    width: usize,
    height: usize,
    depth: usize,
}

/// `CUDA_MEMSET_NODE_PARAMS`.
#[repr(C)]
pub struct FillParams {
    pub address: u64,
    pub pitch: usize,
    pub value: u32,
    pub element_size: u32,
    pub width: usize,
    pub height: usize,
}

impl CopyEnd {
    fn address(&self) -> Result<u64> {
        require(self.y_z_level == [0; 3], Status::NOT_SUPPORTED)?;
        match self.memory_type {
            1 => Ok(self.host.wrapping_add(self.x)),
            2 | 4 => Ok(self.device.wrapping_add(self.x)),
            _ => Err(Status::INVALID_VALUE),
        }
    }
}

impl CopyParams {
    fn action(&self, context: Handle) -> Result<Action> {
        let device = by_context(context)?;
        check_one_row(self.width, self.height.saturating_mul(self.depth))?;
        let (target, source) = (self.target.address()?, self.source.address()?);
        transfer::copy((device, target), (device, source), self.width).map(Action::Transfer)
    }
}

impl FillParams {
    fn action(&self, context: Handle) -> Result<Action> {
        let (device, size) = (by_context(context)?, self.element_size as usize);
        check_one_row(self.width, self.height)?;
        transfer::fill(device, self.address, self.value, size, self.width).map(Action::Transfer)
    }
}

/// Refuses empty nodes, as the driver does, and those of several rows, which are not emulated.
fn check_one_row(width: usize, rows: usize) -> Result {
    valid(width > 0 && rows > 0)?;
    require(rows == 1, Status::NOT_SUPPORTED)
}

/// # Safety
/// `after` must point to `count` handles.
unsafe fn add(
    node: Out<Handle>,
    graph: Handle,
    after: *const Handle,
    count: usize,
    action: Action,
) -> Result {
    // SAFETY: the caller vouches for the handles.
    let after = unsafe { array(after, count) }?;
    node.put_with(|| lock(&*GRAPHS.get(graph)?).add(action, after))
}

fn update(executable: Handle, node: Handle, action: Action) -> Result {
    lock(&*EXECUTABLES.get(executable)?).update(node, action)
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphCreate(graph: Out<Handle>, flags: u32) -> Status {
    in_context("cuGraphCreate", |_| {
        valid(flags == 0)?;
        graph.put_with(|| Ok(GRAPHS.insert(Mutex::default())))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphDestroy(graph: Handle) -> Status {
    in_context("cuGraphDestroy", |_| GRAPHS.remove(graph).map(drop))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddKernelNode(
    node: Out<Handle>,
    graph: Handle,
    after: *const Handle,
    count: usize,
    params: Option<&KernelParams>,
) -> Status {
    in_context("cuGraphAddKernelNode", |_| {
        // SAFETY: the caller passes the arguments that the kernel declares.
        let launch = unsafe { params.ok_or(Status::INVALID_VALUE)?.capture() }?;
        launch.check_sizes()?;
        // SAFETY: the caller passes `count` dependencies.
        unsafe { add(node, graph, after, count, Action::Kernel(launch)) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddMemcpyNode(
    node: Out<Handle>,
    graph: Handle,
    after: *const Handle,
    count: usize,
    params: Option<&CopyParams>,
    context: Handle,
) -> Status {
    in_context("cuGraphAddMemcpyNode", |_| {
        let copy = params.ok_or(Status::INVALID_VALUE)?.action(context)?;
        // SAFETY: the caller passes `count` dependencies.
        unsafe { add(node, graph, after, count, copy) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddMemsetNode(
    node: Out<Handle>,
    graph: Handle,
    after: *const Handle,
    count: usize,
    params: Option<&FillParams>,
    context: Handle,
) -> Status {
    in_context("cuGraphAddMemsetNode", |_| {
        let fill = params.ok_or(Status::INVALID_VALUE)?.action(context)?;
        // SAFETY: the caller passes `count` dependencies.
        unsafe { add(node, graph, after, count, fill) }
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphAddEventRecordNode(
    node: Out<Handle>,
    graph: Handle,
    after: *const Handle,
    count: usize,
    event: Handle,
) -> Status {
    in_context("cuGraphAddEventRecordNode", |_| {
        EVENTS.get(event)?;
        // SAFETY: the caller passes `count` dependencies.
        unsafe { add(node, graph, after, count, Action::Record(event)) }
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphKernelNodeSetAttribute(
    node: Handle,
    id: u32,
    value: Option<&[u32; 3]>,
) -> Status {
    in_context("cuGraphKernelNodeSetAttribute", |_| {
        let value = *value.ok_or(Status::INVALID_VALUE)?;
        let set =
            |graph: &Mutex<Graph>| Some(lock(graph).kernel_mut(node)?.set_attribute(id, value));
        GRAPHS.find_map(set).ok_or(Status::INVALID_VALUE)?
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphInstantiateWithFlags(
    executable: Out<Handle>,
    graph: Handle,
    flags: u64,
) -> Status {
    in_context("cuGraphInstantiateWithFlags", |device| {
        require(flags == 0, Status::NOT_SUPPORTED)?;
        let unfinished = queue::pending_on(device);
        if !unfinished.is_empty() {
            BUSY_INSTANTIATIONS.raise();
            if SETTINGS.stall_on_instantiate {
                queue::wait(unfinished);
            }
        }
        executable.put_with(|| {
            Ok(EXECUTABLES.insert(Mutex::new(lock(&*GRAPHS.get(graph)?).instantiate(device)?)))
        })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuGraphExecKernelNodeSetParams(
    executable: Handle,
    node: Handle,
    params: Option<&KernelParams>,
) -> Status {
    in_context("cuGraphExecKernelNodeSetParams", |_| {
        // SAFETY: the caller passes the arguments that the kernel declares.
        let launch = unsafe { params.ok_or(Status::INVALID_VALUE)?.capture() }?;
        update(executable, node, Action::Kernel(launch))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecMemcpyNodeSetParams(
    executable: Handle,
    node: Handle,
    params: Option<&CopyParams>,
    context: Handle,
) -> Status {
    in_context("cuGraphExecMemcpyNodeSetParams", |_| {
        let copy = params.ok_or(Status::INVALID_VALUE)?.action(context)?;
        update(executable, node, copy)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecMemsetNodeSetParams(
    executable: Handle,
    node: Handle,
    params: Option<&FillParams>,
    context: Handle,
) -> Status {
    in_context("cuGraphExecMemsetNodeSetParams", |_| {
        let fill = params.ok_or(Status::INVALID_VALUE)?.action(context)?;
        update(executable, node, fill)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecEventRecordNodeSetEvent(
    executable: Handle,
    node: Handle,
    event: Handle,
) -> Status {
    in_context("cuGraphExecEventRecordNodeSetEvent", |_| {
        update(executable, node, Action::Record(event))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphExecDestroy(executable: Handle) -> Status {
    in_context("cuGraphExecDestroy", |_| {
        EXECUTABLES.remove(executable).map(drop)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGraphLaunch(executable: Handle, stream: Handle) -> Status {
    on_stream("cuGraphLaunch", stream, |stream| {
        lock(&*EXECUTABLES.get(executable)?).launch(stream)
    })
}
