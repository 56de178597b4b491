//! The one way in which a failure or a panic becomes a Java exception.

use super::jvm;
use crate::error::Error;
use jni::Env;
use jni::errors::ErrorPolicy;
use std::any::Any;

pub type Result<T, E = Thrown> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Thrown {
    #[error(transparent)]
    Own(#[from] Error),
    #[error("a JNI call failed: {0}")]
    Jni(Box<jni::errors::Error>),
}

impl From<jni::errors::Error> for Thrown {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(Box::new(error))
    }
}

pub struct Throw;

impl<T: Default> ErrorPolicy<T, Thrown> for Throw {
    type Captures<'env: 'method, 'method> = ();

    fn on_error<'env: 'method, 'method>(
        env: &mut Env<'env>,
        _: &mut (),
        thrown: Thrown,
    ) -> jni::errors::Result<T> {
        match thrown {
            Thrown::Own(error) => throw(env, &error),
            other => throw(env, &Error::State(other.to_string())),
        }
    }

    fn on_panic<'env: 'method, 'method>(
        env: &mut Env<'env>,
        _: &mut (),
        panic: Box<dyn Any + Send>,
    ) -> jni::errors::Result<T> {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or_else(|| panic.downcast_ref::<&str>().copied());
        throw(
            env,
            &Error::State(format!(
                "a bug in ferrocuda caused a panic: {}",
                text.unwrap_or("no message")
            )),
        )
    }
}

/// An exception that is already pending says more than ours would.
#[cold]
fn throw<T: Default>(env: &mut Env, error: &Error) -> jni::errors::Result<T> {
    if !env.exception_check() {
        let exception = jvm::exception(env, error)?;
        // `throw` reports even its success as an error.
        let _ = env.throw(exception);
    }
    Ok(T::default())
}
