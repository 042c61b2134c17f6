//! Finds and reads `papi_events.csv`.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use tau_system::Once;

use super::formula;

const FILE: &str = "papi_events.csv";

/// The text of `papi_events.csv`. Some `CPU` lines are followed by the `PRESET` lines that hold for
/// those models, and a model may be in several such sections.
#[derive(Clone, Copy)]
pub struct Table<'a>(pub &'a str);

/// One preset of one model of CPU.
pub struct Definition<'a> {
    /// Such as `PAPI_L1_DCM`.
    pub name: &'a str,
    /// The native events that it adds up, each with its factor. It is empty for a formula of another form.
    pub terms: Vec<(&'a str, f64)>,
}

impl<'a> Table<'a> {
    /// The table of the PAPI that is installed, if there is one.
    pub fn installed() -> Option<Table<'static>> {
        static TEXT: Once<Option<String>> = Once::new();
        let read =
            |path: PathBuf| Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned());
        let find = || match tau_system::environment::variable("PAPI_CSV_EVENT_FILE") {
            Some(given) => read(given.into()),
            None => prefixes().flat_map(|prefix| places_in(&prefix)).find_map(read),
        };
        TEXT.get_or_init(find).as_deref().map(Table)
    }

    fn lines(self) -> impl Iterator<Item = Vec<&'a str>> {
        let fields = |line: &'a str| line.split(',').map(str::trim).filter(|it| !it.is_empty());
        self.0.lines().map(move |line| fields(line).collect())
    }

    /// The presets of all models, many of them more than once.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.lines().filter_map(|fields| match fields[..] {
            ["PRESET", name, ..] => Some(name),
            _ => None,
        })
    }

    /// The presets of a model. As in PAPI, a later definition replaces an earlier one.
    pub fn definitions(self, model: &str) -> Vec<Definition<'a>> {
        let (mut found, mut applies, mut in_heading) = (Vec::<Definition>::new(), false, false);
        for fields in self.lines() {
            match fields[..] {
                ["CPU", name, ref qualifier @ ..] => {
                    let is_mine = name.eq_ignore_ascii_case(model) && qualifier.is_empty();
                    (applies, in_heading) = (is_mine || applies && in_heading, true);
                }
                ["PRESET", name, kind, ref rest @ ..] => {
                    in_heading = false;
                    if applies {
                        found.retain(|earlier| earlier.name != name);
                        found.push(Definition {
                            name,
                            terms: terms(kind, rest).unwrap_or_default(),
                        });
                    }
                }
                _ => {}
            }
        }
        found
    }
}

/// Reads what follows a preset's name: its kind, any formula, the events, and then descriptions.
fn terms<'a>(kind: &str, fields: &[&'a str]) -> Option<Vec<(&'a str, f64)>> {
    let (postfix, fields) = fields.split_at_checked(usize::from(kind == "DERIVED_POSTFIX"))?;
    let is_event = |field: &&str| !["NOTE", "LDESC", "SDESC"].contains(field);
    let events: Vec<_> = fields.iter().copied().take_while(is_event).collect();
    let factors = match (kind, events.len()) {
        ("NOT_DERIVED", _) => vec![1.0],
        ("DERIVED_ADD", count) => vec![1.0; count],
        ("DERIVED_SUB", count) => (0..count).map(|i| if i == 0 { 1.0 } else { -1.0 }).collect(),
        ("DERIVED_POSTFIX", count) => formula::factors(postfix[0], count)?,
        _ => return None,
    };
    Some(events.into_iter().zip(factors).collect())
}

/// The folders that PAPI may be installed under. A cluster's modules add theirs to the search paths.
fn prefixes() -> impl Iterator<Item = PathBuf> {
    let list = |name| Vec::from_iter(env::split_paths(&env::var_os(name).unwrap_or_default()));
    let searched = ["PATH", "LD_LIBRARY_PATH"].into_iter().flat_map(list);
    let parents = searched.filter_map(|folder| Some(folder.parent()?.to_owned()));
    let all =
        list("PAPI_DIR").into_iter().chain(parents).chain(["/usr/local".into(), "/usr".into()]);
    all.filter(|prefix| prefix.is_absolute())
}

/// Debian has a folder for each version, and the newest is taken.
fn places_in(prefix: &Path) -> Vec<PathBuf> {
    let folder = prefix.join("share/papi");
    let entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    let mut places: Vec<_> = entries.map(|entry| entry.path().join(FILE)).collect();
    places.sort();
    places.push(folder.join(FILE));
    places.reverse();
    places
}

impl fmt::Display for Definition<'_> {
    /// Writes the sum, such as `A + 2 * B - C`.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (i, &(event, factor)) in self.terms.iter().enumerate() {
            f.write_str(match (i, factor < 0.0) {
                (0, false) => "",
                (_, false) => " + ",
                (_, true) => " - ",
            })?;
            if factor.abs() != 1.0 {
                write!(f, "{} * ", factor.abs())?;
            }
            f.write_str(event)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_model_has_the_last_definitions_of_its_sections() {
        let table = Table(
            "CPU,old\n# A comment\nCPU,New\nCPU,other\nPRESET,PAPI_A,NOT_DERIVED,X\n\
             PRESET,PAPI_B, DERIVED_SUB, X:Y=1 ,Z,W,NOTE,'one, two'\n\
             CPU,old\nPRESET,PAPI_C,NOT_DERIVED,X\n\
             CPU,new\nPRESET,PAPI_A,DERIVED_POSTFIX,|N0|N1|512|128|/|*|+|,X,Y\n\
             PRESET,PAPI_D,DERIVED_ADD,X,Y\nPRESET,PAPI_E,DERIVED_PS,X,Y\n",
        );
        let of = |model| {
            Vec::from_iter(table.definitions(model).iter().map(|it| format!("{}={it}", it.name)))
        };
        assert_eq!(
            of("new"),
            ["PAPI_B=X:Y=1 - Z - W", "PAPI_A=X + 4 * Y", "PAPI_D=X + Y", "PAPI_E="]
        );
        assert_eq!(of("old"), ["PAPI_A=X", "PAPI_B=X:Y=1 - Z - W", "PAPI_C=X"]);
        assert!(of("unknown").is_empty());
    }
}
