//! Turns the bytes of a text file into text: a roster, a TOML file, a record or a move file.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
pub use encoding_rs::Encoding;

/// A file's text.
#[derive(Debug)]
pub struct Decoded {
    /// The text, with LF line ends. Bytes that the encoding has no character for are U+FFFD.
    pub text: String,
    /// The encoding in which it was read.
    pub encoding: &'static Encoding,
}

impl Decoded {
    /// Whether the file is UTF-8 or UTF-16. A file's bytes can only hint at any other encoding.
    pub fn is_unicode(&self) -> bool {
        [encoding_rs::UTF_8, encoding_rs::UTF_16LE, encoding_rs::UTF_16BE].contains(&self.encoding)
    }
}

/// Reads `bytes` in `encoding`, or else in the one that `chardetng` detects. A byte-order mark overrides both.
pub fn decode(bytes: &[u8], encoding: Option<&'static Encoding>) -> Decoded {
    let (text, encoding, _) = encoding.unwrap_or_else(|| detect(bytes)).decode(bytes);
    Decoded { text: text.replace("\r\n", "\n").replace('\r', "\n"), encoding }
}

fn detect(bytes: &[u8]) -> &'static Encoding {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(bytes, true);
    // The hint of a Western domain makes Windows-1252 the first choice among the Latin alphabets.
    // Without it, a short file's "Inês" is read as Polish, "Inęs".
    detector.guess(Some(b"edu"), Utf8Detection::Allow)
}
