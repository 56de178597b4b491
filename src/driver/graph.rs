//! Graphs whose nodes run one after another.

use super::call::{Handle, Result, check, fetch};
use super::command::{Command, DeviceCopy, Direction, Fill, HostCopy};
use super::context::Current;
use super::event::Event;
use super::ffi;
use super::module::{HeldModules, Module};
use super::owned::Owned;
use super::stream::Stream;
use cust::sys::CUmemorytype::{self, CU_MEMORYTYPE_DEVICE, CU_MEMORYTYPE_HOST};
use cust::sys::{
    self, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph_st, CUgraphExec_st, CUgraphNode_st,
};
use std::ptr;
use std::sync::Arc;

struct Node {
    handle: Handle<CUgraphNode_st>,
    /// The events of an event node: the graph's, and the instantiation's if that was rewritten.
    events: [Option<Arc<Event>>; 2],
}

pub struct GraphBuilder {
    graph: Owned<CUgraph_st>,
    nodes: Vec<Node>,
    /// Every module that a node has named. Once one is unloaded the graph can only be dropped.
    modules: Vec<Arc<Module>>,
}

/// An instantiated graph. Dropping it lets the runs in flight finish.
pub struct Graph {
    executable: Owned<CUgraphExec_st>,
    /// Its nodes name those of the instantiation, so it has to be kept.
    source: GraphBuilder,
}

impl GraphBuilder {
    pub fn new(current: &Current) -> Result<Self> {
        // SAFETY: `fetch` supplies the only pointer, and nothing else has the new graph.
        let graph = unsafe {
            let raw = fetch(|raw| sys::cuGraphCreate(raw, 0))?;
            Owned::new(current, raw, Some(sys::cuGraphDestroy))
        };
        Ok(Self {
            graph,
            nodes: Vec::new(),
            modules: Vec::new(),
        })
    }

    /// Appends a node that runs after all the others.
    pub fn add(&mut self, current: &Current, command: Command) -> Result<()> {
        let (graph, context) = (self.graph.get(current)?, current.raw());
        let last = self.nodes.last().map(|node| &raw const node.handle.0);
        let (after, count) = (last.unwrap_or(ptr::null()), usize::from(last.is_some()));
        let mut held = HeldModules::default();
        let (mut node, mut events) = (ptr::null_mut(), [None, None]);
        // SAFETY: the graph and its last node are live, and the driver copies each description.
        unsafe {
            let mut add_copy = |copy| {
                check(sys::cuGraphAddMemcpyNode(
                    &mut node, graph, after, count, &copy, context,
                ))
            };
            match command {
                Command::Copy(copy) => add_copy(device_copy(copy))?,
                Command::Host(copy) => add_copy(host_copy(copy))?,
                Command::Fill(fill) => check(sys::cuGraphAddMemsetNode(
                    &mut node,
                    graph,
                    after,
                    count,
                    &memset(fill),
                    context,
                ))?,
                Command::Record(event) => {
                    let raw = event.raw(current)?;
                    check(sys::cuGraphAddEventRecordNode(
                        &mut node, graph, after, count, raw,
                    ))?;
                    events[0] = Some(event.clone());
                }
                Command::Kernel(call) => {
                    call.with_node(current, &mut held, |kernel| {
                        sys::cuGraphAddKernelNode(&mut node, graph, after, count, kernel)
                    })?;
                    self.note_module(&call.function.module);
                    for attribute in call.shape.attributes() {
                        check(ffi::cuGraphKernelNodeSetAttribute(
                            node,
                            attribute.id,
                            attribute.value.as_ptr(),
                        ))?;
                    }
                }
            }
        }
        self.nodes.push(Node {
            handle: Handle(node),
            events,
        });
        Ok(())
    }

    fn note_module(&mut self, module: &Arc<Module>) {
        if !self.modules.iter().any(|known| Arc::ptr_eq(known, module)) {
            self.modules.push(module.clone());
        }
    }

    fn hold_modules(&self, current: &Current) -> Result<HeldModules> {
        let mut held = HeldModules::default();
        self.modules
            .iter()
            .try_for_each(|module| held.hold(current, module).map(drop))?;
        Ok(held)
    }

    /// May make the driver wait for all the work on the device, and hold up every other thread.
    pub fn instantiate(self, current: &Current) -> Result<Graph> {
        Ok(Graph {
            executable: self.executable(current)?,
            source: self,
        })
    }

    /// Makes the driver grow its memory for graphs now, and so wait for the device now, until
    /// `count` graphs like this one fit in it.
    pub fn reserve_room(self, current: &Current, count: usize) -> Result<()> {
        let all = (0..count).map(|_| self.executable(current));
        all.collect::<Result<Vec<_>>>().map(drop)
    }

    fn executable(&self, current: &Current) -> Result<Owned<CUgraphExec_st>> {
        let (graph, _held) = (self.graph.get(current)?, self.hold_modules(current)?);
        // SAFETY: the graph and its modules are live, and nothing else has the instantiation.
        unsafe {
            let raw = fetch(|raw| sys::cuGraphInstantiateWithFlags(raw, graph, 0))?;
            Ok(Owned::new(current, raw, Some(sys::cuGraphExecDestroy)))
        }
    }
}

/// Changes what a graph's nodes do in later runs. Runs in flight keep their own values.
pub struct Rewrite<'a> {
    graph: &'a mut Graph,
    current: &'a Current,
    held: HeldModules,
}

impl Rewrite<'_> {
    /// The node keeps its kind.
    #[inline]
    pub fn set(&mut self, index: usize, command: Command) -> Result<()> {
        let (current, Graph { executable, source }) = (self.current, &mut *self.graph);
        let (raw, context) = (executable.get(current)?, current.raw());
        let node = source.nodes[index].handle.0;
        // SAFETY: the instantiation, its modules and the node are live, and the driver copies each
        // description.
        unsafe {
            let set_copy = |copy| {
                check(sys::cuGraphExecMemcpyNodeSetParams(
                    raw, node, &copy, context,
                ))
            };
            match command {
                Command::Copy(copy) => set_copy(device_copy(copy))?,
                Command::Host(copy) => set_copy(host_copy(copy))?,
                Command::Fill(fill) => check(sys::cuGraphExecMemsetNodeSetParams(
                    raw,
                    node,
                    &memset(fill),
                    context,
                ))?,
                Command::Record(event) => {
                    check(sys::cuGraphExecEventRecordNodeSetEvent(
                        raw,
                        node,
                        event.raw(current)?,
                    ))?;
                    source.nodes[index].events[1] = Some(event.clone());
                }
                Command::Kernel(call) => {
                    call.with_node(current, &mut self.held, |kernel| {
                        sys::cuGraphExecKernelNodeSetParams(raw, node, kernel)
                    })?;
                    source.note_module(&call.function.module);
                }
            }
        }
        Ok(())
    }
}

impl Graph {
    pub fn rewrite<'a>(&'a mut self, current: &'a Current) -> Result<Rewrite<'a>> {
        Ok(Rewrite {
            held: self.source.hold_modules(current)?,
            graph: self,
            current,
        })
    }

    /// Whether a node has ever named a function of the module.
    pub fn names(&self, module: &Module) -> bool {
        self.source
            .modules
            .iter()
            .any(|known| ptr::eq(&**known, module))
    }

    /// Takes `&mut` because a graph is not safe to share between threads.
    pub fn launch(&mut self, current: &Current, stream: &Stream) -> Result<()> {
        let _held = self.source.hold_modules(current)?;
        // SAFETY: the instantiation, its modules and events, and the stream are live.
        check(unsafe { sys::cuGraphLaunch(self.executable.get(current)?, stream.raw(current)?) })
    }
}

fn memset(
    Fill {
        to,
        len,
        value,
        width,
    }: Fill,
) -> CUDA_MEMSET_NODE_PARAMS {
    CUDA_MEMSET_NODE_PARAMS {
        dst: to,
        pitch: 0,
        value: value & (u32::MAX >> (32 - 8 * width)),
        elementSize: width as u32,
        width: len / width,
        height: 1,
    }
}

fn device_copy(DeviceCopy { to, from, len }: DeviceCopy) -> CUDA_MEMCPY3D {
    linear_copy(
        (CU_MEMORYTYPE_DEVICE, to),
        (CU_MEMORYTYPE_DEVICE, from),
        len,
    )
}

fn host_copy(copy: HostCopy) -> CUDA_MEMCPY3D {
    let device = (CU_MEMORYTYPE_DEVICE, copy.device);
    let host = (CU_MEMORYTYPE_HOST, copy.host as u64);
    match copy.direction {
        Direction::ToDevice => linear_copy(device, host, copy.len),
        Direction::ToHost => linear_copy(host, device, copy.len),
    }
}

/// The driver reads the host or the device address of each side, as its type says.
fn linear_copy(to: (CUmemorytype, u64), from: (CUmemorytype, u64), len: usize) -> CUDA_MEMCPY3D {
    CUDA_MEMCPY3D {
        srcMemoryType: from.0,
        srcHost: from.1 as _,
        srcDevice: from.1,
        dstMemoryType: to.0,
        dstHost: to.1 as _,
        dstDevice: to.1,
        WidthInBytes: len,
        Height: 1,
        Depth: 1,
        srcXInBytes: 0,
        srcY: 0,
        srcZ: 0,
        srcLOD: 0,
        srcArray: ptr::null_mut(),
        srcPitch: 0,
        srcHeight: 0,
        dstXInBytes: 0,
        dstY: 0,
        dstZ: 0,
        dstLOD: 0,
        dstArray: ptr::null_mut(),
        dstPitch: 0,
        dstHeight: 0,
        reserved0: ptr::null_mut(),
        reserved1: ptr::null_mut(),
    }
}
