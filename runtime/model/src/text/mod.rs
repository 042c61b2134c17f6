//! TAU's `profile.N.C.T` text files.
//!
//! Instrumented programs link the writer, so it needs nothing but `std`. The reader is behind the
//! `import` feature.

mod escape;
mod metadata;
#[cfg(feature = "import")]
mod read;
mod write;

pub use escape::{escaped, event as escape_event};
#[cfg(feature = "import")]
pub use read::*;
pub use write::{GroupName, TimerName, calls_in_file, name_prefix, write, write_with_paths};

use crate::LocationId;

/// What the folder of each metric starts with, where there are several.
pub const METRIC_FOLDER_PREFIX: &str = "MULTI__";

/// The name of a location's file.
pub fn file_name(id: LocationId) -> String {
    format!("profile.{id}")
}

/// The location whose file is called `name`, such as `profile.3.0.1` with the stem `profile`.
pub fn location_of(name: &str, stem: &str) -> Option<LocationId> {
    let mut parts = name.strip_prefix(stem)?.strip_prefix('.')?.split('.');
    let mut number = || {
        let digits = parts.next().filter(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
        digits?.parse().ok()
    };
    let id = LocationId { node: number()?, context: number()?, thread: number()? };
    parts.next().is_none().then_some(id)
}

/// The folder that holds a metric's files when a run has several metrics.
pub fn metric_folder(metric: &str) -> String {
    let unfit = |c: char| c.is_control() || " /\\?%*:|\"<>=".contains(c);
    format!("{METRIC_FOLDER_PREFIX}{}", metric.replace(unfit, "_"))
}

/// How many bytes at the start of a file are enough for [`run_id_of`].
pub const SIGNATURE_BYTES: usize = 1024;

/// The id of the run that wrote the file that starts with `head`, or `None` if [`write()`] did not
/// write it.
pub fn run_id_of(head: &[u8]) -> Option<String> {
    let head = String::from_utf8_lossy(&head[..head.len().min(SIGNATURE_BYTES)]);
    let (_, second) = head.split_once("</attribute>")?;
    let value = second.strip_prefix("<attribute><name>Run ID</name><value>")?;
    Some(escape::from_xml(value.split('<').next()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_three_plain_numbers_name_a_location() {
        let id = LocationId { node: 12, context: 0, thread: 3 };
        assert_eq!(location_of(&file_name(id), "profile"), Some(id));
        for name in ["profile.1.0", "profile.1.0.0.tmp", "profile.+1.0.0", "profiles.1.0.0"] {
            assert_eq!(location_of(name, "profile"), None, "{name}");
        }
    }

    #[test]
    fn a_metric_folder_is_one_plain_name() {
        assert_eq!(metric_folder("skl::L2/MISS x"), "MULTI__skl__L2_MISS_x");
    }
}
