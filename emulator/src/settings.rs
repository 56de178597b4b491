//! The `FERROCUDA_EMULATOR_*` environment variables, read at first use.

use std::str::FromStr;
use std::sync::LazyLock;

pub struct Settings {
    pub devices: usize,
    pub driver_version: i32,
    /// Bytes of memory on each device.
    pub memory: u64,
    pub pinned_limit: u64,
    /// 10 * major + minor.
    pub capability: u32,
    pub cooperative: bool,
    pub pools: bool,
    /// Whether `cuMemCreate` and the calls that go with it work.
    pub host_pages: bool,
    /// Whether `cuLaunchKernel` does nothing, for measuring a caller's overhead.
    pub idle_launch: bool,
    /// Whether instantiating a graph waits for the device's unfinished work.
    pub stall_on_instantiate: bool,
}

pub static SETTINGS: LazyLock<Settings> = LazyLock::new(|| Settings {
    devices: read("DEVICES", 2),
    driver_version: read("DRIVER_VERSION", 13000),
    memory: read("MEMORY", 8 << 30),
    pinned_limit: read("PINNED_LIMIT", u64::MAX),
    capability: read("CAPABILITY", 130),
    cooperative: read("COOPERATIVE", 1) != 0,
    pools: read("POOLS", 1) != 0,
    host_pages: read("HOST_PAGES", 1) != 0,
    idle_launch: read("IDLE_LAUNCH", 0) != 0,
    stall_on_instantiate: read("STALL_ON_INSTANTIATE", 0) != 0,
});

impl Settings {
    pub fn has_clusters(&self) -> bool {
        self.capability >= 90
    }
}

fn read<T: FromStr>(suffix: &str, default: T) -> T {
    let name = format!("FERROCUDA_EMULATOR_{suffix}");
    let Ok(text) = std::env::var(&name) else {
        return default;
    };
    text.trim().parse().unwrap_or_else(|_| {
        eprintln!("ferrocuda emulator: ignoring {name}={text}, which is not a number in range");
        default
    })
}
