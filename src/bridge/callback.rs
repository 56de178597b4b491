//! Runs Java's callbacks on the driver's thread.

use super::error::Result;
use super::jvm;
use crate::os::thread::process_is_exiting;
use crate::queue::Callback;
use jni::Env;
use jni::objects::JObject;
use std::time::Duration;

const RETRY_AFTER: Duration = Duration::from_millis(10);

/// Wraps a `Consumer` of the exception, if any, that the earlier work ended in.
pub fn wrap(env: &Env, consumer: &JObject) -> Result<Callback> {
    let consumer = env.new_global_ref(consumer)?;
    // An exit is noticed only if this has been asked before it.
    process_is_exiting();
    Ok(Box::new(move |outcome| {
        let mut has_run = false;
        // Attaching the thread and making the exception both fail while Java's heap is full.
        while !process_is_exiting() {
            if jvm::attach(c"cuda4j-callback") {
                // Java has handed whatever the consumer threw to the thread's handler.
                let _ = jvm::with_env(|env| {
                    let failure = outcome
                        .as_ref()
                        .err()
                        .map(|error| jvm::exception(env, error))
                        .transpose()?;
                    has_run = true;
                    jvm::run_callback(env, &consumer, &failure.unwrap_or_default())
                });
            }
            if has_run {
                return;
            }
            std::thread::sleep(RETRY_AFTER);
        }
        // Deleting the reference would try to attach to a JVM that is gone.
        std::mem::forget(consumer);
    }))
}
