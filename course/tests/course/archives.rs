//! Exact reading and writing of zips and tars.

use tar::EntryType;
use turnstone_course::{Files, Limits, SubmissionError};

use crate::fixtures::{gzip, patch, show, tar, tar_of_kinds, zip};

const SMALL: Limits = Limits { bytes: 10, files: 2 };

#[test]
fn a_zip_keeps_everything_and_depends_only_on_the_files() {
    let mut content = [("top/build/A.class", "a"), ("top/.git/é", ""), ("top/x.zip", "x")];
    let files = Files::from_zip(&zip(&content), Limits::PROGRAM).unwrap();
    assert_eq!(show(&files), "top/.git/é= top/build/A.class=a top/x.zip=x");
    assert_eq!(Files::from_zip(&files.to_zip(), Limits::PROGRAM).as_ref(), Ok(&files));
    content.reverse();
    assert_eq!(Files::from_tar(&tar(&content), Limits::PROGRAM).unwrap().to_zip(), files.to_zip());
    assert_eq!(Files::from_zip(&Files::default().to_zip(), SMALL), Ok(Files::default()));
}

#[test]
fn a_tar_leaves_out_links_and_special_files() {
    let bytes = tar_of_kinds(&[
        ("./", EntryType::Directory, b""),
        ("./target/agent", EntryType::Regular, b"a"),
        ("./soft", EntryType::Symlink, b""),
        ("./hard", EntryType::Link, b""),
        ("./pipe", EntryType::Fifo, b""),
    ]);
    assert_eq!(show(&Files::from_tar(&bytes, SMALL).unwrap()), "target/agent=a");
}

#[test]
fn both_formats_keep_to_their_folder_and_their_limits() {
    let leaves = |path: &str| Err(SubmissionError::LeavesFolder(path.to_owned()));
    for (content, expected) in [
        (vec![("a", "12345"), ("b", "67890")], Ok("a=12345 b=67890")),
        (vec![("a\\b.py", "1"), ("./c//d", "2")], Ok("a/b.py=1 c/d=2")),
        (
            vec![("a", "12345"), ("b", "678901")],
            Err(SubmissionError::TooLarge {
                limit: 10,
                largest: "b (0.0 MB), a (0.0 MB)".to_owned(),
            }),
        ),
        (
            vec![("a", ""), ("b", ""), ("c", "")],
            Err(SubmissionError::TooManyFiles {
                limit: 2,
                fullest: "the top folder has 3".to_owned(),
            }),
        ),
        (vec![("../a", "")], leaves("../a")),
        (vec![("a\\..\\..\\b", "")], leaves("a/../../b")),
        (vec![("/a", "")], leaves("/a")),
        (vec![("top/C:a", "")], leaves("top/C:a")),
        (vec![("a", ""), ("a/b", "")], Err(SubmissionError::FileAndFolder("a".to_owned()))),
        (vec![("a", "1"), ("./a", "2")], Err(SubmissionError::SamePath)),
    ] {
        let expected = expected.map(str::to_owned);
        let shown = |files: Files| show(&files);
        assert_eq!(Files::from_zip(&zip(&content), SMALL).map(shown), expected);
        assert_eq!(Files::from_tar(&tar(&content), SMALL).map(shown), expected);
    }
}

#[test]
fn a_false_size_does_not_get_past_the_limit() {
    let bytes = patch(zip(&[("a", vec![0; 100_000])]), 22, &5_u32.to_le_bytes());
    assert!(Files::from_zip(&bytes, SMALL).is_err());
}

#[test]
fn a_name_is_read_as_its_author_typed_it() {
    for (raw, name) in [
        (&b"caf\x82"[..], "café"),
        (b"l\x94sung", "lösung"),
        (b"\xc6\xc0\xb9\xc0", "评估"),
        (b"\xb2\xdf\xc2\xd4", "策略"),
        (b"\xcb\xd1\xcb\xf7", "搜索"),
        (b"\xb9\xa4\xbe\xdf", "工具"),
        (b"\xb5\xfb\xa6\xf4", "評估"),
        (b"\x92\x54\x8d\xf5", "探索"),
        (b"\x95\x5d\x89\xbf", "評価"),
        (b"\x95\x5c", "表"),
        (b"\xc0\xfc\xb7\xab", "전략"),
        (b"\xaf\xae\xa8\xe1\xaa", "поиск"),
    ] {
        let blank = "#".repeat(raw.len());
        let import = format!("import {name}");
        let mut bytes = zip(&[("a.py", &*import), (&format!("{blank}.py"), "1")]);
        let stored = format!("{blank}.py").into_bytes();
        while let Some(start) = bytes.windows(stored.len()).position(|name| name == stored) {
            bytes[start..start + raw.len()].copy_from_slice(raw);
        }
        let files = Files::from_zip(&bytes, Limits::SUBMISSION).unwrap();
        assert!(files.get(&format!("{name}.py")).is_some(), "{name}: {}", show(&files));
    }
}

#[test]
fn a_damaged_tar_is_refused() {
    let whole = tar(&[("a", [b'a'; 2000])]);
    let mut wrong_checksum = gzip(&whole);
    let checksum = wrong_checksum.len() - 8;
    wrong_checksum[checksum] ^= 1;
    let endless_name = tar_of_kinds(&[
        ("././@LongLink", EntryType::GNULongName, &vec![b'a'; 2 << 20]),
        ("a", EntryType::Regular, b""),
    ]);
    for bytes in [whole[..1000].to_vec(), wrong_checksum, endless_name] {
        let result = Files::from_tar(&bytes, Limits::SUBMISSION);
        assert!(matches!(result, Err(SubmissionError::Damaged(_))), "{result:?}");
    }
}
