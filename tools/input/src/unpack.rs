//! Opens files that may be compressed with gzip.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// A stream of bytes as they were before any compression.
pub struct Unpacked<'a> {
    pub bytes: Box<dyn BufRead + 'a>,
    pub was_compressed: bool,
}

/// What `stream` holds.
pub fn stream<'a>(stream: impl Read + 'a) -> io::Result<Unpacked<'a>> {
    let mut stream = BufReader::new(stream);
    let was_compressed = stream.fill_buf()?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn BufRead> = match was_compressed {
        true => Box::new(BufReader::new(MultiGzDecoder::new(stream))),
        false => Box::new(stream),
    };
    Ok(Unpacked { bytes, was_compressed })
}

/// What a plain file holds. Anything else could block or never end.
pub fn file(path: &Path) -> io::Result<Unpacked<'static>> {
    match path.metadata()?.is_file() {
        true => stream(File::open(path)?),
        false => Err(io::Error::other("not a plain file")),
    }
}

/// Why a read has failed, in plain words if the data has run out.
pub fn cause(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => "the file is cut short".to_owned(),
        _ => error.to_string(),
    }
}
