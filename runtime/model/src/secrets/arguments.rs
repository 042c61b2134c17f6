//! Leaves programs' arguments out of all that a command reads, when its output is made to be passed on.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// While arguments are withheld, the number that stands for each list of them that was read.
static WITHHELD: Mutex<Option<BTreeMap<String, usize>>> = Mutex::new(None);

/// Makes every reader in this process replace arguments with a label such as
/// `(arguments 1, left out)`. Equal arguments get the same number, so a comparison still sees
/// whether they differ. Doing this in the readers means that no writer can forget it.
pub fn withhold_arguments() {
    WITHHELD.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert_default();
}

/// Whether that has been asked for. The values of spans' fields are then left out too.
pub fn are_withheld() -> bool {
    WITHHELD.lock().unwrap_or_else(PoisonError::into_inner).is_some()
}

/// The part of a command line after the program, whose path `executable` may contain spaces.
pub fn arguments_of<'a>(command: &'a str, executable: Option<&str>) -> &'a str {
    let after_executable = executable.and_then(|path| command.strip_prefix(path));
    let after_first_word = || command.trim_start().split_once(' ').unwrap_or_default().1;
    let is_whole_word = |rest: &&str| rest.is_empty() || rest.starts_with(' ');
    after_executable.filter(is_whole_word).unwrap_or_else(after_first_word).trim_start()
}

pub(super) fn unless_withheld(command: String, executable: Option<&str>) -> String {
    let arguments = arguments_of(&command, executable);
    let mut withheld = WITHHELD.lock().unwrap_or_else(PoisonError::into_inner);
    let Some(numbers) = withheld.as_mut().filter(|_| !arguments.is_empty()) else { return command };
    let next = numbers.len() + 1;
    let number = numbers.entry(arguments.trim_end().to_owned()).or_insert(next);
    format!("{}(arguments {number}, left out)", &command[..command.len() - arguments.len()])
}
