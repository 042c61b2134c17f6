//! The viewer through its front doors: the server, and the page in a browser.

mod browser;
mod cache;
mod fixtures;
mod server;

use std::path::Path;

use tau_view::{Options, Server, Viewer};

fn options(run: &Path) -> Options {
    Options { run: Some(run.to_owned()), ..Options::default() }
}

/// Serves a run until the tests end.
fn serve(options: &Options) -> &'static Server {
    let viewer = Viewer::open(options).unwrap();
    let server: &Server = Box::leak(Box::new(Server::bind(0).unwrap()));
    std::thread::spawn(move || server.serve(&viewer));
    server
}
