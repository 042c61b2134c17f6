//! The anchor file, which names an archive and says how its other files are cut into chunks.

use std::hash::{BuildHasher, RandomState};

use crate::fields::{Encoder, Fields};
use crate::format::chunk;

const MAGIC: &[u8] = b"OTF2\0";
const BIG_ENDIAN: u8 = 0x23;
/// The anchor's format, the trace's format, and the OTF2 release whose records we write.
const VERSIONS: [u8; 5] = [3, 2, 3, 0, 2];
/// One plain, uncompressed file for each location.
const PLAIN_FILES: [u8; 2] = [1, 1];

pub struct Anchor {
    pub event_chunk: u64,
    pub definition_chunk: u64,
    pub locations: u64,
    pub definitions: u64,
    pub creator: String,
    pub description: String,
}

impl Anchor {
    pub fn decode(bytes: &[u8]) -> Result<Self, &'static str> {
        if bytes.get(2..2 + MAGIC.len()) != Some(MAGIC) {
            return Err("not an OTF2 anchor file");
        }
        if bytes[1] == BIG_ENDIAN {
            return Err("written on a big-endian machine, which is not supported");
        }
        let (anchor, storage) =
            Self::fields(Fields(&bytes[2 + MAGIC.len()..])).ok_or("the anchor file is cut")?;
        if storage != PLAIN_FILES {
            return Err("only uncompressed archives of plain files can be read, not SION ones");
        }
        let allowed = chunk::SMALLEST as u64..=chunk::LARGEST as u64;
        if !allowed.contains(&anchor.event_chunk) || !allowed.contains(&anchor.definition_chunk) {
            return Err("a chunk size is not between 256 KiB and 16 MiB");
        }
        Ok(anchor)
    }

    fn fields(mut fields: Fields<'_>) -> Option<(Self, &[u8])> {
        fields.bytes(VERSIONS.len())?;
        let (event_chunk, definition_chunk) = (fields.plain()?, fields.plain()?);
        let storage = fields.bytes(PLAIN_FILES.len())?;
        let (locations, definitions) = (fields.plain()?, fields.plain()?);
        let (_machine, creator, description) = (fields.text()?, fields.text()?, fields.text()?);
        let anchor =
            Self { event_chunk, definition_chunk, locations, definitions, creator, description };
        Some((anchor, storage))
    }

    /// `every_message` promises readers that each send has its receive.
    pub fn encode(&self, every_message: bool) -> Vec<u8> {
        let mut out = Encoder::default();
        out.bytes(&chunk::MARK).bytes(MAGIC).bytes(&VERSIONS);
        out.plain(self.event_chunk).plain(self.definition_chunk).bytes(&PLAIN_FILES);
        out.plain(self.locations).plain(self.definitions);
        out.text("").text(&self.creator).text(&self.description);
        out.bytes(&u32::from(every_message).to_le_bytes());
        if every_message {
            out.text("OTF2::MPI_COMMUNICATION_COMPLETE").text("true");
        }
        let trace_id = RandomState::new().hash_one(&self.description);
        let no_snapshots_or_thumbnails = 0;
        out.plain(trace_id).plain(no_snapshots_or_thumbnails).bytes(&chunk::END_OF_FILE).byte(0);
        out.0
    }
}
