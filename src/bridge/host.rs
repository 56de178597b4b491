//! The Java heap as the host's side of a copy.
//!
//! Nothing here pins an array or enters a critical section, so the collector keeps running.

use super::error::Result;
use super::jvm;
use crate::gpu::transfer::{Direction, Host};
use crate::gpu::{self, Error};
use cust::memory::bytemuck::{Pod, cast_slice_mut};
use jni::Env;
use jni::objects::{Global, JObject, JPrimitiveArray, TypeArray};
use jni::sys::jint;

/// A primitive array, from element `first` on.
pub struct JavaArray {
    array: Global<JObject<'static>>,
    first: usize,
    exchange: Exchange,
}

type Exchange = fn(&JavaArray, &mut Env, Direction, usize, &mut [u8]) -> jni::errors::Result<()>;

/// A buffer on the heap that will not show its array, from its position on. Java moves the pieces.
pub struct HeapBuffer(Global<JObject<'static>>);

impl JavaArray {
    /// # Safety
    /// `kind` is the ordinal, in Java's `Element`, of the array's element type.
    pub unsafe fn new(env: &Env, array: &JObject, kind: jint, first: jint) -> Result<Self> {
        const BY_KIND: [Exchange; 7] = [
            region::<i8>,
            region::<u16>,
            region::<i16>,
            region::<i32>,
            region::<i64>,
            region::<f32>,
            region::<f64>,
        ];
        Ok(Self {
            array: env.new_global_ref(array)?,
            first: first as usize,
            exchange: BY_KIND[kind as usize],
        })
    }
}

fn region<T: TypeArray + Pod>(
    own: &JavaArray,
    env: &mut Env,
    direction: Direction,
    offset: usize,
    piece: &mut [u8],
) -> jni::errors::Result<()> {
    // SAFETY: the array has elements of type `T`, as `new` was promised. The wrapper owns nothing,
    // and the global reference outlives it.
    let array = unsafe { JPrimitiveArray::<T>::from_raw(env, own.array.as_raw()) };
    let start = (own.first + offset / size_of::<T>()) as jint;
    match direction {
        Direction::ToDevice => array.get_region(env, start, cast_slice_mut(piece)),
        Direction::ToHost => array.set_region(env, start, cast_slice_mut(piece)),
    }
}

impl Host for JavaArray {
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> gpu::Result<()> {
        in_java(|env| (self.exchange)(self, env, direction, offset, piece))
    }

    fn admission(&self) -> fn() -> bool {
        attach_copier
    }
}

impl HeapBuffer {
    pub fn new(env: &Env, buffer: &JObject) -> Result<Self> {
        Ok(Self(env.new_global_ref(buffer)?))
    }
}

impl Host for HeapBuffer {
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> gpu::Result<()> {
        in_java(|env| {
            // SAFETY: Java uses this view of `piece` only during the call below.
            let view = unsafe { env.new_direct_byte_buffer(piece.as_mut_ptr(), piece.len()) }?;
            jvm::exchange(
                env,
                &self.0,
                offset,
                &view,
                direction == Direction::ToDevice,
            )
        })
    }

    fn admission(&self) -> fn() -> bool {
        attach_copier
    }
}

fn attach_copier() -> bool {
    jvm::attach(c"ferrocuda-copy")
}

fn in_java(body: impl FnOnce(&mut Env) -> jni::errors::Result<()>) -> gpu::Result<()> {
    jvm::with_env(body)
        .map_err(|cause| Error::State(format!("the Java side of a copy failed: {cause}")))
}

/// Where a direct buffer of any element type begins; 0 for any other buffer.
pub fn direct_address(env: &Env, buffer: &JObject) -> usize {
    let raw = env.get_raw();
    // SAFETY: `raw` is this thread's environment, and the function takes any object. The crate's
    // version takes only a `ByteBuffer`, and refuses the null address that an empty one may have.
    unsafe { ((**raw).v1_4.GetDirectBufferAddress)(raw, buffer.as_raw()) as usize }
}
