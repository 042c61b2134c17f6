//! Builds and launches small MPI jobs, which use only shared memory and the loopback interface.

use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{TempDir, command, scratch, stdout_of, tool, workspace};

/// The seconds after which a job is ended.
const TIME_LIMIT: &str = "240";

/// Settings that keep Open MPI on this host, and let it run more ranks than there are cores.
pub const OPEN_MPI_SETTINGS: [(&str, &str); 12] = [
    ("OMPI_ALLOW_RUN_AS_ROOT", "1"),
    ("OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl", "self,vader"),
    ("OMPI_MCA_mtl", "^psm,psm2,ofi"),
    ("OMPI_MCA_osc", "sm,pt2pt"),
    ("OMPI_MCA_btl_vader_single_copy_mechanism", "none"),
    ("OMPI_MCA_oob_tcp_if_include", "lo"),
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    ("OMPI_MCA_hwloc_base_binding_policy", "none"),
    ("OMPI_MCA_mpi_yield_when_idle", "1"),
    ("OMPI_MCA_odls_base_sigkill_timeout", "0"),
];

const MPICH_SETTINGS: [(&str, &str); 7] = [
    ("MPICH_CC", "gcc"),
    ("MPICH_CXX", "g++"),
    ("MPICH_FC", "gfortran"),
    ("UCX_TLS", "self,sm"),
    ("HYDRA_IFACE", "lo"),
    ("MPIR_CVAR_ENABLE_HEAVY_YIELD", "1"),
    ("MPIR_CVAR_POLLS_BEFORE_YIELD", "1"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    OpenMpi,
    Mpich,
    StandardAbi,
}

/// An installed MPI.
#[derive(Clone)]
pub struct Mpi {
    kind: Kind,
    bin: PathBuf,
}

impl Mpi {
    /// Debian's Open MPI, MPICH, and MPICH with the standard ABI. A skip message is printed for
    /// each one that is not installed.
    pub fn all() -> impl Iterator<Item = Self> {
        [Kind::OpenMpi, Kind::Mpich, Kind::StandardAbi].into_iter().filter_map(|kind| {
            let own = if kind == Kind::OpenMpi { "mpiexec.openmpi" } else { "mpicc_abi" };
            let found = tool(own)?;
            let found = if kind == Kind::OpenMpi { found } else { found.canonicalize().ok()? };
            Some(Self { kind, bin: found.parent()?.to_owned() })
        })
    }

    /// One MPI for each different `mpiexec`.
    pub fn launchers() -> impl Iterator<Item = Self> {
        Self::all().filter(|mpi| mpi.kind != Kind::StandardAbi)
    }

    /// Whether it is Open MPI.
    pub fn is_open_mpi(&self) -> bool {
        self.kind == Kind::OpenMpi
    }

    fn program(&self, name: &str) -> PathBuf {
        self.bin.join(match self.kind {
            Kind::OpenMpi => format!("{name}.openmpi"),
            Kind::StandardAbi if name != "mpiexec" => format!("{name}_abi"),
            _ => name.to_owned(),
        })
    }

    fn command(&self, program: impl AsRef<Path>, folder: &Path) -> Command {
        let mut command = command(program, folder);
        match self.kind {
            Kind::OpenMpi => command.envs(OPEN_MPI_SETTINGS),
            _ => command.envs(MPICH_SETTINGS),
        };
        command
    }

    /// Builds the rsmpi example under `folder`, with the wrappers linked in and without.
    pub fn build_halo(&self, folder: &Path) -> [PathBuf; 2] {
        let target = folder.join("outside");
        let cargo = |arguments: &[&str]| {
            let mut cargo = self.command(env!("CARGO"), &workspace().join("examples/mpi"));
            cargo.env("CARGO_TARGET_DIR", &target).env("MPICC", self.program("mpicc"));
            stdout_of(cargo.args(arguments));
        };
        // rsmpi is not rebuilt when `MPICC` changes, so force that.
        cargo(&["clean", "--package", "mpi-sys"]);
        ["wrappers", ""].map(|features| {
            cargo(&["build", "--no-default-features", "--features", features]);
            let copy = folder.join(format!("halo-{self}-{features}"));
            std::fs::copy(target.join("debug/halo"), &copy).expect("Cargo has built it");
            copy
        })
    }
}

impl fmt::Display for Mpi {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.kind)
    }
}

/// A folder to build and run an MPI program in. Only one job runs at a time, because waiting ranks
/// spin and would slow each other down.
pub struct Job {
    mpi: Mpi,
    folder: TempDir,
    lock: Option<MutexGuard<'static, ()>>,
}

impl Job {
    /// Waits until no other job of this test program is under way.
    pub fn new(mpi: &Mpi) -> Self {
        static ONE_JOB: Mutex<()> = Mutex::new(());
        let lock = Some(ONE_JOB.lock().unwrap_or_else(PoisonError::into_inner));
        Self { mpi: mpi.clone(), folder: scratch(), lock }
    }

    /// Lets the next job begin, and keeps the folder.
    pub fn finish(&mut self) {
        self.lock = None;
    }

    /// Where it runs.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Compiles a program in C, C++ or Fortran.
    pub fn compile(&self, source: &Path, flags: &[&str]) -> PathBuf {
        let compiler = match source.extension().and_then(|extension| extension.to_str()) {
            Some("cpp") => "mpicxx",
            Some("f90" | "F90") => "mpif90",
            _ => "mpicc",
        };
        let program = self.folder().join("program");
        let mut compile = self.mpi.command(self.mpi.program(compiler), self.folder());
        if self.mpi.is_open_mpi() && compiler == "mpicxx" {
            compile.arg("-DOMPI_SKIP_MPICXX");
        }
        stdout_of(compile.arg(source).arg("-pthread").arg("-o").arg(&program).args(flags));
        program
    }

    /// The launcher's command, to which the program and its arguments must be added.
    pub fn launch(&self, ranks: u32) -> Command {
        let mut launch = self.mpi.command("timeout", self.folder());
        launch
            .args(["--foreground", "--kill-after=5", TIME_LIMIT])
            .arg(self.mpi.program("mpiexec"));
        if !self.mpi.is_open_mpi() {
            launch.env("LD_LIBRARY_PATH", self.mpi.bin.join("../lib"));
            launch.args(["-launcher", "fork", "-hosts", "127.0.0.1"]);
        }
        launch.args(["-n", &ranks.to_string()]);
        launch
    }

    /// Asks a launcher to end its ranks, and waits for it.
    pub fn stop(mut launcher: Child) {
        if launcher.try_wait().is_ok_and(|status| status.is_none()) {
            let id = launcher.id().to_string();
            stdout_of(Command::new("sh").args(["-c", "kill \"$0\"", &id]));
        }
        launcher.wait().expect("the launcher was started");
    }
}

impl fmt::Display for Job {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.mpi.fmt(f)
    }
}
