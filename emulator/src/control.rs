//! Counting driver calls, and failing one on request.

use crate::lock;
use crate::status::{Result, Status};
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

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
}

pub fn control() -> MutexGuard<'static, Control> {
    static CONTROL: Mutex<Control> = Mutex::new(Control {
        calls: BTreeMap::new(),
        planned: None,
        failed: None,
    });
    lock(&CONTROL)
}

impl Control {
    /// Counts a call, and fails it if it is the one planned.
    pub fn admit(&mut self, symbol: &'static str) -> Result {
        *self.calls.entry(symbol).or_default() += 1;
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

    /// Cancels the plan, and gives the symbol that it failed.
    pub fn disarm(&mut self) -> Option<&'static str> {
        self.planned = None;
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
