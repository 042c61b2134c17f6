//! Finds where functions are defined, in a binary's debug information. The line of a sample does not
//! tell: it may be far inside its function, or in a macro.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::{AttributeValue, Dwarf, Reader as _, Unit, UnitHeader, UnitOffset};
use tau_model::samples::Definition;

use crate::sections::{self, Reader};
use crate::source_files::CrateFile;

/// The most entries that refer to each other for one function: an inlined call, the function, and its declaration.
const MAX_REFERENCES: usize = 8;

pub struct Definitions {
    dwarf: Dwarf<Reader>,
    /// In the order of their offsets. A unit is kept only once it has been needed.
    units: Vec<(UnitHeader<Reader>, OnceCell<Option<Unit<Reader>>>)>,
    /// The addresses of the units' code in order, each with the unit's index.
    ranges: Vec<(Range<u64>, usize)>,
    /// The versions of each crate.
    versions: HashMap<String, HashSet<String>>,
}

impl Definitions {
    pub fn open(path: &Path) -> Option<Self> {
        let (units, ranges, versions) = Default::default();
        let mut all = Self { dwarf: sections::load(path)?, units, ranges, versions };
        let mut headers = all.dwarf.units();
        while let Ok(Some(header)) = headers.next() {
            // The entries of a split unit are in another file.
            if let Some(unit) = all.dwarf.unit(header.clone()).ok().filter(|it| it.dwo_id.is_none())
            {
                all.add_ranges(&unit);
                all.add_versions(&unit);
            }
            all.units.push((header, OnceCell::new()));
        }
        all.ranges.sort_by_key(|(range, _)| range.start);
        Some(all)
    }

    fn add_ranges(&mut self, unit: &Unit<Reader>) {
        let Ok(mut ranges) = self.dwarf.unit_ranges(unit) else { return };
        // The linker gives the address 0 to code that it has left out.
        let kept = std::iter::from_fn(|| ranges.next().ok()?).filter(|it| it.begin > 0);
        self.ranges.extend(kept.map(|it| (it.begin..it.end, self.units.len())));
    }

    fn add_versions(&mut self, unit: &Unit<Reader>) {
        let name = unit.name.as_ref().and_then(|name| name.to_string_lossy().ok());
        let is_rust = name.is_some_and(|name| name.contains(".rs"));
        let Some(lines) = unit.line_program.as_ref().filter(|_| is_rust) else { return };
        for number in 0..=lines.header().file_names().len() {
            let path = self.path(unit, number as u64).unwrap_or_default();
            if let Some(CrateFile { name, version, .. }) = crate_of(&path) {
                self.versions.entry(name.to_owned()).or_default().insert(version.to_owned());
            }
        }
    }

    /// The definition of the function that is at `address`, and has the entry at `offset` in its unit.
    pub fn of(&self, address: u64, offset: u64) -> Option<Definition> {
        let mut offset = UnitOffset(offset.try_into().ok()?);
        let after = self.ranges.partition_point(|(range, _)| range.start <= address);
        let around = self.ranges[..after].iter().rev().take_while(|it| it.0.contains(&address));
        let mut unit = (around.filter_map(|&(_, index)| self.unit(index)))
            .find(|unit| self.has_function(unit, offset, address) == Some(true))?;
        let (mut file, mut line) = (None, None);
        for _ in 0..MAX_REFERENCES {
            let entry = unit.entry(offset).ok()?;
            let number = |name| entry.attr(name)?.udata_value();
            file = file.or_else(|| self.path(unit, number(gimli::DW_AT_decl_file)?));
            line = line.or(number(gimli::DW_AT_decl_line));
            if file.is_some() && line.is_some() {
                break;
            }
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            (unit, offset) = match origin.or(entry.attr_value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => (unit, offset),
                AttributeValue::DebugInfoRef(at) => {
                    let after = self.units.partition_point(|it| it.0.offset().0 <= at.0);
                    let unit = self.unit(after.checked_sub(1)?)?;
                    (unit, at.to_unit_offset(&unit.header)?)
                }
                _ => return None,
            };
        }
        let (file, line) = (file?, line?.try_into().ok()?);
        let has_namesake = |name| self.versions.get(name).is_some_and(|all| all.len() > 1);
        let of_crate = crate_of(&file).filter(|it| !it.version.is_empty() && has_namesake(it.name));
        Some(Definition { version: of_crate.map(|it| it.version.to_owned()), file, line })
    }

    fn unit(&self, index: usize) -> Option<&Unit<Reader>> {
        let (header, unit) = &self.units[index];
        unit.get_or_init(|| self.dwarf.unit(header.clone()).ok()).as_ref()
    }

    /// Whether the entry at `offset` is a function with this address. Several units have an address if the
    /// linker has merged their functions.
    fn has_function(&self, unit: &Unit<Reader>, offset: UnitOffset, address: u64) -> Option<bool> {
        let entry = unit.entry(offset).ok()?;
        let mut ranges = self.dwarf.die_ranges(unit, &entry).ok()?;
        let mut ranges = std::iter::from_fn(|| ranges.next().ok()?);
        let tags = [gimli::DW_TAG_subprogram, gimli::DW_TAG_inlined_subroutine];
        Some(tags.contains(&entry.tag()) && ranges.any(|it| (it.begin..it.end).contains(&address)))
    }

    /// The path of a unit's source file with this number.
    fn path(&self, unit: &Unit<Reader>, number: u64) -> Option<String> {
        let header = unit.line_program.as_ref()?.header();
        let file = header.file(number)?;
        let folder = file.directory(header).filter(|_| file.directory_index() != 0);
        let parts = folder.into_iter().chain([file.path_name()]);
        let parts = parts.map(|part| self.dwarf.attr_string(unit, part).ok());
        let mut path = PathBuf::new();
        for part in unit.comp_dir.clone().map(Some).into_iter().chain(parts) {
            path.push(&*part?.to_string_lossy().ok()?);
        }
        Some(path.to_string_lossy().into_owned())
    }
}

/// The crate of a file, unless the standard library has brought it.
fn crate_of(file: &str) -> Option<CrateFile<'_>> {
    CrateFile::of(file).filter(|_| !file.starts_with("/rust"))
}
