//! The numbers of `CudaError`, which are those of CUDA's runtime before version 10.1.

use crate::device::system;
use crate::driver::Status;
use crate::error::{Error, Result};

/// A driver status and its `CudaError`.
#[rustfmt::skip]
const TRANSLATED: [(i32, i32); 29] = [
    (0, 0), (1, 11), (2, 2), (5, 55), (100, 38), (101, 10), (200, 47), (206, 15), (209, 48),
    (214, 39), (215, 42), (217, 64), (302, 40), (303, 41), (304, 63), (400, 33), (600, 34),
    (701, 7), (702, 6), (704, 50), (705, 51), (710, 59), (711, 60), (712, 61), (713, 62),
    (719, 4), (800, 70), (801, 71), (999, 30),
];

/// Kernel faults that have no `CudaError` keep the driver's number.
fn keeps_its_number(number: i32) -> bool {
    matches!(number, 700 | 714..=718)
}

pub fn code_of(Status(status): Status) -> i32 {
    let translated = TRANSLATED.iter().find(|(driver, _)| *driver == status);
    translated.map_or(
        if keeps_its_number(status) {
            status
        } else {
            -status
        },
        |(_, code)| *code,
    )
}

/// The code that `query()` returns instead of throwing.
pub fn query_code(is_ready: Result<bool>) -> Result<i32> {
    match is_ready {
        Ok(true) => Ok(0),
        Ok(false) => Ok(code_of(Status::NOT_READY)),
        // That a reset has destroyed the object is like its being closed, and is thrown as that is.
        Err(error) if error.is(Status::CONTEXT_IS_DESTROYED) => {
            Err(Error::State(error.to_string()))
        }
        Err(Error::Cuda(failure)) => Ok(code_of(failure.status)),
        Err(other) => Err(other),
    }
}

pub fn status_of(code: i32) -> Option<Status> {
    match TRANSLATED
        .iter()
        .find(|(_, translated)| *translated == code)
    {
        Some((status, _)) => Some(Status(*status)),
        None if keeps_its_number(code) => Some(Status(code)),
        None => code.checked_neg().filter(|_| code < 0).map(Status),
    }
}

/// The driver's description of a code, if there is a driver and it has one.
pub fn text_of(code: i32) -> Option<String> {
    // The probe opens the driver; what it finds does not matter here.
    let _ = system::devices();
    status_of(code)?.text()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_status_has_a_code_of_its_own() {
        for status in (0..=1100).map(Status) {
            assert_eq!(status_of(code_of(status)), Some(status));
        }
        assert_eq!(
            [1, 34, 218, 500, 700, 801, 999].map(|status| code_of(Status(status))),
            [11, -34, -218, -500, 700, 71, 30]
        );
    }
}
