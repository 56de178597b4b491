//! The largest source that is given to NVRTC, which ends the process if its stack or memory runs
//! out. Each limit is far above what real code needs.

use crate::driver::Status;
use crate::error::{Error, Result};

pub struct Limit {
    pub most: usize,
    /// What is counted, in the words of the message.
    unit: &'static str,
}

pub const SOURCE_BYTES: Limit = Limit {
    most: 64 << 20,
    unit: "bytes in a source with its headers and options",
};
pub const BRACKETS: Limit = Limit {
    most: 10_000,
    unit: "levels of nested brackets",
};
pub const TEMPLATE_BRACKETS: Limit = Limit {
    most: 1_000,
    unit: "levels of nested brackets in a template",
};
pub const STATEMENT_DEPTH: Limit = Limit {
    most: 100_000,
    unit: "tokens chained or nested in one statement",
};
pub const INCLUDE_DEPTH: Limit = Limit {
    most: 1_000,
    unit: "levels of nested includes",
};
pub const MACRO_DEPTH: Limit = Limit {
    most: 1_000,
    unit: "levels of nested macro calls",
};
pub const MACRO_TOKENS: Limit = Limit {
    most: 30_000_000,
    unit: "tokens handled in expanding macros",
};

impl Limit {
    pub fn check(&self, count: usize) -> Result<()> {
        if count <= self.most {
            return Ok(());
        }
        let detail = format!("the limit of {} {} is exceeded", self.most, self.unit);
        Err(Error::cuda(Status::INVALID_SOURCE, detail))
    }
}

/// Refuses a source of that many bytes, so that a caller need not copy it first.
pub fn check_size(bytes: usize) -> Result<()> {
    SOURCE_BYTES
        .check(bytes)
        .map_err(|error| error.during("compile"))
}
