//! The few JNI calls that the entry points need.

use crate::driver::Result;
use jni_sys::{JNIEnv, JNINativeInterface__1_4, jobject};
use std::ffi::{CString, c_void};
use std::ptr::null_mut;

/// The environment that the JVM hands to a native method. No other code can make one.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*mut JNIEnv);

impl Env {
    fn table(&self) -> &JNINativeInterface__1_4 {
        // SAFETY: the pointer came from the JVM for this call, and every supported JVM has JNI 1.4.
        unsafe { &(**self.0).v1_4 }
    }

    /// Runs `body`, and throws its error as an `IllegalStateException`.
    pub fn throwing<T: Default>(self, body: impl FnOnce() -> Result<T>) -> T {
        body().unwrap_or_else(|message| {
            let message = CString::new(message).unwrap_or_default();
            let name = c"java/lang/IllegalStateException";
            // SAFETY: both strings end in NUL, and every JVM has the class.
            unsafe {
                let class = (self.table().FindClass)(self.0, name.as_ptr());
                (self.table().ThrowNew)(self.0, class, message.as_ptr());
            }
            T::default()
        })
    }

    /// Lends `body` the array's own memory, without a copy. The collector waits meanwhile.
    ///
    /// # Safety
    /// `array` is a live array of a primitive type, and `body` makes no JNI call.
    pub unsafe fn with_array<T>(
        self,
        array: jobject,
        body: impl FnOnce(*mut c_void) -> Result<T>,
    ) -> Result<T> {
        // SAFETY: by the caller's promise, and the memory is released once.
        unsafe {
            let memory = (self.table().GetPrimitiveArrayCritical)(self.0, array, null_mut());
            if memory.is_null() {
                return Err("the JVM did not lend the array".into());
            }
            let result = body(memory);
            (self.table().ReleasePrimitiveArrayCritical)(self.0, array, memory, 0);
            result
        }
    }

    /// # Safety
    /// `buffer` is a live, direct NIO buffer.
    pub unsafe fn address(self, buffer: jobject) -> *mut c_void {
        // SAFETY: the caller vouches for the buffer.
        unsafe { (self.table().GetDirectBufferAddress)(self.0, buffer) }
    }

    /// # Safety
    /// The `size` bytes at `address` stay valid for the life of the process.
    pub unsafe fn buffer(self, address: *mut c_void, size: i64) -> jobject {
        // SAFETY: the caller vouches for the memory.
        unsafe { (self.table().NewDirectByteBuffer)(self.0, address, size) }
    }
}
