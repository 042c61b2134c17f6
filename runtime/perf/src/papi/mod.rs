//! PAPI's presets. What one counts differs from CPU to CPU, so it is looked up in the table of an
//! installed PAPI.

mod formula;
mod table;

use tau_model::metrics::names::{COMMON_PRESETS, without_prefix};

use super::{Cause, Refusal};
pub use table::{Definition, Table};

/// Whether PAPI's tables agree with [`COMMON_PRESETS`] for all CPUs of this architecture.
const HAS_COMMON_PRESETS: bool = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));

/// Whether a name has the form of a preset's.
pub(super) fn is_preset(name: &str) -> bool {
    let is_word = |rest: &str| rest.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    without_prefix(name, "PAPI_").is_some_and(|rest| !rest.is_empty() && is_word(rest))
}

/// The presets that need no table, each with the generic event that it stands for.
pub fn common() -> impl Iterator<Item = (&'static str, &'static str)> {
    COMMON_PRESETS.into_iter().filter(|_| HAS_COMMON_PRESETS)
}

/// What PAPI defines for this CPU, in the order of its table.
pub fn definitions() -> Result<Vec<Definition<'static>>, Refusal> {
    let refuse = |text| Refusal::new(Cause::Unsupported, text);
    let table = Table::installed().ok_or_else(|| {
        refuse(
            "presets are read from PAPI's papi_events.csv, which was not found. Install PAPI, set \
             PAPI_CSV_EVENT_FILE to that file, or use the events' other names",
        )
    })?;
    Ok(table.definitions(&model().map_err(refuse)?))
}

/// libpfm4's name for this CPU, which PAPI's table goes by. Like PAPI, it takes the performance
/// cores of a hybrid Intel CPU.
#[cfg(target_os = "linux")]
fn model() -> Result<String, &'static str> {
    let library = super::pfm::Library::get().ok_or("presets need libpfm4. Install it")?;
    let mut models = library.core_models();
    // These two are present beside the model itself.
    let has_zen1 = models.iter().any(|model| model.name == "amd64_fam17h_zen1");
    let is_alias = |name: &str| name == "ix86arch" || name == "amd64_fam17h" && has_zen1;
    models.retain(|model| !is_alias(&model.name) && !model.description.contains("E-Core"));
    match &models[..] {
        [only] => Ok(only.name.clone()),
        [] => Err("presets need a libpfm4 that knows this CPU. Install a newer one"),
        _ => Err("PAPI has no presets for a CPU with these kinds of core"),
    }
}

#[cfg(not(target_os = "linux"))]
fn model() -> Result<String, &'static str> {
    Err("only Linux has perf events. Use CPU_TIME")
}
