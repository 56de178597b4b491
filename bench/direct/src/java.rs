//! The few JNI calls that the entry points need.

use crate::driver::Result;
use jni_sys::{JNIEnv, JNINativeInterface__1_4, jlongArray, jobject, jstring};
use std::ffi::{CStr, CString, c_void};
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

    /// # Safety
    /// `string` is a live `String`.
    pub unsafe fn text(self, string: jstring) -> Result<CString> {
        // SAFETY: the characters end in NUL and are copied before they are released.
        unsafe {
            let characters = (self.table().GetStringUTFChars)(self.0, string, null_mut());
            if characters.is_null() {
                return Err("no memory for a string".into());
            }
            let text = CStr::from_ptr(characters).to_owned();
            (self.table().ReleaseStringUTFChars)(self.0, string, characters);
            Ok(text)
        }
    }

    /// # Safety
    /// `array` is a live `long[]`.
    pub unsafe fn longs(self, array: jlongArray) -> Vec<i64> {
        // SAFETY: the vector has the array's length.
        unsafe {
            let length = (self.table().GetArrayLength)(self.0, array);
            let mut values = vec![0; length as usize];
            (self.table().GetLongArrayRegion)(self.0, array, 0, length, values.as_mut_ptr());
            values
        }
    }

    /// The address and size of a buffer's memory.
    ///
    /// # Safety
    /// `buffer` is a live, direct `ByteBuffer`.
    pub unsafe fn memory(self, buffer: jobject) -> (*mut c_void, usize) {
        // SAFETY: the caller vouches for the buffer.
        unsafe {
            let address = (self.table().GetDirectBufferAddress)(self.0, buffer);
            let size = (self.table().GetDirectBufferCapacity)(self.0, buffer);
            (address, size as usize)
        }
    }

    /// # Safety
    /// The `size` bytes at `address` stay valid for the life of the process.
    pub unsafe fn buffer(self, address: *mut c_void, size: i64) -> jobject {
        // SAFETY: the caller vouches for the memory.
        unsafe { (self.table().NewDirectByteBuffer)(self.0, address, size) }
    }
}
