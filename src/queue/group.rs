//! The operations that a queue submits together, as a chain sees them.

use super::copy_kernel::CopyKernel;
use super::operation::{KERNEL, Operation, mix};
use crate::driver::Command;

/// While several streams are busy, the device's chains are kept for the groups that gain most.
const SHORTEST_WHEN_CROWDED: usize = 8;
/// The driver's nodes for fills, copies and timed events gain less than those for kernels do.
const SHORTEST_MIXED: usize = 6;

/// Hashes of a group's [kinds](Operation::kind) and [patterns](Operation::pattern).
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    pub kinds: u64,
    pub pattern: u64,
}

/// Operations that are to run together.
#[derive(Clone, Copy)]
pub struct Group<'a> {
    pub operations: &'a [Operation],
    /// Present if it may stand in for the small fills and copies.
    pub kernel: Option<&'static CopyKernel>,
    /// Such a group needs another chain than the first half, which may be just like it.
    pub is_second_half: bool,
}

impl<'a> Group<'a> {
    pub fn new(operations: &'a [Operation], kernel: Option<&'static CopyKernel>) -> Self {
        Self {
            operations,
            kernel,
            is_second_half: false,
        }
    }

    pub fn halves(self) -> [Self; 2] {
        let (first, second) = self.operations.split_at(self.len() / 2);
        [
            Self::new(first, self.kernel),
            Self {
                operations: second,
                is_second_half: true,
                ..self
            },
        ]
    }

    pub fn len(self) -> usize {
        self.operations.len()
    }

    pub fn key(self) -> Key {
        let (mut kinds, mut pattern) = (1 + u64::from(self.is_second_half), 2);
        for operation in self.operations {
            let (kind, more) = match operation.by_kernel(self.kernel) {
                Some(launch) => (KERNEL, launch.blocks().into()),
                None => (operation.kind(), operation.pattern()),
            };
            (kinds, pattern) = (mix(kinds, kind), mix(pattern, more));
        }
        Key { kinds, pattern }
    }

    pub fn is_worth_a_chain(self, is_crowded: bool) -> bool {
        let is_kernel = |operation: &Operation| {
            operation.is_launch()
                || self.kernel.is_some() && operation.is_untimed_record()
                || operation.by_kernel(self.kernel).is_some()
        };
        if self.operations.is_empty() {
            false
        } else if is_crowded {
            self.len() >= SHORTEST_WHEN_CROWDED
        } else {
            self.len() >= SHORTEST_MIXED || self.operations.iter().all(is_kernel)
        }
    }

    /// Lends what the node for one of the operations is to run.
    #[inline]
    pub fn with_command<T>(self, operation: &Operation, body: impl FnOnce(Command) -> T) -> T {
        match operation.by_kernel(self.kernel) {
            Some(launch) => body(launch.command()),
            None => body(operation.command()),
        }
    }
}
