//! What a device is like: an H100 with few multiprocessors.

use crate::settings::SETTINGS;

pub const WARP: u32 = 32;
pub const MULTIPROCESSORS: u32 = 4;
pub const MAX_THREADS_PER_BLOCK: u32 = 1024;
pub const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65535, 65535];
pub const THREADS_PER_MULTIPROCESSOR: u32 = 2048;
pub const BLOCKS_PER_MULTIPROCESSOR: u32 = 32;
pub const REGISTERS: u32 = 65536;
pub const SHARED_PER_BLOCK: u32 = 48 << 10;
pub const SHARED_PER_BLOCK_OPT_IN: u32 = 227 << 10;
pub const SHARED_PER_MULTIPROCESSOR: u32 = 228 << 10;
pub const SHARED_RESERVED_PER_BLOCK: u32 = 1024;
pub const LOCAL_PER_THREAD: u32 = 512 << 10;
pub const CLOCK_KHZ: u32 = 1_980_000;
pub const GREATEST_PRIORITY: i32 = -5;

/// The value of a `CUdevice_attribute`.
pub fn attribute(device: usize, number: i32) -> Option<u32> {
    Some(match number {
        1 => MAX_THREADS_PER_BLOCK,
        2..=4 => MAX_BLOCK[number as usize - 2],
        5..=7 => MAX_GRID[number as usize - 5],
        8 => SHARED_PER_BLOCK,
        9 => 65536, // constant memory
        10 => WARP,
        11 => i32::MAX as u32, // pitch
        12 | 82 => REGISTERS,
        13 => CLOCK_KHZ,
        14 | 30 => 512, // texture and surface alignment
        16 => MULTIPROCESSORS,
        33 => 0x18 + device as u32, // PCI bus
        36 => 2_619_000,            // memory clock
        37 => 5120,                 // memory bus width
        38 => 50 << 20,             // L2 cache
        39 => THREADS_PER_MULTIPROCESSOR,
        40 => 3,  // copy engines
        51 => 32, // texture pitch alignment
        75 => SETTINGS.capability / 10,
        76 => SETTINGS.capability % 10,
        81 => SHARED_PER_MULTIPROCESSOR,
        87 => 2, // single to double precision ratio
        95 => SETTINGS.cooperative.into(),
        97 => SHARED_PER_BLOCK_OPT_IN,
        106 => BLOCKS_PER_MULTIPROCESSOR,
        111 => SHARED_RESERVED_PER_BLOCK,
        115 => SETTINGS.pools.into(),
        120 => SETTINGS.has_clusters().into(),
        134 => -1_i32 as u32, // no NUMA node
        // Texture and surface extents.
        21 | 22 | 56 | 70 => 131_072,
        23 | 57 => 65536,
        27 | 28 | 42 | 45 | 46 | 49 | 52 | 53 | 55 | 61 | 63 | 64 | 66 | 67 | 73 | 74 | 77 => 32768,
        24..=26 | 58..=60 => 16384,
        47 | 48 => 8192,
        29 | 43 | 62 | 65 => 2048,
        54 | 68 => 2046,
        69 => 1 << 28,
        71 => 65000,
        72 => 2_097_120,
        // Features that are present; the rest are absent.
        15 | 19 | 31 | 32 | 41 | 44 | 78..=80 | 90 | 91 => 1,
        17..=147 => 0,
        _ => return None,
    })
}
