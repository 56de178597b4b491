//! Whether work may be queued at all.

use crate::device::Context;
use std::sync::OnceLock;

/// The variables that a tool sets in the process that it starts. Such a tool has to see each
/// launch at its own call.
const TOOLS: [(&str, &str); 5] = [
    (
        "NV_SANITIZER_INJECTION_PORT_BASE",
        "compute-sanitizer is attached",
    ),
    (
        "NV_NSIGHT_INJECTION_PORT_BASE",
        "Nsight Compute is attached",
    ),
    (
        "NV_COMPUTE_PROFILER_PERFWORKS_DIR",
        "Nsight Compute is attached",
    ),
    ("NSYS_PROFILING_SESSION_ID", "Nsight Systems is attached"),
    (
        "CUDA_INJECTION64_PATH",
        "Nsight or another tool is attached through CUDA_INJECTION64_PATH",
    ),
];

/// Why nothing is queued in this process, if that is so.
static OFF: OnceLock<Option<&'static str>> = OnceLock::new();

/// Has no effect after the first use of a device.
pub fn turn_off() {
    OFF.get_or_init(|| Some("-Dferrocuda.queue=false"));
}

fn read_environment() -> Option<&'static str> {
    let is_set = |name: &str| std::env::var_os(name).is_some_and(|value| !value.is_empty());
    if std::env::var("CUDA_LAUNCH_BLOCKING").is_ok_and(|value| !["", "0"].contains(&value.trim())) {
        return Some("CUDA_LAUNCH_BLOCKING is set");
    }
    TOOLS
        .iter()
        .find(|(name, _)| is_set(name))
        .map(|(_, reason)| *reason)
}

/// Why a device's work goes straight to the driver at present; `None` if it is queued. A device
/// that has not been used has no context.
#[inline(always)]
pub fn reason_off(context: Option<&Context>) -> Option<&'static str> {
    // Another library could not submit the queue before it used the results.
    let shared = || {
        let reason = "a buffer or stream that is shared with another library is open";
        context.is_some_and(Context::is_shared).then_some(reason)
    };
    OFF.get_or_init(read_environment).or_else(shared)
}
