//! What can go wrong, with the words that the user will read.

use crate::driver::Status;
use std::fmt;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The driver refused, or would have.
    #[error("{0}")]
    Cuda(Box<Failure>),
    /// An argument can never be right.
    #[error("{0}")]
    Argument(String),
    /// An object is closed, or the call is out of place.
    #[error("{0}")]
    State(String),
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub status: Status,
    pub operation: Option<&'static str>,
    /// The device can run nothing more in this process.
    pub fatal: bool,
    details: Vec<String>,
}

impl Error {
    pub fn cuda(status: Status, detail: impl Into<String>) -> Self {
        Self::from(status).because(detail)
    }

    /// Adds a sentence or a log to a driver failure.
    pub fn because(mut self, detail: impl Into<String>) -> Self {
        if let Self::Cuda(failure) = &mut self {
            failure
                .details
                .extend(Some(detail.into()).filter(|text| !text.is_empty()));
        }
        self
    }

    /// Names the operation that failed, unless an inner one has been named.
    pub fn during(mut self, operation: &'static str) -> Self {
        if let Self::Cuda(failure) = &mut self {
            failure.operation.get_or_insert(operation);
        }
        self
    }

    pub fn is(&self, status: Status) -> bool {
        matches!(self, Self::Cuda(failure) if failure.status == status)
    }

    /// Says what the driver refused. A fault comes from earlier work instead.
    #[cold]
    pub fn naming(self, work: impl fmt::Display) -> Self {
        if self.is_fatal() {
            self
        } else {
            self.because(work.to_string())
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Self::Cuda(failure) => failure.status,
            _ => Status::UNKNOWN,
        }
    }

    pub fn is_fatal(&self) -> bool {
        matches!(self, Self::Cuda(failure) if failure.fatal)
    }
}

impl From<Status> for Error {
    #[cold]
    fn from(status: Status) -> Self {
        let fatal = status.is_fatal();
        Self::Cuda(Box::new(Failure {
            status,
            operation: None,
            fatal,
            details: Vec::new(),
        }))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(operation) = self.operation {
            write!(f, "{operation} failed: ")?;
        }
        match (self.operation, self.status) {
            // The driver's words for this status speak of an image.
            (Some("compile"), Status::INVALID_SOURCE) => {
                f.write_str("CUDA_ERROR_INVALID_SOURCE")?
            }
            _ => write!(f, "{}", self.status)?,
        }
        for detail in &self.details {
            let separator = if detail.contains('\n') { ":\n" } else { "; " };
            write!(f, "{separator}{}", detail.trim_end())?;
        }
        Ok(())
    }
}
