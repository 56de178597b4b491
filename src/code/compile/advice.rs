//! Reads NVRTC's log for what a source needs, and for what to tell its author.

use super::standard_headers;

const HOST_CODE: &str = "compile takes device code only, and this looks like host code. Remove \
    main() and the functions that launch kernels or call the CUDA runtime, or put them inside \
    #ifndef __CUDACC_RTC__, and launch from Java. Or compile the file with nvcc -ptx and load the \
    result with new CudaModule";
const LIBCUDACXX: &str = "the C++ headers need libcu++ beside NVRTC: install the CUDA toolkit, \
    conda's cuda-cudart-dev, or pip's nvidia-cuda-runtime, nvidia-cuda-crt and nvidia-cuda-cccl";
const MISSING_HEADER: &str = "a header was not found. If it is yours, use addIncludeDirectory or \
    addHeader. If only host code needs it, put both inside #ifndef __CUDACC_RTC__, or compile the \
    file with nvcc -ptx and load the result with new CudaModule";
const HOST_NAMES: [&str; 14] = [
    "stderr", "stdout", "FILE", "fprintf", "fopen", "exit", "rand", "srand", "atoi", "cout",
    "cerr", "endl", "vector", "chrono",
];

fn errors(log: &str) -> impl Iterator<Item = &str> {
    log.lines()
        .filter_map(|line| Some(line.split_once("error: ")?.1))
}

pub fn has_host_functions(log: &str) -> bool {
    errors(log).any(|error| error.contains("explicitly marked as a __host__ function"))
}

/// Whether the source launches a kernel, from a kernel or from what was meant for the host.
pub fn has_launches(log: &str) -> bool {
    errors(log)
        .any(|error| error.contains("kernel launch") || error.contains("separate compilation"))
}

/// Whether the source uses a standard name without including its header.
pub fn lacks_standard_names(log: &str) -> bool {
    let is_standard = |error: &str| {
        let name = error.rsplit('"').nth(1).unwrap_or_default();
        // The other words of the headers are the names of parameters and the like.
        let is_distinct = name.contains('_') || matches!(name, "INFINITY" | "NAN" | "offsetof");
        let is_unknown = error.starts_with("namespace \"std\" has no member")
            || (is_distinct && error.ends_with("is undefined"));
        is_unknown && standard_headers::may_be_implicit(name)
    };
    errors(log).any(is_standard)
}

/// What to do about a failure. It is empty if the log says enough.
pub fn for_failure(log: &str) -> &'static str {
    errors(log).find_map(for_error).unwrap_or_default()
}

fn for_error(error: &str) -> Option<&'static str> {
    let mut quoted = error.split('"').skip(1).step_by(2);
    if error.starts_with("cannot open source file") {
        let is_libcudacxx = quoted.next()?.starts_with("cuda/");
        return Some(if is_libcudacxx {
            LIBCUDACXX
        } else {
            MISSING_HEADER
        });
    }
    let is_unknown = error.ends_with("is undefined") || error.contains("has no member");
    let is_for_host = |name: &str| {
        let after_prefix = name.strip_prefix("cuda").unwrap_or_default();
        after_prefix.starts_with(char::is_uppercase) || HOST_NAMES.contains(&name)
    };
    let is_host_code = is_unknown && quoted.any(is_for_host);
    (is_host_code || error.contains("JIT mode") || error.contains("function \"main\""))
        .then_some(HOST_CODE)
}
