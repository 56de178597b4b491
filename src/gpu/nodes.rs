//! A driver graph whose nodes run one after another.

use super::Result;
use super::device::{Access, Device};
use super::launch::Launch;
use super::stream::Stream;
use super::transfer::Direction;
use super::work::Move;
use crate::driver::{Handle, check, fetch, ffi};
use cust::sys::{
    self, CUDA_MEMCPY3D, CUDA_MEMSET_NODE_PARAMS, CUgraph, CUgraph_st, CUgraphExec_st, CUgraphNode,
    CUgraphNode_st, CUmemorytype, CUresult,
};
use std::ptr;

/// Every method runs inside [`Device::enter`], while nothing that the nodes name can be released.
pub struct Nodes {
    device: &'static Device,
    graph: Handle<CUgraph_st>,
    nodes: Vec<Handle<CUgraphNode_st>>,
    /// Null until [`instantiate`](Self::instantiate).
    executable: Handle<CUgraphExec_st>,
}

impl Nodes {
    pub fn new(device: &'static Device) -> Result<Self> {
        // SAFETY: `fetch` supplies the only pointer.
        let graph = Handle(fetch(|graph| unsafe { sys::cuGraphCreate(graph, 0) })?);
        Ok(Self {
            device,
            graph,
            nodes: Vec::new(),
            executable: Handle(ptr::null_mut()),
        })
    }

    /// Appends the node that `add` makes from a place for it, the graph and its dependencies.
    fn append(
        &mut self,
        add: impl FnOnce(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize) -> CUresult,
    ) -> Result<CUgraphNode> {
        let (last, count) = self
            .nodes
            .last()
            .map_or((ptr::null(), 0), |node| (&raw const node.0, 1));
        let node = fetch(|node| add(node, self.graph.0, last, count))?;
        self.nodes.push(Handle(node));
        Ok(node)
    }

    pub fn add_launch(&mut self, launch: Launch) -> Result<()> {
        let mut add = || {
            let node = self.append(|node, graph, after, count| {
                // SAFETY: `append` and `with_node` supply the pointers, and the driver copies.
                launch.with_node(|kernel| unsafe {
                    sys::cuGraphAddKernelNode(node, graph, after, count, kernel)
                })
            })?;
            for attribute in launch.attributes() {
                // SAFETY: the node is live, and the value is as large as the driver's union.
                check(unsafe {
                    ffi::cuGraphKernelNodeSetAttribute(node, attribute.id, attribute.value.as_ptr())
                })?;
            }
            Ok(())
        };
        add().map_err(|error| launch.blame(error))
    }

    pub fn add_move(&mut self, work: &Move) -> Result<()> {
        let context = self.device.context()?;
        let target = work.target();
        let (on_device, on_host) = (
            CUmemorytype::CU_MEMORYTYPE_DEVICE,
            CUmemorytype::CU_MEMORYTYPE_HOST,
        );
        let own = (on_device, target.address);
        let (to, from) = match work {
            Move::Fill { value, width, .. } => {
                let fill = CUDA_MEMSET_NODE_PARAMS {
                    dst: target.address,
                    pitch: 0,
                    value: value & (u32::MAX >> (32 - 8 * width)),
                    elementSize: *width as u32,
                    width: target.len / width,
                    height: 1,
                };
                // SAFETY: `append` supplies the pointers, and the driver copies `fill`.
                let add = |node, graph, after, count| unsafe {
                    sys::cuGraphAddMemsetNode(node, graph, after, count, &fill, context)
                };
                return self.append(add).map(drop);
            }
            Move::Copy { from, .. } => (own, (on_device, from.address)),
            Move::Host {
                host, direction, ..
            } => {
                let host = (on_host, host.lend_to(self.device) as u64);
                if *direction == Direction::ToDevice {
                    (own, host)
                } else {
                    (host, own)
                }
            }
        };
        let copy = linear_copy(to, from, target.len);
        // SAFETY: `append` supplies the pointers, and the driver copies `copy`.
        let add = |node, graph, after, count| unsafe {
            sys::cuGraphAddMemcpyNode(node, graph, after, count, &copy, context)
        };
        self.append(add).map(drop)
    }

    pub fn instantiate(mut self) -> Result<Self> {
        // SAFETY: the graph is live, and `fetch` supplies the other pointer.
        let make =
            || fetch(|made| unsafe { sys::cuGraphInstantiateWithFlags(made, self.graph.0, 0) });
        self.executable = Handle(self.device.reclaiming(make)?);
        Ok(self)
    }

    /// Changes what a kernel node does in later runs. Runs in flight keep their own values.
    pub fn rewrite(&mut self, index: usize, launch: Launch) -> Result<()> {
        let node = self.nodes[index].0;
        // SAFETY: the node is of the graph that was instantiated, and `with_node` supplies the rest.
        let set = |kernel: &_| unsafe {
            sys::cuGraphExecKernelNodeSetParams(self.executable.0, node, kernel)
        };
        Ok(check(launch.with_node(set))?)
    }

    /// Takes `&mut` because a graph is not safe to share between threads.
    pub fn run(&mut self, stream: &Stream) -> Result<()> {
        // SAFETY: the executable graph and the stream are live.
        self.device
            .reclaiming(|| check(unsafe { sys::cuGraphLaunch(self.executable.0, stream.raw()) }))
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        // These fail only on a dead device, which has reported its fault elsewhere.
        let _ = self.device.enter("destroying a graph", Access::Apart, || {
            // SAFETY: this is the only owner, and the driver lets runs in flight finish.
            unsafe {
                if !self.executable.0.is_null() {
                    sys::cuGraphExecDestroy(self.executable.0);
                }
                sys::cuGraphDestroy(self.graph.0);
            }
            Ok(())
        });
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
