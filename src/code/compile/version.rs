//! Which NVRTC suits a driver and a device, and how to install it.
//!
//! A driver loads machine code from any NVRTC up to its own major version, and PTX from any up to
//! its own minor version.

use super::request::Target;
use std::fmt;

pub const OLDEST_MAJOR: i32 = 12;
const NEWEST_KNOWN_MAJOR: i32 = 13;
/// Older devices need NVRTC 12.
const OLDEST_CAPABILITY_OF_13: i32 = 75;

/// A version of CUDA.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Version {
    pub major: i32,
    pub minor: i32,
}

impl Version {
    /// With no driver, any NVRTC will do.
    pub fn of_driver(target: &Target) -> Self {
        let version = target
            .driver_version
            .unwrap_or(1000 * NEWEST_KNOWN_MAJOR + 990);
        Self {
            major: version / 1000,
            minor: version % 1000 / 10,
        }
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

fn best_major(target: &Target) -> i32 {
    if target.capability < OLDEST_CAPABILITY_OF_13 {
        OLDEST_MAJOR
    } else {
        Version::of_driver(target).major
    }
}

/// The major versions to look for, best first. Those that are too new come last, so that finding
/// one can be reported as a mismatch.
pub fn majors_to_try(target: &Target) -> Vec<i32> {
    let best = best_major(target);
    let usable = (OLDEST_MAJOR..=best).rev();
    usable.chain(best + 1..=NEWEST_KNOWN_MAJOR).collect()
}

/// Tells how to get an NVRTC whose code the target can load.
pub fn install_advice(target: &Target) -> String {
    let (major, driver) = (best_major(target), Version::of_driver(target));
    // A range, since some versions of the driver, such as 12.7, have no NVRTC of their own.
    let range = if major == driver.major && target.driver_version.is_some() {
        format!(">={major},<{major}.{}", driver.minor + 1)
    } else {
        format!(">={major},<{}", major + 1)
    };
    let suffix = if major == 12 { "-cu12" } else { "" };
    format!(
        "install NVRTC {major} with `pip install \"nvidia-cuda-nvrtc{suffix}{range}\"` or \
         `conda install -c conda-forge \"cuda-nvrtc{range}\"`, and give the library's path in the \
         system property ferrocuda.nvrtc"
    )
}

/// Names both versions and the remedies, for an NVRTC that is newer than the driver.
pub fn mismatch(nvrtc: Version, target: &Target) -> String {
    format!(
        "NVRTC {nvrtc} is newer than the driver, which supports CUDA {}. Update the driver, or {}",
        Version::of_driver(target),
        install_advice(target)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_choice_and_the_advice_follow_the_driver_and_the_device() {
        for (driver_version, capability, majors, package) in [
            (12040, 90, &[12, 13][..], "nvrtc-cu12>=12,<12.5\""),
            (12090, 120, &[12, 13], "nvrtc-cu12>=12,<12.10\""),
            (13000, 90, &[13, 12], "nvidia-cuda-nvrtc>=13,<13.1\""),
            (13000, 70, &[12, 13], "nvrtc-cu12>=12,<13\""),
            (14010, 90, &[14, 13, 12], "nvidia-cuda-nvrtc>=14,<14.2\""),
        ] {
            let target = Target {
                capability,
                driver_version: Some(driver_version),
            };
            assert_eq!(majors_to_try(&target), majors);
            let advice = install_advice(&target);
            assert!(advice.contains(package), "{advice}");
        }
    }
}
