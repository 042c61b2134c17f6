//! An OTF2 archive. The crate `tau-otf2` holds the encoding, which it shares with its reader.

use std::io;
use std::path::Path;

use tau_model::{Run, Trace};
use tau_trace::Input;

/// How many events are read and written at once.
const BATCH: usize = 2048;

/// Whether a file or folder of this name is part of an archive.
pub fn is_entry(name: &str) -> bool {
    ["traces", "traces.def", "traces.otf2"].contains(&name)
}

pub fn write(input: &Input, folder: &Path) -> io::Result<Run> {
    let Trace { mut run, streams, .. } = input.trace()?;
    let mut writer = tau_otf2::Writer::create(folder, &run).map_err(io::Error::other)?;
    let (mut batch, mut problems) = (Vec::new(), Vec::new());
    for (location, mut stream) in streams.into_iter().enumerate() {
        loop {
            batch.clear();
            stream.read(&mut batch, BATCH, &mut problems);
            if batch.is_empty() {
                break;
            }
            writer.write(location, &batch).map_err(io::Error::other)?;
        }
    }
    problems.extend(writer.finish(&run).map_err(io::Error::other)?);
    problems.into_iter().for_each(|problem| run.report(problem));
    Ok(run)
}
