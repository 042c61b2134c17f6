//! TAU's formats that hold a whole job in one file: merged or snapshot XML, and ParaProf's `.ppk`.
//!
//! Both hold the same rows as the text files, but their threads come in any order: rank 0 is the last
//! in merged XML. So a first pass puts the figures into a [`Store`], which yields them in order.

mod packed;
mod snapshot;
mod store;

use std::path::{Path, PathBuf};

use tau_model::{Error, ProfileReader, Result};

use crate::unpack;
pub use packed::MAGIC as PACKED_MAGIC;
use store::Store;

/// Opens the XML files of one job.
pub fn open_xml(paths: &[PathBuf], id: String) -> Result<impl ProfileReader + use<>> {
    let mut store = Store::default();
    for path in paths {
        let file = unpack::file(path).map_err(Error::io(path))?;
        store.path.clone_from(path);
        snapshot::read(file.bytes, &mut store).unwrap_or_else(|cause| store.damaged(cause));
    }
    store.into_reader(id)
}

/// Opens a packed profile.
pub fn open_packed(path: &Path, id: String) -> Result<impl ProfileReader + use<>> {
    let (mut store, file) = (Store::default(), unpack::file(path).map_err(Error::io(path))?);
    store.path = path.to_owned();
    packed::read(file, &mut store).unwrap_or_else(|cause| store.damaged(cause));
    store.into_reader(id)
}
