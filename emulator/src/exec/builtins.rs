//! The functions that the driver supplies to kernels.

use super::spaces::Spaces;
use super::{Outcome, fault};
use crate::device::MALLOC_HEAP_SIZE;
use crate::memory::{self, Pool};
use crate::ptx::program::Builtin;
use crate::ptx::types::Space;
use crate::status::Status;
use std::ffi::CString;
use std::io::Write;
use std::sync::atomic::Ordering;

/// Reads through a kernel's generic pointers.
struct Reader<'a, 's> {
    local: &'a mut [u8],
    spaces: &'a mut Spaces<'s>,
}

pub fn call(
    builtin: Builtin,
    arguments: &[u64],
    local: &mut [u8],
    spaces: &mut Spaces,
) -> Outcome<u64> {
    let device = spaces.device;
    let heap = Pool::Heap(device.ordinal);
    let mut reader = Reader { local, spaces };
    match builtin {
        Builtin::Malloc => {
            device.heap_used.store(true, Ordering::Relaxed);
            let block = device
                .limit(MALLOC_HEAP_SIZE)
                .and_then(|limit| memory::allocate(heap, arguments[0], limit, None));
            Ok(block.map_or(0, |block| block.address))
        }
        Builtin::Free if arguments[0] == 0 || memory::free(heap, arguments[0]).is_ok() => Ok(0),
        Builtin::Free => Err(fault(
            Status::ILLEGAL_ADDRESS,
            "free of an address that malloc did not return",
        )),
        Builtin::Printf => {
            let (text, count) = reader.format(arguments[0], arguments[1])?;
            let mut stdout = std::io::stdout();
            Ok(stdout
                .write_all(text.as_bytes())
                .and_then(|()| stdout.flush())
                .map_or(u64::MAX, |()| count))
        }
        Builtin::AssertFail => {
            let (condition, file) = (reader.string(arguments[0])?, reader.string(arguments[1])?);
            Err(fault(
                Status::ASSERT,
                format!(
                    "{file}:{}: Assertion `{condition}` failed",
                    arguments[2] as u32
                ),
            ))
        }
    }
}

impl Reader<'_, '_> {
    fn load(&mut self, address: u64, size: u64) -> Outcome<u64> {
        Ok(self
            .spaces
            .cell(self.local, Space::Generic, address, size)?
            .load(0, size))
    }

    fn string(&mut self, mut address: u64) -> Outcome<String> {
        let mut bytes = Vec::new();
        while let byte @ 1.. = self.load(address, 1)? {
            bytes.push(byte as u8);
            address += 1;
        }
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// Expands a `printf` format, and counts the arguments that it used.
    fn format(&mut self, format: u64, mut arguments: u64) -> Outcome<(String, u64)> {
        let format = self.string(format)?;
        let (mut text, mut count, mut rest) = (String::new(), 0, format.as_str());
        while let Some((before, after)) = rest.split_once('%') {
            let sized =
                after.trim_start_matches(|c: char| c.is_ascii_digit() || "+- #.".contains(c));
            let tail = sized.trim_start_matches(['h', 'l', 'z']);
            let mut chars = tail.chars();
            let conversion = chars.next().unwrap_or('%');
            text += before;
            rest = chars.as_str();
            if !"cdiouxXpsaAeEfFgG".contains(conversion) {
                text.push(conversion);
                continue;
            }
            let wide = sized.starts_with(['l', 'z']) || !"cdiouxX".contains(conversion);
            let size = if wide { 8 } else { 4 };
            arguments = arguments.next_multiple_of(size) + size;
            let value = self.load(arguments - size, size)?;
            text += &self.convert(&after[..after.len() - sized.len()], conversion, value, wide)?;
            count += 1;
        }
        Ok((text + rest, count))
    }

    /// Formats one value with the C library. `flags` holds only flags, a width and a precision.
    fn convert(
        &mut self,
        flags: &str,
        conversion: char,
        value: u64,
        wide: bool,
    ) -> Outcome<String> {
        let c_string = |text: String| CString::new(text).expect("the text was read up to its NUL");
        let length = if wide && "diouxX".contains(conversion) {
            "ll"
        } else {
            ""
        };
        let format = c_string(format!("%{flags}{length}{conversion}"));
        let string = c_string(if conversion == 's' {
            self.string(value)?
        } else {
            String::new()
        });
        let mut buffer = [0_u8; 4096];
        let (target, size, format) = (buffer.as_mut_ptr().cast(), buffer.len(), format.as_ptr());
        // SAFETY: the format has one conversion, which gets an argument of its type, and the
        // output is bounded by the buffer's size.
        let len = unsafe {
            match conversion {
                's' => libc::snprintf(target, size, format, string.as_ptr()),
                _ if "aAeEfFgG".contains(conversion) => {
                    libc::snprintf(target, size, format, f64::from_bits(value))
                }
                _ if wide => libc::snprintf(target, size, format, value),
                _ => libc::snprintf(target, size, format, value as u32),
            }
        };
        Ok(String::from_utf8_lossy(&buffer[..(len.max(0) as usize).min(size - 1)]).into_owned())
    }
}
