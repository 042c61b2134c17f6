//! Finds where each function begins, from DWARF's line tables of versions 2 to 5.

use tau_system::elf::{Elf, Symbols};

/// The addresses of functions in order, each with an index into the files and a line.
#[derive(Default)]
pub struct Lines {
    places: Vec<(u64, usize, u32)>,
    files: Vec<Vec<u8>>,
}

impl Lines {
    /// Reads as much as it understands.
    pub fn read(file: &Elf, symbols: &Symbols) -> Self {
        let mut lines = Self::default();
        let table = file.section(c".debug_line").unwrap_or_default();
        let strings = file.section(c".debug_line_str").unwrap_or_default();
        let mut rest = Bytes(&table);
        while let Some(unit) = rest.number(4).and_then(|length| rest.take(length)) {
            lines.add_unit(Bytes(unit), &strings, &|address| symbols.at(address).is_some());
        }
        lines.places.sort_by_key(|place| place.0);
        lines.places.dedup_by_key(|place| place.0);
        lines
    }

    pub fn at(&self, address: u64) -> Option<(&[u8], u32)> {
        let index = self.places.binary_search_by_key(&address, |place| place.0).ok()?;
        let (_, file, line) = self.places[index];
        Some((&self.files[file], line))
    }

    fn add_unit(
        &mut self,
        mut unit: Bytes,
        strings: &[u8],
        is_function: &dyn Fn(u64) -> bool,
    ) -> Option<()> {
        let version = unit.number(2).filter(|version| (2..=5).contains(version))?;
        unit.take(if version == 5 { 2 } else { 0 })?;
        let mut header = Bytes(unit.number(4).and_then(|length| unit.take(length))?);
        let step = header.number(1)?;
        header.take(if version >= 4 { 2 } else { 1 })?;
        let (line_base, line_range) =
            (header.number(1)? as i8, header.number(1).filter(|&it| it > 0)?);
        let first_special = header.number(1)?;
        let operands = header.take(first_special.checked_sub(1)?)?;
        let files = if version == 5 { header.files(strings)? } else { header.old_files()? };

        let (mut address, mut file, mut line, mut latest) = (0u64, 1, 1i64, 0);
        loop {
            let (mut advance, mut is_row) = (0, false);
            match unit.number(1)? {
                special if special >= first_special => {
                    let special = special - first_special;
                    line = line.wrapping_add(i64::from(line_base) + (special % line_range) as i64);
                    (advance, is_row) = (special / line_range, true);
                }
                0 => match unit.unsigned().and_then(|length| unit.take(length))? {
                    [1] => (address, file, line) = (0, 1, 1),
                    [2, given @ ..] => address = Bytes(given).number(8)?,
                    _ => {}
                },
                1 => is_row = true,
                2 => advance = unit.unsigned()?,
                3 => line = line.wrapping_add(unit.signed()?),
                4 => file = unit.unsigned()? as usize,
                8 => advance = (255 - first_special) / line_range,
                9 => address = address.wrapping_add(unit.number(2)?),
                other => {
                    (0..operands[other as usize - 1]).try_for_each(|_| unit.unsigned().map(drop))?
                }
            }
            address = address.wrapping_add(advance.wrapping_mul(step));
            if is_row && address != latest && is_function(address) {
                let (folder, name) = files.get(file)?;
                let is_whole = folder.is_empty() || name.starts_with(b"/");
                let path =
                    if is_whole { name.to_vec() } else { [folder, &b"/"[..], name].concat() };
                if self.files.last() != Some(&path) {
                    self.files.push(path);
                }
                self.places.push((address, self.files.len() - 1, line as u32));
                latest = address;
            }
        }
    }
}

/// What is left to read.
struct Bytes<'a>(&'a [u8]);

/// A folder and a name in it.
type File<'a> = (&'a [u8], &'a [u8]);

impl<'a> Bytes<'a> {
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..length.try_into().ok()?)
    }

    fn number(&mut self, length: u64) -> Option<u64> {
        Some(self.take(length)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// The bytes of a LEB128 number, highest first.
    fn groups(&mut self) -> Option<impl Iterator<Item = u8> + Clone + use<'a>> {
        let length = self.0.iter().position(|byte| byte & 0x80 == 0)? + 1;
        Some(self.take(length as u64)?.iter().rev().map(|byte| byte & 0x7f))
    }

    fn unsigned(&mut self) -> Option<u64> {
        Some(self.groups()?.fold(0, |number, group| number << 7 | u64::from(group)))
    }

    fn signed(&mut self) -> Option<i64> {
        let groups = self.groups()?;
        let sign = -i64::from(groups.clone().next()? >> 6);
        Some(groups.fold(sign, |number, group| number << 7 | i64::from(group)))
    }

    fn text(&mut self) -> Option<&'a [u8]> {
        let length = self.0.iter().position(|&byte| byte == 0)?;
        Some(&self.take(length as u64 + 1)?[..length])
    }

    /// The files of versions 2 to 4, which are numbered from 1.
    fn old_files(&mut self) -> Option<Vec<File<'a>>> {
        let (mut folders, mut files) = (vec![&[][..]], vec![File::default()]);
        while let folder @ [_, ..] = self.text()? {
            folders.push(folder);
        }
        while let name @ [_, ..] = self.text()? {
            files.push((folders.get(self.unsigned()? as usize)?, name));
            self.unsigned().and(self.unsigned())?;
        }
        Some(files)
    }

    /// The files of version 5.
    fn files(&mut self, strings: &'a [u8]) -> Option<Vec<File<'a>>> {
        let (folders, files) = (self.entries(strings)?, self.entries(strings)?);
        files.into_iter().map(|(name, folder)| Some((folders.get(folder)?.0, name))).collect()
    }

    /// A table of version 5: each entry's path, and the index of its folder.
    fn entries(&mut self, strings: &'a [u8]) -> Option<Vec<(&'a [u8], usize)>> {
        const PATH: u64 = 1;
        const FOLDER: u64 = 2;
        let columns = (0..self.number(1)?).map(|_| self.unsigned().zip(self.unsigned()));
        let columns = columns.collect::<Option<Vec<_>>>().filter(|columns| !columns.is_empty())?;
        let count = self.unsigned()?;
        let mut entry = || {
            let mut entry = (&[][..], 0);
            for &(column, form) in &columns {
                // These are `DW_FORM_string`, `line_strp`, `udata`, `data1`, `data2` and `data16`.
                let (text, number) = match form {
                    0x08 => (self.text()?, 0),
                    0x1f => (Bytes(strings.get(self.number(4)? as usize..)?).text()?, 0),
                    0x0f => (&[][..], self.unsigned()?),
                    0x0b => (&[][..], self.number(1)?),
                    0x05 => (&[][..], self.number(2)?),
                    0x1e => (self.take(16)?, 0),
                    _ => return None,
                };
                match column {
                    PATH => entry.0 = text,
                    FOLDER => entry.1 = number as usize,
                    _ => {}
                }
            }
            Some(entry)
        };
        (0..count).map(|_| entry()).collect()
    }
}
