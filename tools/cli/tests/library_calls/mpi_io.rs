//! MPI-IO in `tau io`, and the wrappers that a plain `tau run` preloads under a launcher.

use std::path::Path;

use serde_json::Value;
use tau_testkit::mpi::{Job, Mpi};
use tau_testkit::{command, stdout_of};

use crate::io::{file, moved};
use crate::{Folder, named};

#[test]
fn each_file_of_a_job_is_counted_once_and_a_lone_writer_is_named() {
    const TAU: &str = env!("CARGO_BIN_EXE_tau");
    for mpi in Mpi::launchers() {
        let job = Job::new(&mpi);
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/library_calls/mpi_io.c");
        let (program, mut launch) = (job.compile(&source, &["-O1", "-g"]), job.launch(2));
        launch.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"));
        stdout_of(launch.args([TAU, "run", "-q"]).arg(program));
        let json = |name| -> Value {
            serde_json::from_str(&stdout_of(command(TAU, job.folder()).args([name, "--json"])))
                .unwrap()
        };
        let io = json("io");
        let rows = io["files"].as_array().unwrap().iter();
        let shared = rows.filter(|row| row["name"].as_str().unwrap().ends_with("/shared.dat"));
        let mut shared =
            Vec::from_iter(shared.map(|it| (it["interface"].as_str().unwrap(), moved(it))));
        shared.sort_unstable();
        assert_eq!(
            shared,
            [("mpi_collective", [0, 0, 2, 8000]), ("mpi_independent", [2, 200, 0, 0])]
        );
        assert_eq!(
            (&file(&io, "/shared.dat")["nodes"], &file(&io, "/log.1")["nodes"]),
            (&"0-1".into(), &"1".into())
        );
        assert_eq!(moved(named(&io["functions"], "share")), [2, 200, 2, 8000]);
        assert_eq!(moved(&io["on_files"]), [2, 200, 104, 8010 + (800 << 20)], "{io:#}");
        // MPICH says goodbye to its launcher after `MPI_Finalize` has returned, with one message a rank.
        assert!(moved(&io["on_streams"])[2] <= 2, "{io:#}");
        let fault = &io["faults"][0];
        assert_eq!(
            (&fault["kind"], &fault["function"]["name"]),
            (&"one_rank".into(), &"write_alone".into())
        );
        named(&json("imbalance")["causes"], "MPI_File_write_at()");
        let waits = json("waits");
        assert_eq!(
            waits["locks"]["places"],
            Value::Array(Vec::new()),
            "only MPI itself waits: {waits:#}"
        );
    }
}

#[test]
fn a_program_with_a_serial_stub_or_with_no_mpi_is_not_harmed() {
    const SOURCE: &str = "#ifdef STUB\nint MPI_Init(void *a, void *b) { return 7; }\n#else\n\
        __attribute__((weak)) int MPI_Init(void *, void *);\n\
        int main(void) { printf(\"%d\", MPI_Init ? MPI_Init(0, 0) : 0); }\n#endif\n";
    let Some(folder) = Folder::with_program("cc", "stub.c -w -include stdio.h", SOURCE) else {
        return;
    };
    let as_rank = [("OMPI_COMM_WORLD_RANK", "0"), ("OMPI_COMM_WORLD_SIZE", "1")];
    assert_eq!(stdout_of(folder.tau("run -q ./app").envs(as_rank)), "0");

    // This stub even has the name of a real library.
    stdout_of(&mut folder.command("cc", "stub.c -DSTUB -shared -fPIC -o libmpi.so"));
    let line = "stub.c -w -include stdio.h -Wl,--no-as-needed -L. -lmpi -Wl,-rpath,$ORIGIN -o app";
    stdout_of(&mut folder.command("cc", line));
    assert_eq!(stdout_of(folder.tau("run -q ./app").envs(as_rank)), "7");
}
