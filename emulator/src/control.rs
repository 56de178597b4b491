//! Counting what the driver does, and making it fail on request.

use crate::lock;
use crate::status::{Result, Status};
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// Kernels that have begun to run, from plain launches and from graphs.
pub static KERNELS_RUN: Counter = Counter::new();
/// Graphs instantiated while their device had unfinished work.
pub static BUSY_INSTANTIATIONS: Counter = Counter::new();
/// Calls that named a destroyed object, themselves or through a graph. A GPU's driver may crash.
pub static STALE_USES: Counter = Counter::new();
/// The cache configuration that the latest kernel ran with.
pub static LATEST_CACHE_CONFIG: AtomicU32 = AtomicU32::new(0);

pub struct Counter(AtomicU64);

impl Counter {
    const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn raise(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

struct Planned {
    symbol: Option<String>,
    skip: u64,
    status: Status,
}

#[derive(Default)]
pub struct Control {
    calls: BTreeMap<&'static str, u64>,
    planned: Option<Planned>,
    failed: Option<&'static str>,
    refused_kernel: Option<(String, Status)>,
    broken: Option<(String, Status)>,
}

pub fn control() -> MutexGuard<'static, Control> {
    static CONTROL: Mutex<Control> = Mutex::new(Control {
        calls: BTreeMap::new(),
        planned: None,
        failed: None,
        refused_kernel: None,
        broken: None,
    });
    lock(&CONTROL)
}

impl Control {
    /// Counts a call, and fails it if it is the one planned.
    pub fn admit(&mut self, symbol: &'static str) -> Result {
        *self.calls.entry(symbol).or_default() += 1;
        if let Some((name, status)) = &self.broken
            && name == symbol
        {
            self.failed = Some(symbol);
            return Err(*status);
        }
        match &mut self.planned {
            Some(planned) if planned.symbol.as_deref().is_none_or(|name| name == symbol) => {
                if planned.skip > 0 {
                    planned.skip -= 1;
                    return Ok(());
                }
                let status = planned.status;
                self.planned = None;
                self.failed = Some(symbol);
                Err(status)
            }
            _ => Ok(()),
        }
    }

    /// The calls so far of one symbol, or of all.
    pub fn calls(&self, symbol: Option<&str>) -> u64 {
        match symbol {
            Some(symbol) => self.calls.get(symbol).copied().unwrap_or(0),
            None => self.calls.values().sum(),
        }
    }

    /// Fails one call of `symbol`, or of any, after `skip` more of them.
    pub fn fail_call(&mut self, symbol: Option<String>, skip: u64, status: Status) {
        self.planned = Some(Planned {
            symbol,
            skip,
            status,
        });
        self.failed = None;
    }

    /// Fails every call of `symbol`.
    pub fn fail_every_call(&mut self, symbol: Option<String>, status: Status) {
        self.broken = symbol.map(|symbol| (symbol, status));
    }

    /// Fails every launch of a kernel, and of a graph that holds it.
    pub fn refuse_kernel(&mut self, name: Option<String>, status: Status) {
        self.refused_kernel = name.map(|name| (name, status));
    }

    pub fn admit_kernel(&self, name: &CStr) -> Result {
        match &self.refused_kernel {
            Some((refused, status)) if refused.as_bytes() == name.to_bytes() => Err(*status),
            _ => Ok(()),
        }
    }

    /// Cancels all failures, and gives the symbol that was failed.
    pub fn disarm(&mut self) -> Option<&'static str> {
        (self.planned, self.broken, self.refused_kernel) = (None, None, None);
        self.failed.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fails_exactly_the_planned_call() {
        let mut control = Control::default();
        control.fail_call(Some("a".into()), 1, Status::UNKNOWN);
        let outcomes = ["a", "b", "a", "a"].map(|symbol| control.admit(symbol).is_ok());
        assert_eq!(outcomes, [true, true, false, true]);
        assert_eq!((control.calls(Some("a")), control.calls(None)), (3, 4));
        assert_eq!((control.disarm(), control.disarm()), (Some("a"), None));
    }
}
