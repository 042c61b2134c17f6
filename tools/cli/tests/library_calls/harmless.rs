//! Programs that are unusual in some way behave as they do without `tau run`.

use tau_testkit::stdout_of;

use crate::{Folder, named};

/// Runs `app` plainly and recorded, and compares what it does.
#[track_caller]
fn assert_alike(folder: &Folder, arguments: &str) {
    let plain = folder.command(folder.path().join("app"), arguments).output().unwrap();
    assert_eq!(folder.tau(&format!("run -q ./app {arguments}")).output().unwrap(), plain);
}

#[test]
fn a_child_can_enter_a_namespace_that_needs_a_process_of_one_thread() {
    let source = r#"#include <sys/syscall.h>
        int main(void) { int way, status;
            for (way = 0; way < 2; way++) {
                if (!fork()) _exit((way ? syscall(SYS_unshare, 0x10000000L) : unshare(0x10000000)) != 0);
                wait(&status), printf("%d ", status); }
            return 0; }"#;
    let Some(folder) = Folder::with_program("cc", "app.c -w -std=gnu89", source) else { return };
    let plain = tau_testkit::stdout_of(&mut folder.command(folder.path().join("app"), ""));
    if plain != "0 0 " {
        return tau_testkit::skip("no user namespace can be made here");
    }
    assert_eq!(folder.text("run -q ./app"), plain);
}

#[test]
fn a_child_that_only_computes_is_sampled_and_one_that_only_ends_leaves_nothing() {
    let source =
        "volatile int i; void burn(void) { while (clock() < 300000) for (i = 0; i < 999999; i++); }
        int main(int count, char **words) { if (count > 1) setuid(65534);
            if (!fork()) burn(), _exit(0);
            if (!fork()) burn(), exit(0);
            if (!fork()) _exit(0);
            while (wait(0) > 0); return 0; }";
    let Some(folder) = Folder::with_program("cc", "app.c -w -g -std=gnu89", source) else { return };
    tau_testkit::stdout_of(folder.tau("run ./app").env("TAU_SAMPLING", "0"));
    assert_eq!(folder.json("report")["thread_count"], 3);
    for line in ["run ./app", "run ./app as-nobody"] {
        folder.text(line);
        let report = folder.json("report");
        if tau_model::runfile::sample_files(&tau_model::runfile::find_run(folder.path()).unwrap())
            .is_empty()
        {
            return tau_testkit::skip("no samples can be taken here");
        }
        assert_eq!(report["thread_count"], 3, "{line}: {report:#}");
        assert!(
            crate::named(&report["rows"], "burn")["inclusive"].as_f64() > Some(4e8),
            "{report:#}"
        );
    }
}

#[test]
fn a_killed_child_is_in_the_run_even_without_samples() {
    let source = r#"#include <signal.h>
        int main(void) { int way; sigset_t all; sigfillset(&all);
            for (way = 0; way < 2; way++) { if (!fork()) raise(SIGKILL); wait(0); sigprocmask(SIG_BLOCK, &all, 0); }
            return 0; }"#;
    let Some(folder) = Folder::with_program("cc", "app.c -w -std=gnu89", source) else { return };
    for snapshots in ["off", "1s"] {
        stdout_of(
            folder.tau("run -q ./app").env("TAU_SAMPLING", "0").env("TAU_SNAPSHOT", snapshots),
        );
        let report = folder.json("report");
        assert_eq!(report["thread_count"], 3, "{report:#}");
        assert!(!report["partial"].is_null(), "{report:#}");
    }
}

#[test]
fn a_childs_first_calls_count_unless_they_prepare_for_an_exec_that_succeeds() {
    let source = r#"int ends[2]; char byte;
        void child(char *program) {
            if (fork()) return (void)wait(0);
            close(open("app.c", 0)), write(ends[1], &byte, 1);
            if (program) execl(program, program, "-c", ":", (char *)0);
            write(ends[1], &byte, 1), _exit(0); }
        int main(void) { pipe(ends), child(0), child("/nowhere"), child("/bin/sh"); return 0; }"#;
    let Some(folder) = Folder::with_program("cc", "app.c -w -std=gnu89", source) else { return };
    for options in ["", "--trace"] {
        folder.text(&format!("run -q {options} ./app"));
        let report = folder.json("report");
        let calls = ["open()", "write(pipe)"].map(|it| named(&report["rows"], it)["calls"].clone());
        assert_eq!(
            (&report["thread_count"], calls),
            (&3.into(), [2.into(), 4.into()]),
            "{report:#}"
        );
        assert!(report["partial"].is_null(), "{report:#}");
    }
    assert!(folder.text("convert --to dump -o -").matches("write(pipe)").count() >= 8);
}

#[test]
fn sanitizers_still_start_and_still_find_faults() {
    let source = r#"#include <pthread.h>
        #include <stdio.h>
        #include <stdlib.h>
        void *work(void *size) { free(calloc(1, (size_t)size)); return 0; }
        int main(int argc, char **argv) {
            pthread_t other; pthread_create(&other, 0, work, (void *)100); pthread_join(other, 0);
            char *volatile block = malloc(8); block[argc > 1 ? 8 : 0] = 1; free(block);
            return puts("done") < 0;
        }"#;
    for sanitizer in ["thread", "address"] {
        let Some(folder) =
            Folder::with_program("cc", &format!("app.c -fsanitize={sanitizer}"), source)
        else {
            return;
        };
        if !folder.command(folder.path().join("app"), "").output().unwrap().status.success() {
            return tau_testkit::skip("the sanitizer does not start on this kernel");
        }
        assert_alike(&folder, "");
        if sanitizer == "address" {
            let said = folder.tau("run -q ./app overflow").output().unwrap().stderr;
            assert!(String::from_utf8_lossy(&said).contains("heap-buffer-overflow"));
        }
    }
}

#[test]
fn another_preloaded_library_still_gets_its_calls() {
    let source = r#"#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <stdlib.h>
        #ifdef OTHER
        int seen;
        void *valloc(size_t size) { seen++; return ((void *(*)(size_t))dlsym(RTLD_NEXT, "valloc"))(size); }
        #else
        int main() { return !valloc(5000) || *(int *)dlsym(RTLD_DEFAULT, "seen") != 1; }
        #endif"#;
    let Some(folder) = Folder::with_program("cc", "app.c", source) else { return };
    stdout_of(&mut folder.command("cc", "app.c -DOTHER -shared -fPIC -o other.so"));
    stdout_of(
        folder.tau("run -q --exact-memory ./app").env("LD_PRELOAD", folder.path().join("other.so")),
    );
    assert_eq!(named(&folder.json("memory")["functions"], "main")["end_bytes"], 5000);
}

#[test]
fn a_program_that_confines_itself_is_not_killed() {
    let source = r#"#include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <stdlib.h>
        #include <sys/prctl.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        #define ALLOW(call) BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_##call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
        int main(int argc, char **argv) {
            struct sock_filter code[] = { BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), ALLOW(write), ALLOW(brk),
                ALLOW(clock_nanosleep), ALLOW(exit_group), BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS) };
            struct sock_fprog filter = { sizeof code / sizeof *code, code };
            void *volatile before = malloc(1234);
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
            if (argc > 1 ? syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter)
                         : prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 9;
            void *volatile after = malloc(4321);
            usleep(30000);
            return write(1, "done", 4) != 4;
        }"#;
    let Some(folder) = Folder::with_program("cc", "app.c", source) else { return };
    for arguments in ["", "all-threads"] {
        assert_alike(&folder, arguments);
        let memory = folder.json("memory");
        assert_eq!(named(&memory["functions"], "main")["end_bytes"], 1234);
        assert!(memory["problems"].to_string().contains("seccomp"), "{memory}");
    }
}

#[test]
fn stacks_of_every_shape_are_survived_and_counted() {
    let source = r#"#define _GNU_SOURCE
        #include <alloca.h>
        #include <signal.h>
        #include <stdlib.h>
        #include <string.h>
        #include <ucontext.h>
        static void *volatile kept;
        static char small[32768], for_signals[16384];
        static ucontext_t outer, inner;
        void leaf(void) { kept = malloc(10); }
        void on_signal(int number) { leaf(); }
        void varying(int size, int depth) { memset(alloca(size), 0xff, size); depth ? varying(4096 - size, depth - 1) : leaf(); }
        void left(int bits, int depth);
        void right(int bits, int depth) { depth ? (bits & 1 ? left : right)(bits / 2, depth - 1) : leaf(); }
        void left(int bits, int depth) { depth ? (bits & 1 ? left : right)(bits / 2, depth - 1) : leaf(); }
        int main() {
            for (int i = 0; i < 1000; i++) varying(i * 16 % 4096, i % 3);
            for (int i = 0; i < 1000; i++) left(i, i % 200);
            getcontext(&inner);
            inner.uc_stack = (stack_t){ small, 0, sizeof small }, inner.uc_link = &outer;
            makecontext(&inner, leaf, 0), swapcontext(&outer, &inner);
            signal(SIGUSR1, on_signal), raise(SIGUSR1);
            sigaltstack(&(stack_t){ for_signals, 0, sizeof for_signals }, 0);
            sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_ONSTACK }, 0), raise(SIGUSR2);
        }"#;
    let Some(folder) = Folder::with_program("cc", "app.c -g", source) else { return };
    folder.text("run -q --exact-memory ./app");
    let memory = folder.json("memory");
    assert_eq!(
        (&memory["total"]["allocations"], &memory["total"]["end_bytes"]),
        (&2003.into(), &20_030.into())
    );
    // The stack for signals is not unwound.
    assert_eq!(named(&memory["functions"], "leaf")["allocations"], 2002);
}

#[test]
fn git_does_not_trip_over_its_own_run() {
    let Some(folder) = Folder::with_program("cc", "empty.c", "int main(void) {}") else { return };
    if tau_testkit::tool("git").is_some() {
        folder.text("run -q -o elsewhere git init -q");
        folder.text("run -q git add -A -- :!elsewhere");
        assert_eq!(folder.text("run -q git ls-files tau-runs empty.c"), "empty.c\n");
    }
}
