//! What `tau` does when a compiler's driver starts it. It finds its files beside the link that it was started by.

use std::ffi::OsString;
use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Error, Result};
use tau_model::selection::Selection;

use crate::functions::Inlined;
use crate::hooks;

/// The link that GCC starts each of its programs through, and the one that Clang takes for its assembler.
pub const WRAPPER: &str = "tau-compile-step";
pub const ASSEMBLER: &str = "as";
/// The path of the assembler that Clang would have used.
pub const REAL_ASSEMBLER: &str = "assembler";
/// The compiler's account of what it has inlined in the latest source.
pub const INLINED: &str = "inlined";
pub const SELECTION: &str = "selection";

/// If this process is such a step, becomes the program that it stands in for, or returns why it cannot.
pub fn run_step(mut arguments: impl Iterator<Item = OsString>) -> Option<Error> {
    let link = arguments.next()?;
    let (folder, name) = Path::new(&link).parent().zip(Path::new(&link).file_name())?;
    let program = match name.to_str()? {
        WRAPPER => arguments.next()?,
        ASSEMBLER => fs::read_to_string(folder.join(REAL_ASSEMBLER)).ok()?.into(),
        _ => return None,
    };
    let mut arguments: Vec<_> = arguments.collect();
    let file = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
    let is_assembler = file == "as" || file.ends_with("-as");
    if is_assembler
        && !arguments.iter().any(|word| word == "--32" || word == "--x32")
        && let Some(input) = arguments.last_mut()
        && let Err(error) = add_hooks(input, folder)
    {
        return Some(error);
    }
    let error = Command::new(&program).args(arguments).exec();
    Some(Error::new(error).context(format!("cannot start {}", program.display())))
}

/// Points `input` to a copy with hooks, if it is a compiler's work.
fn add_hooks(input: &mut OsString, folder: &Path) -> Result<()> {
    let Ok(assembly) = fs::read(&input) else { return Ok(()) };
    let inlined = Inlined::parse(&String::from_utf8_lossy(
        &fs::read(folder.join(INLINED)).unwrap_or_default(),
    ));
    let _ = fs::remove_file(folder.join(INLINED));
    let selection = Some(folder.join(SELECTION)).filter(|path| path.exists());
    let selection = selection.map(|path| Selection::read(&path)).transpose()?.unwrap_or_default();
    let Some(hooked) = hooks::add(&assembly, &std::env::current_dir()?, &inlined, &selection)
    else {
        return Ok(());
    };
    let copy = folder.join("hooked.s");
    fs::write(&copy, hooked).with_context(|| format!("cannot write {}", copy.display()))?;
    *input = copy.into();
    Ok(())
}
