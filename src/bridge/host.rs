//! The Java heap as the host's side of a copy.
//!
//! Nothing here pins an array or enters a critical section, so the collector keeps running.

use super::error::Result;
use super::jvm;
use crate::driver::Direction;
use crate::error::{self, Error};
use crate::transfer::Host;
use bytemuck::{Pod, cast_slice_mut};
use jni::Env;
use jni::objects::{Global, JObject, JPrimitiveArray, TypeArray};
use jni::refs::Reference;
use jni::sys::jint;

/// A primitive array, from element `first` on.
struct JavaArray<T: TypeArray + 'static>
where
    JPrimitiveArray<'static, T>: Reference,
{
    array: Global<JPrimitiveArray<'static, T>>,
    first: usize,
}

/// A buffer on the heap that will not show its array, from its position on. Java moves the pieces.
pub struct HeapBuffer(Global<JObject<'static>>);

/// Finds out which kind of primitive array an object is.
pub fn array(env: &Env, object: &JObject, first: usize) -> Result<Box<dyn Host>> {
    macro_rules! try_each {
        ($($element:ty),*) => {$(
            match env.new_cast_global_ref::<JPrimitiveArray<$element>>(object) {
                Err(jni::errors::Error::WrongObjectType) => {}
                array => return Ok(Box::new(JavaArray::<$element> { array: array?, first })),
            }
        )*};
    }
    try_each!(f32, i32, i8, f64, i64, i16, u16);
    Err(jni::errors::Error::WrongObjectType.into())
}

impl<T: TypeArray + Pod> Host for JavaArray<T>
where
    JPrimitiveArray<'static, T>: Reference,
{
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> error::Result<()> {
        let start = (self.first + offset / size_of::<T>()) as jint;
        in_java(|env| match direction {
            Direction::ToDevice => self.array.get_region(env, start, cast_slice_mut(piece)),
            Direction::ToHost => self.array.set_region(env, start, cast_slice_mut(piece)),
        })
    }

    fn thread_setup(&self) -> fn() -> bool {
        attach_copier
    }
}

impl HeapBuffer {
    pub fn new(env: &Env, buffer: &JObject) -> Result<Self> {
        Ok(Self(env.new_global_ref(buffer)?))
    }
}

impl Host for HeapBuffer {
    fn exchange(&self, direction: Direction, offset: usize, piece: &mut [u8]) -> error::Result<()> {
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

    fn thread_setup(&self) -> fn() -> bool {
        attach_copier
    }
}

fn attach_copier() -> bool {
    jvm::attach(c"ferrocuda-copy")
}

fn in_java(body: impl FnOnce(&mut Env) -> jni::errors::Result<()>) -> error::Result<()> {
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
