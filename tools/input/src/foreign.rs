//! Recognises the profiles that TAU and Score-P keep in one file for a whole job.

use std::io::Read;
use std::path::{Path, PathBuf};

use tau_model::text::location_of;
use tau_model::{Error, ProfileReader, Result};

use crate::{cube, tau, unpack};

type Reader = Box<dyn ProfileReader>;

/// The names that the tools give by default. In a folder, the first of these that exists is read.
const DEFAULT_NAMES: [&str; 3] = ["tauprofile.xml", "tauprofile.xml.gz", "profile.cubex"];
/// What TAU's files are called under `TAU_PROFILE_FORMAT=snapshot`, before their three numbers.
const SNAPSHOT_STEM: &str = "snapshot";
/// Enough of a file to tell its format.
const HEAD_BYTES: u64 = 4096;

enum Format {
    Xml,
    Packed,
    Cube,
    OldCube,
    OtherGzip,
    Other,
}

impl Format {
    /// The format goes by the content, since people rename these files and browsers unpack them.
    fn of(path: &Path) -> Self {
        let Ok(file) = unpack::file(path) else { return Self::Other };
        let mut head = Vec::new();
        // The reader of the format reports any damage, with its place.
        let _ = file.bytes.take(HEAD_BYTES).read_to_end(&mut head);
        let text = tau_model::input::text(&head);
        let is_xml = |root: &str| text.trim_start().starts_with('<') && text.contains(root);
        match () {
            () if head.starts_with(tau::PACKED_MAGIC) => Self::Packed,
            () if head.get(257..262) == Some(b"ustar") => Self::Cube,
            () if is_xml("<profile_xml") => Self::Xml,
            () if is_xml("<cube ") => Self::OldCube,
            () => match path.extension().and_then(|ending| ending.to_str()) {
                Some("ppk") => Self::Packed,
                Some("cubex") => Self::Cube,
                Some("xml") => Self::Xml,
                _ if file.was_compressed => Self::OtherGzip,
                _ => Self::Other,
            },
        }
    }
}

/// Opens a file, if it is in one of these formats.
pub fn open(path: &Path) -> Result<Option<Reader>> {
    let id = || run_id(path);
    Ok(Some(match Format::of(path) {
        Format::Xml => Box::new(tau::open_xml(&[path.to_owned()], id())?),
        Format::Packed => Box::new(tau::open_packed(path, id())?),
        Format::Cube => Box::new(cube::open(path, id())?),
        Format::OldCube => {
            let cause = "this is Cube's XML without its archive: name the .cubex file, or convert \
                         a file of Cube 3 with `cube3to4`";
            return Err(Error::new(path, cause));
        }
        Format::OtherGzip => return Err(unknown_gzip(path)),
        Format::Other => return Ok(None),
    }))
}

/// Opens the profile in a folder, if it has one in these formats, and says which path that was.
pub fn in_folder(folder: &Path) -> Result<Option<(PathBuf, Reader)>> {
    let listing = folder.read_dir().map_err(Error::io(folder))?;
    let names = listing.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
    let mut names: Vec<_> = names.filter(|name| is_usual_name(name)).collect();
    names.sort();
    let is_snapshot = |name: &&String| location_of(name, SNAPSHOT_STEM).is_some();
    let snapshots: Vec<_> = names.iter().filter(is_snapshot).map(|it| folder.join(it)).collect();
    let default = DEFAULT_NAMES.into_iter().find(|name| names.iter().any(|it| it == name));
    let path = match (default, &names[..]) {
        (Some(name), _) => folder.join(name),
        (_, []) => return Ok(None),
        _ if !snapshots.is_empty() => {
            let reader = tau::open_xml(&snapshots, folder_name(folder))?;
            return Ok(Some((folder.to_owned(), Box::new(reader))));
        }
        (_, [only]) => folder.join(only),
        (_, [first, second, ..]) => {
            let cause = format!("it has several profiles, such as {first} and {second}: name one");
            return Err(Error::new(folder, cause));
        }
    };
    Ok(open(&path)?.map(|reader| (path, reader)))
}

/// Whether a file of this name is looked for in a folder.
pub fn is_usual_name(name: &str) -> bool {
    DEFAULT_NAMES.contains(&name)
        || name.ends_with(".ppk")
        || name.ends_with(".cubex")
        || location_of(name, SNAPSHOT_STEM).is_some()
}

/// Fails for a gzip file that holds no profile of ours. It is probably meant for Google's tool that
/// is also called pprof.
pub fn refuse_gzip(path: &Path) -> Result<()> {
    match Format::of(path) {
        Format::OtherGzip => Err(unknown_gzip(path)),
        _ => Ok(()),
    }
}

fn unknown_gzip(path: &Path) -> Error {
    let cause = "this is a gzip file. If it is a profile for Google's pprof, which is another \
                 tool of that name, use `go tool pprof`; if it holds TAU's files, unpack it";
    Error::new(path, cause)
}

/// The file's name, or its folder's where the name is the same for every run.
fn run_id(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    match DEFAULT_NAMES.contains(&&*name) {
        true => folder_name(&Path::new(".").join(path).with_file_name("")),
        false => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
    }
}

fn folder_name(folder: &Path) -> String {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
