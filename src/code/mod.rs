//! Kernel code before it reaches a device: images, signatures, C++ names, NVRTC and its cache.
//! Nothing here needs a driver.

pub mod compile;
pub mod fallible;
pub mod image;
pub mod names;
pub mod signature;
pub mod types;
