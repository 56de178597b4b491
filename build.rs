//! Compiles the import library that stands in for `libcuda` at link time.

fn main() {
    println!("cargo::rerun-if-changed=src/driver/import.c");
    println!("cargo::rerun-if-changed=src/driver/entry_points.def");
    cc::Build::new()
        .file("src/driver/import.c")
        .std("c11")
        .flag("-fvisibility=hidden")
        .warnings_into_errors(true)
        .compile("cuda");
    // A driver function that the table lacks must fail the link, not the user's first call.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,defs");
    // The JVM closes the library once its class loader is collected. Idle timers, and destructors
    // of thread-local values on the JVM's and the driver's threads, still run its code after that.
    println!("cargo::rustc-link-arg-cdylib=-Wl,-z,nodelete");
}
