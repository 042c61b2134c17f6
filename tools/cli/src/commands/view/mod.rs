//! `tau view`.

mod output;

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use tau_view::{Options, Server, Viewer};

use crate::common::{RunArg, print_problems};
use crate::environment::{cache_folder, variable};
use output::Output;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show a run in a browser, or write it as one HTML file
    #[command(after_help = "Examples:
  tau view                         # the newest run, in a browser
  tau view -o report.html          # one file that needs no network
  tau view new --baseline old      # what changed between two runs
  tau view --port 8123             # on a cluster, after: ssh -L 8123:127.0.0.1:8123 HOST")]
    View(View),
}

#[derive(clap::Args)]
pub struct View {
    #[command(flatten)]
    run: RunArg,
    /// Write one self-contained file in place of serving; - is standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Put the source text into the file too
    #[arg(long, requires = "output")]
    with_source: bool,
    /// Keep the program's arguments and its spans' fields, which are otherwise left out of the file
    #[arg(long, requires = "output")]
    with_arguments: bool,
    /// Compare with this earlier run; give it again for more runs of the same baseline
    #[arg(long, value_name = "RUN")]
    baseline: Vec<PathBuf>,
    /// Plot scaling over these runs too, which had other numbers of threads or ranks
    #[arg(long, value_name = "RUN", num_args = 1..)]
    scaling: Vec<PathBuf>,
    /// The numbers of threads or ranks, of RUN and then of each --scaling run, as in 8,1,2,4
    /// [default: from the runs]
    #[arg(long, value_name = "COUNTS", value_delimiter = ',', requires = "scaling")]
    workers: Vec<u64>,
    /// The folder or Cargo workspace with the program's source [default: the current one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Listen on this port of 127.0.0.1 [default: a free one]
    #[arg(long, conflicts_with = "output")]
    port: Option<u16>,
    /// Only print the address
    #[arg(long, conflicts_with = "output")]
    no_open: bool,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        let Self::View(view) = self;
        match &view.output {
            Some(path) => view.write(path),
            None => view.serve(),
        }
    }
}

impl View {
    fn open(&self) -> Result<Viewer> {
        if io::stderr().is_terminal() {
            eprintln!("tau: reading the run");
        }
        Viewer::open(&Options {
            run: self.run.path().map(Path::to_owned),
            baselines: self.baseline.clone(),
            scaling: self.scaling.clone(),
            workers: self.workers.clone(),
            workspace: self.workspace.clone(),
            cache: cache_folder().map(|folder| folder.join("view")),
        })
    }

    fn write(&self, path: &Path) -> Result<ExitCode> {
        let output = Output::new(path)?;
        if !self.with_arguments {
            tau_model::secrets::withhold_arguments();
        }
        let viewer = self.open()?;
        output.write(|out| viewer.write(self.with_source, out))?;
        Ok(print_problems(viewer.problems()))
    }

    fn serve(&self) -> Result<ExitCode> {
        let port = self.port.unwrap_or(0);
        let server = Server::bind(port).with_context(|| format!("cannot listen on port {port}"))?;
        let viewer = self.open()?;
        print_problems(viewer.problems());
        writeln!(io::stdout(), "{}", server.url())?;
        if self.no_open || !open_browser(&server.one_time_url()?) {
            let port = server.port();
            eprintln!("tau: from another machine, first run: ssh -L {port}:127.0.0.1:{port} HOST");
        }
        eprintln!("tau: serving until you press Ctrl-C");
        match server.serve(viewer.into()).context("cannot serve the run")? {}
    }
}

/// Starts `$BROWSER` or the desktop's browser, and returns whether that worked.
fn open_browser(url: &str) -> bool {
    // Without a desktop, as over SSH, the system's opener would start a text browser or nothing.
    let has_desktop = cfg!(any(windows, target_os = "macos"))
        || variable("DISPLAY").or_else(|| variable("WAYLAND_DISPLAY")).is_some();
    match variable("BROWSER") {
        Some(browser) => open::with_detached(url, browser).is_ok(),
        None => has_desktop && open::that_detached(url).is_ok(),
    }
}
