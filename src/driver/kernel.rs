//! A module's functions, and a launch in the form that the driver takes.

use super::call::{Handle, Result, check, fetch};
use super::context::Current;
use super::ffi::{self, LaunchAttribute, LaunchConfig};
use super::module::{HeldModules, Module};
use super::status::Status;
use crate::scratch::Scratch;
use cust::sys::{self, CUDA_KERNEL_NODE_PARAMS, CUfunc_st, CUfunction, CUresult, CUstream};
use smallvec::SmallVec;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

pub struct Function {
    pub(super) module: Arc<Module>,
    handle: Handle<CUfunc_st>,
    /// For each parameter, the word at which a launch holds its value, and its size in bytes.
    parameters: Vec<(usize, usize)>,
    words: usize,
}

/// A launch's grid, block and modes.
#[derive(Clone, Copy, PartialEq)]
pub struct Shape {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
}

#[derive(Clone, Copy)]
pub struct KernelCall<'a> {
    pub function: &'a Function,
    pub shape: &'a Shape,
    /// Laid out as [`Function::parameters`] says.
    pub parameters: &'a [u64],
}

impl Function {
    pub fn find(current: &Current, module: &Arc<Module>, link_name: &str) -> Result<Self> {
        let mut held = HeldModules::default();
        held.hold(current, module)?;
        let raw = module.function(current, link_name)?;
        let (mut parameters, mut words) = (Vec::new(), 0);
        loop {
            let (index, mut offset) = (parameters.len(), 0);
            // SAFETY: the module is held, and the other pointers are to locals.
            match fetch(|size| unsafe { ffi::cuFuncGetParamInfo(raw, index, &mut offset, size) }) {
                Ok(size) => {
                    parameters.push((words, size));
                    words += size.div_ceil(8);
                }
                Err(Status::INVALID_VALUE) => break,
                Err(status) => return Err(status),
            }
        }
        Ok(Self {
            module: module.clone(),
            handle: Handle(raw),
            parameters,
            words,
        })
    }

    /// For each parameter, the word at which a launch holds its value, and its size in bytes.
    /// The driver takes a pointer to each, so each gets whole words.
    pub fn parameters(&self) -> &[(usize, usize)] {
        &self.parameters
    }

    /// Makes a driver call with the handle, which is live for the call.
    fn with_raw<T>(
        &self,
        current: &Current,
        call: impl FnOnce(CUfunction) -> Result<T>,
    ) -> Result<T> {
        let mut held = HeldModules::default();
        held.hold(current, &self.module)?;
        call(self.handle.0)
    }

    /// `which` is a `CUfunction_attribute`.
    pub fn attribute(&self, current: &Current, which: i32) -> Result<i32> {
        self.with_raw(current, |raw| {
            // SAFETY: the function is live, and `fetch` supplies the other pointer.
            fetch(|value| unsafe { ffi::cuFuncGetAttribute(value, which, raw) })
        })
    }

    pub fn set_attribute(&self, current: &Current, which: i32, value: i32) -> Result<()> {
        self.with_raw(current, |raw| {
            // SAFETY: the function is live.
            check(unsafe { ffi::cuFuncSetAttribute(raw, which, value) })
        })
    }

    pub fn set_cache_config(&self, current: &Current, config: i32) -> Result<()> {
        self.with_raw(current, |raw| {
            // SAFETY: the function is live.
            check(unsafe { ffi::cuFuncSetCacheConfig(raw, config) })
        })
    }

    pub fn set_shared_memory_config(&self, current: &Current, config: i32) -> Result<()> {
        self.with_raw(current, |raw| {
            // SAFETY: the function is live.
            check(unsafe { ffi::cuFuncSetSharedMemConfig(raw, config) })
        })
    }

    /// The block size that gives the best occupancy.
    pub fn best_block_size(&self, current: &Current, shared_bytes: u32) -> Result<u32> {
        let (mut blocks, shared) = (0, shared_bytes as usize);
        self.with_raw(current, |raw| {
            // SAFETY: the function is live, and both other pointers are to locals.
            fetch(|threads| unsafe {
                sys::cuOccupancyMaxPotentialBlockSize(&mut blocks, threads, raw, None, shared, 0)
            })
        })
        .map(|threads| threads as u32)
    }

    pub fn blocks_per_multiprocessor(
        &self,
        current: &Current,
        threads: u32,
        shared_bytes: u32,
    ) -> Result<u32> {
        let (threads, shared) = (threads as i32, shared_bytes as usize);
        self.with_raw(current, |raw| {
            // SAFETY: the function is live, and `fetch` supplies the other pointer.
            fetch(|blocks| unsafe {
                sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, raw, threads, shared)
            })
        })
        .map(|blocks| blocks as u32)
    }
}

impl Shape {
    /// Whether the launch is neither cooperative nor in clusters.
    #[inline(always)]
    pub fn is_plain(&self) -> bool {
        self.cluster.is_none() && !self.cooperative
    }

    pub(super) fn attributes(&self) -> impl Iterator<Item = LaunchAttribute> {
        let cooperative = self.cooperative.then(LaunchAttribute::cooperative);
        cooperative
            .into_iter()
            .chain(self.cluster.map(LaunchAttribute::cluster))
    }
}

impl KernelCall<'_> {
    /// Lends the launch in the driver's form: a live function, and a pointer to enough bytes for
    /// each of its parameters. The driver only reads through them.
    #[inline(always)]
    pub(super) fn with_node(
        &self,
        current: &Current,
        held: &mut HeldModules,
        call: impl FnOnce(&CUDA_KERNEL_NODE_PARAMS) -> CUresult,
    ) -> Result<()> {
        let Self {
            function,
            shape,
            parameters,
        } = *self;
        assert!(parameters.len() == function.words);
        let mut storage = Scratch::new();
        let pointer =
            |(word, _): &(usize, usize)| parameters.as_ptr().wrapping_add(*word) as *mut c_void;
        let pointers = storage.mapped(&function.parameters, pointer);
        held.hold(current, &function.module)?;
        check(call(&CUDA_KERNEL_NODE_PARAMS {
            func: function.handle.0,
            gridDimX: shape.grid[0],
            gridDimY: shape.grid[1],
            gridDimZ: shape.grid[2],
            blockDimX: shape.block[0],
            blockDimY: shape.block[1],
            blockDimZ: shape.block[2],
            sharedMemBytes: shape.shared_bytes,
            kernelParams: if pointers.is_empty() {
                ptr::null_mut()
            } else {
                pointers.as_mut_ptr().cast()
            },
            extra: ptr::null_mut(),
        }))
    }

    /// # Safety
    /// `stream` is live.
    #[inline(always)]
    pub(super) unsafe fn launch(
        &self,
        current: &Current,
        held: &mut HeldModules,
        stream: CUstream,
    ) -> Result<()> {
        let ([gx, gy, gz], [bx, by, bz]) = (self.shape.grid, self.shape.block);
        self.with_node(
            current,
            held,
            #[inline(always)]
            |node| {
                let (shared, parameters) = (node.sharedMemBytes, node.kernelParams);
                // SAFETY: the caller vouches for the stream, and `with_node` for the rest.
                unsafe {
                    if !self.shape.is_plain() {
                        return self.launch_with_attributes(node, stream);
                    }
                    sys::cuLaunchKernel(
                        node.func, gx, gy, gz, bx, by, bz, shared, stream, parameters, node.extra,
                    )
                }
            },
        )
    }

    /// # Safety
    /// `stream` is live, and `node` is from [`with_node`](Self::with_node).
    #[cold]
    unsafe fn launch_with_attributes(
        &self,
        node: &CUDA_KERNEL_NODE_PARAMS,
        stream: CUstream,
    ) -> CUresult {
        let attributes: SmallVec<[_; 2]> = self.shape.attributes().collect();
        let config = LaunchConfig {
            grid: self.shape.grid,
            block: self.shape.block,
            shared_bytes: self.shape.shared_bytes,
            stream,
            attributes: attributes.as_ptr(),
            attribute_count: attributes.len() as u32,
        };
        // SAFETY: by the caller's promise, and `attributes` outlives the call.
        unsafe { ffi::cuLaunchKernelEx(&config, node.func, node.kernelParams, node.extra) }
    }
}
