//! Seeded mutation of real images. `FERROCUDA_FUZZ_ROUNDS` makes the run longer.

use super::Image;
use crate::code::names;
use crate::code::signature::tests::pack_anything;
use std::path::Path;

/// Fragments that steer mutants towards the parsers' branches.
const WORDS: [&[u8]; 15] = [
    b".entry ",
    b".reqntid ",
    b".pragma ",
    b"(",
    b")",
    b"/*",
    b"*/",
    b"//",
    b"\"",
    b"{",
    b",",
    b"\xc3\xa9",
    b"\0",
    &[0xff; 8],
    &[0; 8],
];

/// The suite's fixtures: PTX, cubins and fat binaries.
fn corpus() -> Vec<Vec<u8>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/resources/images");
    let mut paths: Vec<_> = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    let read = paths.into_iter().map(|path| std::fs::read(path).unwrap());
    read.filter(|bytes| Image::new(bytes, true).is_ok())
        .collect()
}

fn mutate(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let at = random.usize(..=bytes.len());
    let word = WORDS[random.usize(..WORDS.len())];
    let end = bytes.len().min(at + word.len());
    match random.u8(..8) {
        0 => bytes.truncate(at),
        1 => drop(bytes.drain(at..end)),
        2 => drop(bytes.splice(at..at, word.iter().copied())),
        3 | 4 => bytes[at..end].copy_from_slice(&word[..end - at]),
        5 if at < bytes.len() => bytes[at] = random.u8(..),
        // Headers are at the start, and section tables at the end.
        _ if !bytes.is_empty() => {
            let near = random.usize(..bytes.len().min(1024));
            let index = if random.bool() {
                near % 128
            } else {
                bytes.len() - 1 - near
            };
            bytes[index] = random.u8(..);
        }
        _ => {}
    }
}

#[test]
fn mutants_are_refused_or_come_out_terminated_and_stable() {
    let rounds =
        std::env::var("FERROCUDA_FUZZ_ROUNDS").map_or(50_000, |text| text.parse().unwrap());
    let (corpus, mut random) = (corpus(), fastrand::Rng::with_seed(1));
    let mut accepted = 0;
    for round in 0..rounds {
        let mut bytes = corpus[round % corpus.len()].clone();
        (0..random.usize(1..6)).for_each(|_| mutate(&mut bytes, &mut random));
        let Ok(image) = Image::new(&bytes, true) else {
            continue;
        };
        accepted += 1;
        if let Some(text) = image.ptx() {
            assert_eq!(
                memchr::memchr(0, image.bytes()),
                Some(text.len()),
                "round {round}"
            );
            assert_eq!(
                Image::new(text, false).unwrap().bytes(),
                image.bytes(),
                "round {round}"
            );
        }
        for capability in [90, 120] {
            let entries = image.entries(capability).unwrap_or_default();
            entries.keys().for_each(|name| drop(names::short(name)));
            let declarations = entries
                .into_values()
                .flat_map(|entry| entry.types.declarations);
            declarations.for_each(|declaration| pack_anything(declaration, &mut random));
        }
    }
    assert!(
        accepted > rounds / 10 && accepted < rounds,
        "{accepted} of {rounds}"
    );
}

#[test]
fn no_binary_image_survives_losing_its_end() {
    let binaries: Vec<_> = corpus()
        .into_iter()
        .filter(|bytes| Image::new(bytes, true).unwrap().ptx().is_none())
        .collect();
    assert!(binaries.len() >= 2);
    for bytes in binaries {
        let survivor = (0..bytes.len()).find(|&len| Image::new(&bytes[..len], false).is_ok());
        assert_eq!(survivor, None, "of {} bytes", bytes.len());
    }
}
