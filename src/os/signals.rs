//! Keeps a library from replacing the process's signal handlers.
//!
//! NVRTC's front end calls `signal` for SIGINT, SIGTERM and SIGXFSZ as if it were a program of its
//! own. While it compiles, a request to stop would then skip the JVM's shutdown hooks, and what it
//! puts back afterwards has lost its flags. It has no option against this, so its import of
//! `signal` is pointed at a function that does nothing.

use super::library::Library;
use libc::{Elf64_Rela, Elf64_Sym, c_int, c_void, dl_phdr_info, sighandler_t};
use std::ffi::CStr;
use std::{io, slice};

const DT_NULL: usize = 0;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_JMPREL: usize = 23;

/// The word in which a library keeps the address of a function that it imports.
type Slot = *mut *const c_void;

/// What [`patch_if_owner`] is to do, and how that went.
struct Patch {
    library_base: usize,
    slot: Slot,
    outcome: io::Result<()>,
}

extern "C" fn ignore(_: c_int, _: sighandler_t) -> sighandler_t {
    libc::SIG_DFL
}

/// Makes the library's calls of `signal` do nothing. Its pages keep their protection.
pub fn ignore_handlers_of(library: &Library) -> io::Result<()> {
    let Some(slot) = import_slot(library, c"signal") else {
        return Ok(());
    };
    let mut patch = Patch {
        library_base: library.link_map().base,
        slot,
        outcome: Ok(()),
    };
    // The loader holds a lock during this walk. So a copy of this code in another class loader
    // cannot protect the page again between our unprotecting it and our write.
    // SAFETY: the callback is given the `Patch` that it expects, which outlives the call.
    unsafe { libc::dl_iterate_phdr(Some(patch_if_owner), (&raw mut patch).cast()) };
    patch.outcome
}

/// Applies the patch and ends the walk, if `object` is the library that it is for.
///
/// # Safety
/// `object` comes from `dl_iterate_phdr`, and `patch` points to a [`Patch`] that nothing else uses.
unsafe extern "C" fn patch_if_owner(
    object: *mut dl_phdr_info,
    _: usize,
    patch: *mut c_void,
) -> c_int {
    // SAFETY: by the caller's promise.
    let (object, patch) = unsafe { (&*object, &mut *patch.cast::<Patch>()) };
    if object.dlpi_addr as usize != patch.library_base {
        return 0;
    }
    // SAFETY: the loader gives that many program headers.
    let segments = unsafe { slice::from_raw_parts(object.dlpi_phdr, object.dlpi_phnum.into()) };
    // SAFETY: `sysconf` takes any name.
    let page_len = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as usize;
    let page_of = |address: usize| address / page_len * page_len;
    let page = page_of(patch.slot as usize);
    // After relocating a library, the loader protects this segment, less a partial last page.
    let read_only = segments.iter().any(|segment| {
        let start = patch.library_base + segment.p_vaddr as usize;
        let pages = page_of(start)..page_of(start + segment.p_memsz as usize);
        segment.p_type == libc::PT_GNU_RELRO && pages.contains(&page)
    });
    let protect = |access| {
        // SAFETY: the page holds no code, and stays readable.
        if read_only && unsafe { libc::mprotect(page as *mut c_void, page_len, access) } != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(())
    };
    patch.outcome = protect(libc::PROT_READ | libc::PROT_WRITE).and_then(|()| {
        // SAFETY: the slot is an aligned, writable word, and `ignore` has `signal`'s signature.
        unsafe { patch.slot.write_volatile(ignore as *const c_void) };
        protect(libc::PROT_READ)
    });
    1
}

fn import_slot(library: &Library, name: &CStr) -> Option<Slot> {
    let map = library.link_map();
    // SAFETY: the library stays loaded. The loader has used these same tables, and glibc has turned
    // their offsets into addresses.
    unsafe {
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
        let imports = slice::from_raw_parts(value(DT_JMPREL)? as *const Elf64_Rela, count);
        let import = imports.iter().find(|import| {
            let symbol = &*symbols.add((import.r_info >> 32) as usize);
            CStr::from_ptr((strings + symbol.st_name as usize) as _) == name
        })?;
        Some((map.base + import.r_offset as usize) as _)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;
    use std::process::Command;

    /// The real `signal` refuses SIGKILL.
    const SOURCE: &str = "#include <signal.h>\n\
        int reaches_signal(void) { return signal(SIGKILL, SIG_IGN) == SIG_ERR; }\n";

    #[test]
    fn the_import_is_replaced_and_pages_keep_their_protection() {
        for binding in ["-Wl,-z,relro,-z,now", "-Wl,-z,relro,-z,lazy"] {
            let folder = tempfile::tempdir().unwrap();
            let path = folder.path().canonicalize().unwrap().join("libsample.so");
            fs::write(folder.path().join("sample.c"), SOURCE).unwrap();
            let built = Command::new("cc")
                .current_dir(&folder)
                .args([
                    "-shared",
                    "-fPIC",
                    binding,
                    "sample.c",
                    "-o",
                    "libsample.so",
                ])
                .status();
            assert!(built.unwrap().success());
            // SAFETY: the library has no initializers, and that is the function's signature.
            let (library, reaches_signal) = unsafe {
                let library = Library::open(&path).unwrap();
                let function = library.function::<extern "C" fn() -> c_int>("reaches_signal");
                (library, function.unwrap())
            };
            // The permissions of each page of the library.
            let protection = || -> Vec<String> {
                let maps = fs::read_to_string("/proc/self/maps").unwrap();
                let own = maps
                    .lines()
                    .filter(|line| line.ends_with(path.to_str().unwrap()));
                own.flat_map(|line| {
                    let fields: Vec<_> = line.split([' ', '-']).collect();
                    let [start, end] = [0, 1].map(|at| usize::from_str_radix(fields[at], 16));
                    let access = line.split(' ').nth(1).unwrap().to_owned();
                    vec![access; (end.unwrap() - start.unwrap()) / 4096]
                })
                .collect()
            };

            let before = protection();
            assert!(!before.is_empty());
            assert_eq!(reaches_signal(), 1);
            ignore_handlers_of(&library).unwrap();
            assert_eq!(reaches_signal(), 0, "{binding}");
            assert_eq!(protection(), before, "{binding}");
        }
    }
}
