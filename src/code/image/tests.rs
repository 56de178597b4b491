//! Whole images, as NVIDIA's tools make them.

use super::Image;

fn fixture(name: &str) -> Image {
    let path = format!("{}/tests/{name}", env!("CARGO_MANIFEST_DIR"));
    Image::new(&std::fs::read(path).unwrap(), false).unwrap()
}

#[test]
fn cleaning_keeps_lines_and_strings() {
    let text = "\u{feff}/* é\n*/.version 8.0 // ü\r\n.file 1 \"é//x\"\0junk";
    assert_eq!(
        Image::new(text.as_bytes(), false).unwrap().bytes(),
        b"     \n  .version 8.0      \r\n.file 1 \"??//x\"\0"
    );
}

#[test]
fn every_kind_of_image_shows_how_its_kernels_are_launched() {
    for (name, capability, has_types) in [
        ("kernels/block_size.ptx", 90, true),
        ("resources/images/block_size.cubin", 90, false),
        ("resources/images/block_size-zstd.fatbin", 90, true),
        ("resources/images/block_size-zstd.fatbin", 120, true),
        ("resources/images/block_size-lz4.fatbin", 90, true),
        ("resources/images/block_size-lz4.fatbin", 120, true),
    ] {
        let entries = fixture(name).entries(capability).unwrap();
        let (pairs, plain) = (&entries["countInPairs"], &entries["count"]);
        assert_eq!(
            (pairs.block, pairs.blocks_are_clusters),
            (Some([32, 1, 1]), true),
            "{name}"
        );
        assert_eq!(
            (plain.block, plain.blocks_are_clusters),
            (None, false),
            "{name}"
        );
        assert_eq!(pairs.types.classes.len() == 1, has_types, "{name}");
    }
}

#[test]
fn a_fat_binary_has_no_kernels_for_too_old_a_device() {
    let image = fixture("resources/images/store.fatbin");
    assert!(image.entries(70).unwrap().is_empty());
    assert!(image.entries(75).unwrap().contains_key("store"));
}
