//! The fields of a message: 32-bit numbers, and bytes and lists that begin with their length.
//!
//! A source decides how long its results are, so reading gives an error when memory runs out. The
//! usual serialization crates would abort the JVM then.

use std::io::{self, ErrorKind, Read, Write};

pub fn write_number(out: &mut impl Write, number: i32) -> io::Result<()> {
    out.write_all(&number.to_le_bytes())
}

pub fn write_bytes(out: &mut impl Write, bytes: &impl AsRef<[u8]>) -> io::Result<()> {
    out.write_all(&bytes.as_ref().len().to_le_bytes())?;
    out.write_all(bytes.as_ref())
}

pub fn write_list<W: Write, T>(
    out: &mut W,
    items: &[T],
    write_item: impl Fn(&mut W, &T) -> io::Result<()>,
) -> io::Result<()> {
    out.write_all(&items.len().to_le_bytes())?;
    items.iter().try_for_each(|item| write_item(out, item))
}

pub fn read_number(input: &mut impl Read) -> io::Result<i32> {
    read_array(input).map(i32::from_le_bytes)
}

pub fn read_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let (len, mut bytes) = read_len(input)?;
    bytes.resize(len, 0);
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub fn read_text(input: &mut impl Read) -> io::Result<String> {
    String::from_utf8(read_bytes(input)?).map_err(|_| ErrorKind::InvalidData.into())
}

pub fn read_list<R: Read, T>(
    input: &mut R,
    read_item: impl Fn(&mut R) -> io::Result<T>,
) -> io::Result<Vec<T>> {
    let (len, mut items) = read_len(input)?;
    for _ in 0..len {
        items.push(read_item(input)?);
    }
    Ok(items)
}

/// Reads a length, and makes room for that many items.
fn read_len<T>(input: &mut impl Read) -> io::Result<(usize, Vec<T>)> {
    let (len, mut items) = (usize::from_le_bytes(read_array(input)?), Vec::new());
    items.try_reserve_exact(len)?;
    Ok((len, items))
}

fn read_array<const N: usize>(input: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    input.read_exact(&mut bytes)?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_back_only_whole() {
        let mut message = Vec::new();
        write_list(&mut message, &["one", "", "three"], write_bytes).unwrap();
        let read = |len| read_list(&mut &message[..len], read_text).ok();
        assert_eq!(read(message.len()).unwrap(), ["one", "", "three"]);
        assert_eq!((0..message.len()).find_map(read), None);
    }

    #[test]
    fn a_length_that_no_machine_can_hold_is_an_error() {
        let error = read_bytes(&mut &(1_usize << 60).to_le_bytes()[..]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
    }
}
