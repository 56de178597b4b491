//! The native half of `com.ibm.cuda`. A call runs one way: Java, [`bridge`], [`gpu`], [`driver`].

#[cfg(not(all(
    target_os = "linux",
    target_pointer_width = "64",
    target_endian = "little"
)))]
compile_error!("ferrocuda supports 64-bit little-endian Linux");

mod bridge;
mod code;
mod driver;
mod error;
mod gpu;
mod os;
