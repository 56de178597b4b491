//! Keeps NVRTC's hands off the process's signal handlers.
//!
//! Its front end calls `signal` for SIGINT, SIGTERM and SIGXFSZ as if it were a program of its
//! own. While it compiles, a request to stop would then skip the JVM's shutdown hooks, and what it
//! puts back afterwards has lost its flags. It has no option against this, so its import of
//! `signal` is pointed at a function that does nothing.

use libc::{Elf64_Rela, Elf64_Sym, c_int, c_void, sighandler_t};
use std::ffi::CStr;

const DT_NULL: usize = 0;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_JMPREL: usize = 23;

/// The public start of glibc's `link_map`.
#[repr(C)]
struct LinkMap {
    base: usize,
    name: *const c_void,
    /// Tags and values, up to `DT_NULL`.
    dynamic: *const [usize; 2],
}

extern "C" fn ignore(_: c_int, _: sighandler_t) -> sighandler_t {
    libc::SIG_DFL
}

/// # Safety
/// `library` came from `dlopen` and is still loaded.
pub unsafe fn disarm(library: *mut c_void) {
    // SAFETY: by the caller's promise; the slot is an aligned word of the library's import table,
    // which holds no code, and `ignore` has the signature of `signal`.
    unsafe {
        let Some(slot) = import_slot(library, c"signal") else {
            return;
        };
        let page = libc::sysconf(libc::_SC_PAGESIZE) as usize;
        let start = (slot as usize / page * page) as *mut c_void;
        if libc::mprotect(start, page, libc::PROT_READ | libc::PROT_WRITE) == 0 {
            slot.write_volatile(ignore as *const c_void);
        }
    }
}

/// Where the library keeps the address of a function that it imports.
///
/// # Safety
/// As for [`disarm`].
unsafe fn import_slot(library: *mut c_void, name: &CStr) -> Option<*mut *const c_void> {
    let mut map: *const LinkMap = std::ptr::null();
    // SAFETY: by the caller's promise. The loader has used these same tables, and glibc has turned
    // their offsets into addresses.
    unsafe {
        libc::dlinfo(library, libc::RTLD_DI_LINKMAP, (&raw mut map).cast());
        let map = map.as_ref()?;
        let entries = (0..)
            .map(|index| *map.dynamic.add(index))
            .take_while(|[tag, _]| *tag != DT_NULL);
        let value = |wanted| {
            entries
                .clone()
                .find(|[tag, _]| *tag == wanted)
                .map(|[_, value]| value)
        };
        let (symbols, strings) = (value(DT_SYMTAB)? as *const Elf64_Sym, value(DT_STRTAB)?);
        let count = value(DT_PLTRELSZ)? / size_of::<Elf64_Rela>();
        let imports = std::slice::from_raw_parts(value(DT_JMPREL)? as *const Elf64_Rela, count);
        let import = imports.iter().find(|import| {
            let symbol = &*symbols.add((import.r_info >> 32) as usize);
            CStr::from_ptr((strings + symbol.st_name as usize) as _) == name
        })?;
        Some((map.base + import.r_offset as usize) as _)
    }
}
