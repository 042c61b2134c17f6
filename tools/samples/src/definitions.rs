//! Finds where functions are defined, in a binary's debug information. The line of a sample does not
//! tell: it may be far inside its function, or in a macro.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::{AttributeValue, DwAt, Dwarf, Reader as _, Unit, UnitHeader, UnitOffset};
use tau_model::samples::Definition;

use crate::sections::{self, Reader};
use crate::source_files::CrateFile;

/// The most entries that refer to each other for one function: an inlined call, the function, and its declaration.
const MAX_REFERENCES: usize = 8;

/// What GCC calls a lambda or a functor that has no symbol.
pub const CALL_OPERATOR: &str = "operator()";

/// What a call operator belongs to.
pub enum Owner {
    Class(String),
    /// With the symbol of the function that it is written in, if any.
    Lambda(Option<String>),
}

type LazyUnit = OnceCell<Option<Unit<Reader>>>;

/// An entry of the debug information.
type Entry<'a> = (&'a Unit<Reader>, UnitOffset);

pub struct Definitions {
    dwarf: Dwarf<Reader>,
    /// In the order of their offsets. A unit is kept only once it has been needed.
    units: Vec<(UnitHeader<Reader>, LazyUnit)>,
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
        self.definition(self.function_at(address, offset)?)
    }

    /// The same for a call operator that has no symbol, with its owner. GCC says only in the entries around it
    /// what it belongs to, and where a lambda is.
    pub fn of_operator(&self, address: u64, offset: u64) -> Option<(Owner, Definition)> {
        let operator = self.function_at(address, offset)?;
        let (unit, declared) = self.origins(operator).last()?;
        let mut around = ancestors(unit, declared)?.into_iter().rev().map(|offset| (unit, offset));
        let class = around.next()?;
        if let Some(name) = self.symbol(class).filter(|name| !name.contains("lambda")) {
            return Some((Owner::Class(name), self.definition(operator)?));
        }
        let is_function = |it: &Entry| {
            it.0.entry(it.1).is_ok_and(|entry| entry.tag() == gimli::DW_TAG_subprogram)
        };
        let mut names = around.filter(is_function).filter_map(|it| self.symbol(it));
        let function = names.find(|name| !name.starts_with(CALL_OPERATOR));
        Some((Owner::Lambda(function), self.definition(class)?))
    }

    fn function_at(&self, address: u64, offset: u64) -> Option<Entry<'_>> {
        let offset = UnitOffset(offset.try_into().ok()?);
        let after = self.ranges.partition_point(|(range, _)| range.start <= address);
        let around = self.ranges[..after].iter().rev().take_while(|it| it.0.contains(&address));
        let mut units = around.filter_map(|&(_, index)| self.unit(index));
        Some((units.find(|unit| self.has_function(unit, offset, address) == Some(true))?, offset))
    }

    /// An entry, and then those that it takes its other attributes from.
    fn origins<'a>(&'a self, entry: Entry<'a>) -> impl Iterator<Item = Entry<'a>> {
        let origin = |&(unit, offset): &Entry<'a>| {
            let entry = unit.entry(offset).ok()?;
            let origin = entry.attr_value(gimli::DW_AT_abstract_origin);
            match origin.or(entry.attr_value(gimli::DW_AT_specification))? {
                AttributeValue::UnitRef(offset) => Some((unit, offset)),
                AttributeValue::DebugInfoRef(at) => {
                    let after = self.units.partition_point(|it| it.0.offset().0 <= at.0);
                    let unit = self.unit(after.checked_sub(1)?)?;
                    Some((unit, at.to_unit_offset(&unit.header)?))
                }
                _ => None,
            }
        };
        std::iter::successors(Some(entry), origin).take(MAX_REFERENCES)
    }

    /// An attribute of an entry or of its origins, with the unit that it is in.
    fn attribute<'a>(
        &'a self,
        entry: Entry<'a>,
        name: DwAt,
    ) -> Option<(&'a Unit<Reader>, AttributeValue<Reader>)> {
        let own =
            |(unit, offset): Entry<'a>| Some((unit, unit.entry(offset).ok()?.attr_value(name)?));
        self.origins(entry).find_map(own)
    }

    fn definition(&self, entry: Entry) -> Option<Definition> {
        let line =
            self.attribute(entry, gimli::DW_AT_decl_line)?.1.udata_value()?.try_into().ok()?;
        let (unit, AttributeValue::FileIndex(number)) =
            self.attribute(entry, gimli::DW_AT_decl_file)?
        else {
            return None;
        };
        let file = self.path(unit, number)?;
        let has_namesake = |name| self.versions.get(name).is_some_and(|all| all.len() > 1);
        let of_crate = crate_of(&file).filter(|it| !it.version.is_empty() && has_namesake(it.name));
        Some(Definition { version: of_crate.map(|it| it.version.to_owned()), file, line })
    }

    /// A function's symbol, or else its name.
    fn symbol(&self, entry: Entry) -> Option<String> {
        let names = [gimli::DW_AT_linkage_name, gimli::DW_AT_name];
        let (unit, name) = names.into_iter().find_map(|name| self.attribute(entry, name))?;
        Some(self.dwarf.attr_string(unit, name).ok()?.to_string_lossy().ok()?.into_owned())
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
    CrateFile::of(file)
        .filter(|_| !["/rustc/", "/rust/deps/"].iter().any(|it| file.starts_with(it)))
}

/// The entries that the one at `target` is inside, outermost first.
fn ancestors(unit: &Unit<Reader>, target: UnitOffset) -> Option<Vec<UnitOffset>> {
    let (mut found, mut at) = (Vec::new(), unit.entries().next_dfs().ok()??.offset());
    while at != target {
        found.push(at);
        let mut cursor = unit.entries_at_offset(at).ok()?;
        cursor.next_dfs().ok()??.has_children().then_some(())?;
        at = Some(cursor.next_dfs().ok()??.offset()).filter(|&first| first <= target)?;
        while let Some(next) = cursor.next_sibling().ok()?.filter(|it| it.offset() <= target) {
            at = next.offset();
        }
    }
    Some(found)
}
