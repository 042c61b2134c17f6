//! TAU's selection files: lists of routines and source files to include or exclude.

use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The largest selection file that is read.
const MAX_BYTES: u64 = 16 << 20;

/// The include and exclude lists of a selection file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    routines: Lists,
    files: Lists,
    /// The lines of `BEGIN_INSTRUMENT_SECTION`, which are commands for a source rewriter.
    pub commands: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Lists {
    include: Vec<String>,
    exclude: Vec<String>,
}

impl Lists {
    fn allows(&self, matches: impl Fn(&String) -> bool) -> bool {
        !self.exclude.iter().any(&matches)
            && (self.include.is_empty() || self.include.iter().any(&matches))
    }
}

impl Selection {
    /// Reads a selection file in UTF-8, or in UTF-16 with a byte-order mark.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        let file = std::fs::File::open(path).map_err(Error::io(path))?;
        file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(Error::io(path))?;
        if bytes.len() as u64 > MAX_BYTES {
            return Err(Error::new(path, "a selection file may have at most 16 MiB"));
        }
        Self::parse(&decode(&bytes)).map_err(|cause| Error::new(path, cause))
    }

    /// Parses the text of a selection file. An error names the line.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let mut selection = Self::default();
        let mut section: Option<(String, usize)> = None;
        for (line, number) in text.trim_start_matches('\u{feff}').lines().map(str::trim).zip(1..) {
            // A file whose lines end in CR alone must be refused, and not taken for one comment.
            if line.is_empty() || line.starts_with('#') && !line.contains('\r') {
                continue;
            }
            let word = line.to_ascii_uppercase();
            let known = |prefix, selection: &mut Self| {
                word.strip_prefix(prefix).filter(|name| selection.list(name).is_some())
            };
            match (&section, known("BEGIN_", &mut selection), known("END_", &mut selection)) {
                (None, Some(name), _) => section = Some((name.to_owned(), number)),
                (None, ..) => {
                    return Err(format!(
                        "line {number}: expected a line such as BEGIN_EXCLUDE_LIST, found {line:?}"
                    ));
                }
                (Some((open, _)), _, Some(name)) if name == open => section = None,
                (Some((open, _)), None, None) => {
                    let unquoted = line.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
                    let list = selection.list(open).expect("only known sections are opened");
                    list.push(unquoted.unwrap_or(line).to_owned());
                }
                (Some((open, _)), ..) => {
                    return Err(format!("line {number}: expected END_{open}, found {line:?}"));
                }
            }
        }
        match section {
            Some((name, number)) => Err(format!("line {number}: BEGIN_{name} has no END_{name}")),
            None => Ok(selection),
        }
    }

    fn list(&mut self, section: &str) -> Option<&mut Vec<String>> {
        match section {
            "INCLUDE_LIST" => Some(&mut self.routines.include),
            "EXCLUDE_LIST" => Some(&mut self.routines.exclude),
            "FILE_INCLUDE_LIST" => Some(&mut self.files.include),
            "FILE_EXCLUDE_LIST" => Some(&mut self.files.exclude),
            "INSTRUMENT_SECTION" => Some(&mut self.commands),
            _ => None,
        }
    }

    /// Whether a routine, known by any of `names`, is to be timed. A pattern may leave out a name's
    /// parameters. It does not allocate.
    pub fn allows_routine(&self, names: &[&str]) -> bool {
        let forms = || names.iter().flat_map(|name| [name, without_parameters(name)]);
        self.routines.allows(|pattern| forms().any(|name| matches(pattern, '#', name)))
    }

    /// Whether routines in this source file are to be timed. It does not allocate.
    pub fn allows_file(&self, path: &str) -> bool {
        let base = path.rsplit(['/', '\\']).next().unwrap_or(path);
        self.files.allows(|p| matches(p, '*', if p.contains('/') { path } else { base }))
    }
}

/// `Mesh::at(int) const` gives `Mesh::at`.
fn without_parameters(name: &str) -> &str {
    let mut depth = 0;
    let opens_last_list = |c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        c == '(' && depth == 0
    };
    let list = name.trim_end_matches(" const").ends_with(')').then(|| name.rfind(opens_last_list));
    list.flatten().map_or(name, |start| &name[..start])
}

/// Decodes UTF-8, unless a byte-order mark says UTF-16. The runtime reads selection files too, and
/// it may not link the library that the tools use for this.
fn decode(bytes: &[u8]) -> String {
    let unit = match bytes {
        [0xff, 0xfe, ..] => u16::from_le_bytes,
        [0xfe, 0xff, ..] => u16::from_be_bytes,
        _ => return String::from_utf8_lossy(bytes).into_owned(),
    };
    String::from_utf16_lossy(&Vec::from_iter(bytes.as_chunks().0.iter().copied().map(unit)))
}

/// Whether all of `text` matches `pattern`, in which `any` is any run of characters and `?` is one.
pub fn matches(pattern: &str, any: char, text: &str) -> bool {
    let (mut pattern, mut text) = (pattern.chars(), text.chars());
    let mut retry = None;
    loop {
        let wanted = pattern.next();
        if wanted == Some(any) {
            retry = Some((pattern.clone(), text.clone()));
            continue;
        }
        match (wanted, text.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if wanted == found || wanted == '?' => {}
            _ => {
                let Some((after_any, skipped)) = &mut retry else { return false };
                if skipped.next().is_none() {
                    return false;
                }
                (pattern, text) = (after_any.clone(), skipped.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "# tiny ones\nBEGIN_EXCLUDE_LIST\nvoid swap(int *, int *)\n\"#::size#\"\n\
        END_EXCLUDE_LIST\nBEGIN_FILE_INCLUDE_LIST\nsolver_*.rs\nsrc/io/?.rs\nEND_FILE_INCLUDE_LIST\n";

    #[test]
    fn exclusion_wins_and_an_include_list_excludes_the_rest() {
        let selection = Selection::parse(FILE).unwrap();
        assert!(!selection.allows_routine(&["void swap(int *, int *)"]));
        assert!(selection.allows_routine(&["void swap(int a, int b)"]));
        assert!(!selection.allows_routine(&["mesh::Mesh<f32>::size_hint"]));
        assert!(selection.allows_file("src/solver_cg.rs"));
        assert!(selection.allows_file("src/io/a.rs"));
        assert!(!selection.allows_file("src/io/ab.rs"));
    }

    #[test]
    fn a_pattern_may_leave_out_the_parameters() {
        let selection = Selection::parse("BEGIN_INCLUDE_LIST\nMesh::at\nEND_INCLUDE_LIST").unwrap();
        assert!(selection.allows_routine(&["Mesh::at(int (*)(int)) const"]));
        assert!(!selection.allows_routine(&["Mesh::at(int)::inner"]));
    }

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let saved =
            format!("\u{feff}{}", FILE.replace('\n', " \r\n\r\n\t").replace("END_", "end_"));
        assert_eq!(Selection::parse(&saved), Selection::parse(FILE));
    }

    #[test]
    fn utf16_reads_in_either_byte_order() {
        for bytes_of in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes = Vec::from_iter(format!("\u{feff}{FILE}").encode_utf16().flat_map(bytes_of));
            assert_eq!(Selection::parse(&decode(&bytes)).unwrap(), Selection::parse(FILE).unwrap());
        }
    }

    #[test]
    fn errors_name_the_line() {
        let error = |text| Selection::parse(text).unwrap_err();
        assert!(error("\nmain\n").starts_with("line 2: expected a line such as"));
        assert!(error("BEGIN_INCLUDE_LIST\na\nEND_EXCLUDE_LIST").starts_with("line 3: expected"));
        assert!(error("# a\rBEGIN_INCLUDE_LIST\r").starts_with("line 1: expected a line such as"));
        assert_eq!(
            error("BEGIN_INCLUDE_LIST"),
            "line 1: BEGIN_INCLUDE_LIST has no END_INCLUDE_LIST"
        );
    }
}
