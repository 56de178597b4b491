//! `CUjit_option` lists: which are refused where, and the results that are written back.

use crate::attributes::{MAX_THREADS_PER_BLOCK, WARP};
use crate::ptx::{self, Program};
use crate::settings::SETTINGS;
use crate::status::{Result, Status, require, valid};
use std::collections::BTreeMap;
use std::time::Instant;

const MAX_REGISTERS: u32 = 0;
const THREADS_PER_BLOCK: u32 = 1;
const WALL_TIME: u32 = 2;
const INFO_LOG: u32 = 3;
const ERROR_LOG: u32 = 5;
const ERROR_LOG_SIZE: u32 = 6;
const OPTIMIZATION_LEVEL: u32 = 7;
const TARGET_FROM_CONTEXT: u32 = 8;
const TARGET: u32 = 9;
const FALLBACK_STRATEGY: u32 = 10;
const LOG_VERBOSE: u32 = 12;
const CACHE_MODE: u32 = 14;
const OPTION_COUNT: u32 = 35;

#[derive(Clone, Copy, PartialEq)]
pub enum Consumer {
    Module,
    Linker,
    LinkerInput,
}

/// One option: the address of the caller's slot, and what it held when it was handed over.
#[derive(Clone, Copy)]
struct Slot {
    address: usize,
    value: usize,
}

/// The caller's options, and the results so far.
pub struct Jit {
    slots: BTreeMap<u32, Slot>,
    info: String,
    errors: String,
    milliseconds: f32,
}

impl Jit {
    /// # Safety
    /// Both arrays must have `count` elements. `values`, and the log buffers that it names, must
    /// stay writable for as long as the result is used.
    pub unsafe fn new(
        consumer: Consumer,
        count: u32,
        names: *const u32,
        values: *mut usize,
    ) -> Result<Self> {
        valid(count == 0 || !(names.is_null() || values.is_null()))?;
        let read = |index| {
            // SAFETY: the index is below `count`.
            unsafe {
                (
                    *names.add(index),
                    Slot {
                        address: values.add(index) as usize,
                        value: *values.add(index),
                    },
                )
            }
        };
        let slots = (0..count as usize).map(read).collect();
        let jit = Self {
            slots,
            info: String::new(),
            errors: String::new(),
            milliseconds: 0.0,
        };
        jit.check(consumer)?;
        Ok(jit)
    }

    fn number(&self, name: u32) -> Option<u32> {
        self.slots.get(&name).map(|slot| slot.value as u32)
    }

    fn check(&self, consumer: Consumer) -> Result {
        for (&name, slot) in &self.slots {
            let value = slot.value as u32;
            valid(match name {
                THREADS_PER_BLOCK => value != 0 && self.number(TARGET).is_none(),
                WALL_TIME..=ERROR_LOG_SIZE | TARGET_FROM_CONTEXT => {
                    consumer != Consumer::LinkerInput
                }
                OPTIMIZATION_LEVEL => value <= 4,
                TARGET => value >= 30,
                FALLBACK_STRATEGY => consumer == Consumer::Module && value <= 1,
                CACHE_MODE => value <= 2,
                _ => name < OPTION_COUNT,
            })?;
        }
        require(
            self.number(TARGET)
                .is_none_or(|target| target == SETTINGS.capability),
            Status::INVALID_IMAGE,
        )
    }

    /// The most registers that a thread may use.
    pub fn register_limit(&self) -> u32 {
        let for_threads = self.number(THREADS_PER_BLOCK).map(ptx::registers_for_block);
        let limit = self.number(MAX_REGISTERS).filter(|&limit| limit > 0);
        limit.or(for_threads).unwrap_or(u32::MAX)
    }

    /// Logs an error and gives its status.
    pub fn fail(&mut self, error: ptx::Error) -> Status {
        self.errors += &error.to_string();
        error.status
    }

    /// Logs what was compiled, if the caller asked for that.
    pub fn describe(&mut self, program: &Program) {
        if self.number(LOG_VERBOSE).is_some_and(|verbose| verbose != 0) {
            let bytes: u64 = program.globals.iter().map(|global| global.len).sum();
            self.info += &format!("ptxas info    : {bytes} bytes gmem\n");
            for kernel in &program.kernels {
                self.info += &format!(
                    "ptxas info    : Compiling entry function '{}' for 'sm_{}'\nptxas info    : Used {} registers\n",
                    kernel.name.to_string_lossy(),
                    SETTINGS.capability,
                    kernel.registers,
                );
            }
        }
    }

    /// Times one step, and writes the results back whether or not it succeeds.
    pub fn step<T>(&mut self, body: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let result = body(self);
        self.milliseconds += start.elapsed().as_secs_f32() * 1000.0;
        self.write_slot(WALL_TIME, self.milliseconds.to_bits() as usize);
        if let Some(threads) = self.number(THREADS_PER_BLOCK) {
            self.write_slot(
                THREADS_PER_BLOCK,
                threads.min(MAX_THREADS_PER_BLOCK).next_multiple_of(WARP) as usize,
            );
        }
        self.write_log(INFO_LOG, &self.info);
        self.write_log(ERROR_LOG, &self.errors);
        result
    }

    fn write_slot(&self, name: u32, value: usize) {
        if let Some(slot) = self.slots.get(&name) {
            // SAFETY: the caller of `new` keeps the slots writable.
            unsafe { (slot.address as *mut usize).write(value) };
        }
    }

    /// Writes the log whose buffer is option `name` and whose size is the next option.
    fn write_log(&self, name: u32, text: &str) {
        let buffer = self.slots.get(&name).map_or(0, |slot| slot.value) as *mut u8;
        let size = self.number(name + 1).unwrap_or(0) as usize;
        if size > 0 && !buffer.is_null() {
            let len = text.trim_end().len().min(size - 1);
            // SAFETY: the caller of `new` keeps `size` bytes writable, and `len` is less.
            unsafe {
                buffer.copy_from_nonoverlapping(text.as_ptr(), len);
                buffer.add(len).write(0);
            }
            self.write_slot(name + 1, len);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(consumer: Consumer, options: &[(u32, usize)]) -> i32 {
        let (names, mut values): (Vec<_>, Vec<_>) = options.iter().copied().unzip();
        // SAFETY: the arrays have the same length and outlive the result.
        let jit = unsafe {
            Jit::new(
                consumer,
                names.len() as u32,
                names.as_ptr(),
                values.as_mut_ptr(),
            )
        };
        Status::from(jit.map(drop)).0
    }

    #[test]
    fn refuses_what_the_driver_refuses() {
        assert_eq!(outcome(Consumer::Module, &[(OPTIMIZATION_LEVEL, 5)]), 1);
        assert_eq!(outcome(Consumer::Module, &[(TARGET, 21)]), 1);
        assert_eq!(outcome(Consumer::Module, &[(TARGET, 35)]), 200);
        assert_eq!(
            outcome(Consumer::Module, &[(TARGET, 35), (THREADS_PER_BLOCK, 64)]),
            1
        );
        assert_eq!(outcome(Consumer::Module, &[(FALLBACK_STRATEGY, 1)]), 0);
        assert_eq!(outcome(Consumer::Linker, &[(FALLBACK_STRATEGY, 1)]), 1);
        assert_eq!(outcome(Consumer::Linker, &[(WALL_TIME, 0)]), 0);
        assert_eq!(outcome(Consumer::LinkerInput, &[(WALL_TIME, 0)]), 1);
    }

    #[test]
    fn a_failed_step_writes_a_cut_log() {
        let mut log = [0xFF_u8; 8];
        let mut values = [log.as_mut_ptr() as usize, 6];
        // SAFETY: both arrays have two elements, and they and the log outlive `jit`.
        let jit = unsafe {
            Jit::new(
                Consumer::Module,
                2,
                [ERROR_LOG, ERROR_LOG_SIZE].as_ptr(),
                values.as_mut_ptr(),
            )
        };
        let result: Result = jit
            .unwrap()
            .step(|jit| Err(jit.fail(ptx::Error::at(3, "bad"))));
        assert_eq!(
            (result, &log, values[1]),
            (Err(Status::INVALID_PTX), b"ptxas\0\xFF\xFF", 5)
        );
    }
}
