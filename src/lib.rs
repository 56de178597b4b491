//! The native half of `com.ibm.cuda`. Each module imports only those that are declared before it.

#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
)))]
compile_error!("ferrocuda supports 64-bit little-endian Linux");

mod os;

mod idle;

mod scratch;

mod driver;

mod error;

mod code;

mod device;

mod kernel;

mod memory;

mod queue;

mod transfer;

mod runtime;

mod bridge;

#[cfg(test)]
mod layers;
