//! Keeps kernels' types with an image, after its end, where the driver and other tools do not look.
//!
//! The image is followed by the types in postcard's encoding, their length in eight bytes, the
//! format's version in four, and [`MAGIC`]. Numbers are little-endian. Programs store such images,
//! so every version stays readable.

use super::declaration::KernelTypes;
use crate::driver::Status;
use crate::error::{Error, Result};
use std::collections::BTreeMap;

const MAGIC: &[u8] = b"ferrocuda-types\0";
pub const VERSION: u32 = 1;

/// By link name.
pub type Types = BTreeMap<String, KernelTypes>;

/// `image` is a binary, or text that ends in a NUL.
pub fn append(image: &mut Vec<u8>, types: &Types) {
    let encoded = postcard::to_vec(types).expect("the types are plain data");
    image.extend(&encoded);
    image.extend((encoded.len() as u64).to_le_bytes());
    image.extend(VERSION.to_le_bytes());
    image.extend(MAGIC);
}

/// Separates an image from its types, if it has any.
pub fn split(bytes: &[u8]) -> Result<(&[u8], Types)> {
    let Some(rest) = bytes.strip_suffix(MAGIC) else {
        return Ok((bytes, Types::new()));
    };
    let refusal = |cause: String| Error::cuda(Status::INVALID_IMAGE, cause);
    let damaged = || refusal("the kernels' types at the end of the image are damaged".into());
    let (rest, version) = rest.split_last_chunk().ok_or_else(damaged)?;
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        return Err(refusal(format!(
            "the image was made by a later ferrocuda: its format is {version}, and this one reads {VERSION}"
        )));
    }
    let (rest, len) = rest.split_last_chunk().ok_or_else(damaged)?;
    let start = rest.len().checked_sub(u64::from_le_bytes(*len) as usize);
    let (image, encoded) = rest.split_at(start.ok_or_else(damaged)?);
    Ok((image, postcard::from_bytes(encoded).map_err(|_| damaged())?))
}
