//! The viewer as users reach it: through the server, and through the page in a browser.

mod browser;
mod cache;
mod fixtures;
mod format;
mod server;

use std::path::Path;

use tau_view::{Options, Server, Viewer};

fn options(run: &Path) -> Options {
    Options { run: Some(run.to_owned()), ..Options::default() }
}

/// Serves a run until the tests end.
fn serve(viewer: Viewer) -> &'static Server {
    let server: &Server = Box::leak(Box::new(Server::bind(0).unwrap()));
    std::thread::spawn(move || server.serve(viewer.into()));
    server
}
