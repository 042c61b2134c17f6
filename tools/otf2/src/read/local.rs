//! A location's own definitions: how its ids and its clock differ from the archive's.

use super::clock::Offsets;
use super::table::Table;
use crate::fields::Fields;
use crate::format::local;

#[derive(Default)]
pub struct Local {
    pub regions: Mapping,
    pub metrics: Mapping,
    pub comms: Mapping,
    pub offsets: Offsets,
}

/// Global ids by local id. An id that is not listed stands for itself.
#[derive(Default)]
pub struct Mapping(Table<u32>);

impl Mapping {
    #[inline]
    pub fn global(&self, id: u32) -> u32 {
        self.0.get(id).copied().unwrap_or(id)
    }

    fn fill(&mut self, mut fields: Fields<'_>) -> Option<()> {
        let (entries, is_sparse) = (fields.narrow()?, fields.byte()? != 0);
        for position in 0..entries {
            let id = if is_sparse { fields.narrow()? } else { position };
            self.0.insert(id, fields.narrow()?);
        }
        Some(())
    }
}

impl Local {
    pub fn add(&mut self, record: u8, mut fields: Fields<'_>) -> Option<()> {
        match record {
            local::MAPPING => match fields.byte()? {
                local::REGIONS => self.regions.fill(fields)?,
                local::METRICS => self.metrics.fill(fields)?,
                local::COMMS => self.comms.fill(fields)?,
                _ => {}
            },
            local::CLOCK_OFFSET => self.offsets.add(fields.plain()?, fields.signed()?),
            _ => {}
        }
        Some(())
    }
}
