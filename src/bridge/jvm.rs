//! Calls into Java, from its own threads and from native ones.

use super::codes;
use crate::error::Error;
use crate::os::thread_keys;
use jni::errors::Result;
use jni::objects::{JClass, JObject, JStaticMethodID, JThrowable};
use jni::refs::Weak;
use jni::signature::{Primitive, ReturnType};
use jni::sys::{JNI_OK, JNI_VERSION_1_8, JavaVMAttachArgs};
use jni::{Env, JValue, JavaVM, jni_sig, jni_str};
use std::cell::OnceCell;
use std::ffi::CStr;
use std::ptr;
use std::sync::OnceLock;

/// What loading must leave for this copy of the library, for the driver and for the JVM.
const SPARE_THREAD_KEYS: usize = 64;

/// Looked up at load time, because a native thread cannot see the library's class loader.
struct Upcalls {
    /// Weak, so that the class loader can be collected.
    class: Weak<JClass<'static>>,
    run_callback: JStaticMethodID,
    exchange: JStaticMethodID,
}

static UPCALLS: OnceLock<Upcalls> = OnceLock::new();

fn upcalls() -> &'static Upcalls {
    UPCALLS.get().expect("set when the library was loaded")
}

/// The class, which is loaded while a native runs or a callback is pending. Its method ids are
/// valid for as long as the result is held.
fn class<'local>(env: &mut Env<'local>) -> Result<JClass<'local>> {
    let class = upcalls().class.upgrade_local(env)?;
    class.ok_or(jni::errors::Error::ObjectFreed)
}

/// Finds the class that declares the natives and the methods that they call. An exception that
/// this leaves pending is thrown by `System.load`.
pub fn connect<'local>(env: &mut Env<'local>) -> Result<JClass<'local>> {
    if !thread_keys::are_free(SPARE_THREAD_KEYS) {
        env.throw_new(
            jni_str!("java/lang/IllegalStateException"),
            jni_str!(
                "The process is running out of pthread keys, and each class loader that has loaded ferrocuda keeps one. Restart the JVM, and put the jar in a class loader that is not redeployed"
            ),
        )?;
    }
    let class = env.find_class(jni_str!("com/ibm/cuda/Native"))?;
    let found = Upcalls {
        run_callback: env.get_static_method_id(
            &class,
            jni_str!("runCallback"),
            jni_sig!((java.util.function.Consumer, JThrowable) -> void),
        )?,
        exchange: env.get_static_method_id(
            &class,
            jni_str!("exchange"),
            jni_sig!((java.nio.Buffer, jlong, java.nio.ByteBuffer, jboolean) -> void),
        )?,
        class: env.new_weak_ref(&class)?,
    };
    UPCALLS.get_or_init(|| found);
    Ok(class)
}

pub fn exception<'local>(env: &mut Env<'local>, error: &Error) -> Result<JThrowable<'local>> {
    let message = env.new_string(error.to_string())?;
    let text_only = |env: &mut Env<'local>, class| {
        env.new_object(class, jni_sig!((JString) -> void), &[(&message).into()])
    };
    let object = match error {
        Error::Argument(_) => text_only(env, jni_str!("java/lang/IllegalArgumentException"))?,
        Error::State(_) => text_only(env, jni_str!("java/lang/IllegalStateException"))?,
        Error::Cuda(failure) => {
            let arguments = [
                codes::code_of(failure.status).into(),
                (&message).into(),
                JValue::Bool(failure.fatal),
            ];
            let signature = jni_sig!((jint, JString, jboolean) -> JThrowable);
            let class = class(env)?;
            env.call_static_method(&class, jni_str!("exception"), signature, &arguments)?
                .l()?
        }
    };
    env.cast_local::<JThrowable>(object)
}

pub fn run_callback(env: &mut Env, callback: &JObject, failure: &JObject) -> Result<()> {
    // SAFETY: the natives take callbacks as `Consumer`s, and `failure` is null or a throwable.
    unsafe {
        call(
            env,
            upcalls().run_callback,
            [callback.into(), failure.into()],
        )
    }
}

pub fn exchange(
    env: &mut Env,
    buffer: &JObject,
    offset: usize,
    piece: &JObject,
    to_device: bool,
) -> Result<()> {
    let arguments = [
        buffer.into(),
        JValue::Long(offset as i64),
        piece.into(),
        JValue::Bool(to_device),
    ];
    // SAFETY: the natives take `buffer` as a `Buffer`, and `piece` is a `ByteBuffer`.
    unsafe { call(env, upcalls().exchange, arguments) }
}

/// # Safety
/// `method` is a void method of the class, and takes these arguments.
unsafe fn call<const N: usize>(
    env: &mut Env,
    method: JStaticMethodID,
    arguments: [JValue; N],
) -> Result<()> {
    let (arguments, void) = (
        arguments.map(|value| value.as_jni()),
        ReturnType::Primitive(Primitive::Void),
    );
    let class = class(env)?;
    // SAFETY: by the caller's promise, and `class` keeps the method loaded.
    unsafe { env.call_static_method_unchecked(&class, method, void, &arguments) }.map(drop)
}

/// Runs `body` on a thread that is attached, and turns an exception from it into an error.
pub fn with_env(body: impl FnOnce(&mut Env) -> Result<()>) -> Result<()> {
    JavaVM::singleton()?.with_local_frame(8, |env| {
        let outcome = body(env);
        env.exception_catch().and(outcome)
    })
}

/// Detaches its thread when that ends.
struct Attachment(*mut jni::sys::JavaVM);

impl Drop for Attachment {
    fn drop(&mut self) {
        // SAFETY: this thread attached itself to that JVM, and is ending, so it has no Java frames.
        unsafe { ((**self.0).v1_1.DetachCurrentThread)(self.0) };
    }
}

/// Makes this thread a Java daemon for the rest of its life, and returns whether it is attached.
/// The jni crate's own attachment would keep the JVM from exiting.
pub fn attach(name: &CStr) -> bool {
    thread_local! {
        static ATTACHMENT: OnceCell<Attachment> = const { OnceCell::new() };
    }
    let Ok(vm) = JavaVM::singleton() else {
        return false;
    };
    if vm.is_thread_attached().unwrap_or(false) {
        return true;
    }
    let mut arguments = JavaVMAttachArgs {
        version: JNI_VERSION_1_8,
        name: name.as_ptr().cast_mut(),
        group: ptr::null_mut(),
    };
    let (raw, mut env) = (vm.get_raw(), ptr::null_mut());
    // SAFETY: the JVM pointer is valid for the life of the process, and the name is only read.
    let attached = unsafe {
        ((**raw).v1_4.AttachCurrentThreadAsDaemon)(raw, &mut env, (&raw mut arguments).cast())
    } == JNI_OK;
    if attached {
        ATTACHMENT.with(|attachment| {
            attachment.get_or_init(|| Attachment(raw));
        });
    }
    attached
}
