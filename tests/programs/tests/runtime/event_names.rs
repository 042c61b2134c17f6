//! Checks the parsing of event names against `perf` itself, and on made-up machines.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

use proptest::prelude::*;
use tau_model::metrics::names::Generic;
use tau_model::metrics::position;
use tau_perf::metrics::split;
use tau_perf::{Attr, Cause, Event, Family, Machine, Refusal, flag, kind, papi};

/// A machine that has these files under `sys/bus/event_source/devices`, and a few tracepoints.
fn machine(root: &Path, devices: &[(&str, &str)]) -> Machine {
    let tracepoints = [("sched/sched_switch/id", "316"), ("syscalls/sys_enter_read/id", "9")];
    for (folder, files) in
        [("bus/event_source/devices", devices), ("kernel/tracing/events", &tracepoints)]
    {
        for (name, text) in files {
            let path = root.join("sys").join(folder).join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, format!("{text}\n")).unwrap();
        }
    }
    Machine::at(root)
}

const SERVER: [(&str, &str); 10] = [
    ("cpu/type", "4"),
    ("cpu/format/event", "config:0-7,32-35"),
    ("cpu/format/umask", "config:8-15"),
    ("cpu/format/edge", "config:18"),
    ("cpu/format/ldlat", "config1:0-15"),
    ("cpu/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3"),
    ("power/type", "12"),
    ("power/cpumask", "0"),
    ("power/events/energy-pkg", "event=0x02"),
    ("power/events/energy-pkg.unit", "Joules"),
];

#[test]
fn names_mean_what_they_mean_to_perf() {
    let Some(perf) = tau_testkit::tool("perf") else { return };
    let others = "cpu-cycles idle-cycles-backend faults cs l1d-store-miss node-misses LLC-misses \
                  Data-TLB-read-access r1a8:u cs:k instructions:upp mem:4096 mem:0x1000/8:w \
                  mem:0x1000:x";
    // perf refuses the cache events that no CPU has.
    let is_impossible = |name: &str| {
        name.starts_with("L1-icache-store")
            || ["iTLB-", "branch-"].iter().any(|cache| {
                name.strip_prefix(cache).is_some_and(|rest| rest.starts_with(['s', 'p']))
            })
    };
    let names = Generic::all().map(Generic::name).filter(|name| !is_impossible(name));
    let names: Vec<_> = names.chain(others.split(' ').map(String::from)).collect();
    let root = tau_testkit::scratch();
    for name in names {
        let output =
            Command::new(&perf).args(["stat", "-vv", "-e", &name, "true"]).output().unwrap();
        let output = String::from_utf8_lossy(&output.stderr);
        let Some((_, attr)) = output.split_once("perf_event_attr:") else {
            panic!("{name}: {output}")
        };
        let field = |key: &str| {
            let lines = attr.lines().take_while(|line| !line.starts_with("---"));
            let Some(rest) =
                lines.map(str::trim).find_map(|line| line.strip_prefix(key)?.strip_prefix(' '))
            else {
                return 0;
            };
            let value = rest.split_whitespace().next().unwrap();
            value
                .strip_prefix("0x")
                .map_or_else(|| value.parse(), |x| u64::from_str_radix(x, 16))
                .unwrap()
        };
        let theirs = Attr {
            bp_type: field("bp_type") as u32,
            config1: field("{ bp_addr, config1 }"),
            config2: field("{ bp_len, config2 }"),
            flags: field("exclude_user") * flag::EXCLUDE_USER
                + field("exclude_kernel") * flag::EXCLUDE_KERNEL
                + field("exclude_hv") * flag::EXCLUDE_HV
                + flag::precise(field("precise_ip")),
            ..Attr::new(field("type") as u32, field("config") & 0xffff_ffff)
        };
        assert_eq!(
            Event::named(&name, &Machine::at(root.path())).unwrap().attrs,
            [theirs],
            "{name}"
        );
    }
}

#[test]
fn every_spelling_finds_its_event() {
    let root = tau_testkit::scratch();
    let machine = machine(root.path(), &SERVER);
    for (spelling, name, kind, config) in [
        ("PERF::Cycles", "cycles", kind::HARDWARE, 0),
        ("perf::PERF_COUNT_HW_BRANCH_MISSES:U", "branch-misses:u", kind::HARDWARE, 5),
        ("perf_count_sw_page_faults_maj", "major-faults", kind::SOFTWARE, 6),
        ("PERF_COUNT_HW_CACHE_LL:WRITE:MISS", "LLC-store-misses", kind::HW_CACHE, 0x1_0102),
        ("papi_tot_ins", "PAPI_TOT_INS", kind::HARDWARE, 1),
        ("Sched:Sched_Switch", "sched:sched_switch", kind::TRACEPOINT, 316),
        ("CPU/event=0x1C2,umask=3,edge/k", "cpu/event=0x1c2,umask=3,edge/k", 4, 0x1_0004_03c2),
        ("cpu/r1a8,name=Mine/", "Mine", 4, 0x1a8),
        ("mem-loads", "cpu/mem-loads/", 4, 0x1cd),
        ("cpu::mem-loads", "cpu/mem-loads/", 4, 0x1cd),
    ] {
        let event = Event::named(spelling, &machine).unwrap();
        assert_eq!(
            (&*event.name, event.attrs[0].kind, event.attrs[0].config),
            (name, kind, config)
        );
    }
    assert_eq!(Event::named("cpu/mem-loads,ldlat=30/", &machine).unwrap().attrs[0].config1, 30);
    assert!(Event::named("PAPI_TOT_INS", &machine).unwrap().is_user_only());
    assert!(!Event::named("PAPI_TOT_INS:uk", &machine).unwrap().is_user_only());
    for (name, why) in [
        ("cpu/umask=256/", "umask=256 does not fit in config:8-15"),
        ("cpu/colour=1/", "its terms: edge, event, ldlat, umask"),
        ("gpu/event=1/", "no PMU is named gpu"),
        ("energy-pkg", "counts for a whole socket"),
        ("mem:0x10:y", "mem:PLACE"),
        ("mem:NO_SUCH_STATIC:w", "no static or function named NO_SUCH_STATIC"),
        ("mem:fmt:x", "symbols named fmt"),
        ("sched:../../../id", "expected PMU/TERMS/"),
    ] {
        let refusal = Event::named(name, &machine).unwrap_err();
        assert!(refusal.text.contains(why), "{name}: {refusal}");
    }
}

#[test]
fn a_generic_event_is_opened_on_each_kind_of_core() {
    let root = tau_testkit::scratch();
    let cores = [
        ("cpu_atom/type", "10"),
        ("cpu_atom/cpus", "8-15"),
        ("cpu_core/type", "4"),
        ("cpu_core/cpus", "0-7"),
    ];
    let machine = machine(root.path(), &cores);
    let configs = |name| {
        Event::named(name, &machine).unwrap().attrs.iter().map(|a| a.config).collect::<Vec<_>>()
    };
    assert_eq!(configs("instructions"), [10 << 32 | 1, 4 << 32 | 1]);
    assert_eq!(configs("cpu_atom/instructions/"), [10 << 32 | 1]);
    assert_eq!(configs("faults"), [2]);
}

#[test]
fn colons_separate_wherever_they_are_not_part_of_a_name() {
    let root = tau_testkit::scratch();
    let machine = machine(root.path(), &SERVER);
    for (list, names) in [
        ("TIME:CPU_TIME:instructions:page-faults", "TIME CPU_TIME instructions page-faults"),
        (
            " TIME , cycles:u:sched:sched_switch||perf::cs:k,",
            "TIME cycles:u sched:sched_switch perf::cs:k",
        ),
        ("cpu/event=1,umask=2/u:TIME,cpu/edge/", "cpu/event=1,umask=2/u TIME cpu/edge/"),
        (
            "mem:0x10/8:w:cs,mem:0x20/4,cpu/edge,event=1/",
            "mem:0x10/8:w cs mem:0x20/4 cpu/edge,event=1/",
        ),
        ("PERF_COUNT_HW_CACHE_L1D:READ:MISS:TIME", "PERF_COUNT_HW_CACHE_L1D:READ:MISS TIME"),
        ("{cycles,instructions}", "cycles instructions"),
        ("TIME:no:such:PAPI_NO:u:PAPI_NONE:cs", "TIME no:such PAPI_NO:u PAPI_NONE cs"),
        ("cycles:u@f100:faults@10", "cycles:u@f100 faults@10"),
    ] {
        assert_eq!(split(list, &machine).join(" "), names);
    }
}

#[test]
fn a_metric_is_found_by_any_name_and_best_by_its_own() {
    let names = ["TIME", "cycles:u", "PAPI_TOT_CYC", "cycles", "instructions:u", "L1-dcache-loads"];
    let wanted =
        ["wall_time", "Cycles", "perf::cpu-cycles", "PAPI_TOT_INS", "PAPI_L1_DCA", "cycles:k"];
    assert_eq!(
        wanted.map(|name| position(names, name)),
        [Some(0), Some(3), Some(2), Some(4), None, None]
    );
}

#[test]
fn one_error_of_the_kernels_has_many_causes() {
    let root = tau_testkit::scratch();
    let (without_pmu, settings) = (machine(root.path(), &[]), root.path().join("proc/sys/kernel"));
    let why =
        |errno| Refusal::of(&std::io::Error::from_raw_os_error(errno), Family::Core, &without_pmu);
    std::fs::create_dir_all(&settings).unwrap();
    std::fs::write(settings.join("perf_event_paranoid"), "3\n").unwrap();
    if why(libc::ENOENT).cause == Cause::Filtered {
        return tau_testkit::skip("a seccomp filter blocks perf_event_open");
    }
    assert!(why(libc::EACCES).text.contains("perf_event_paranoid is 3"));
    let causes = [libc::EACCES, libc::ENOENT, libc::EMFILE].map(|errno| why(errno).cause);
    assert_eq!(causes, [Cause::NoPermission, Cause::NoPmu, Cause::Exhausted]);
    machine(root.path(), &SERVER);
    assert_eq!(why(libc::ENOENT).cause, Cause::Unsupported);
}

/// The unit mask and number of each of an event's terms, after its factor, as in `1*4f2e,-1*2424`.
fn codes(event: &Event) -> String {
    let terms = [(event.attrs[0], event.scale)].into_iter().chain(event.terms.clone());
    let code = |(attr, factor): (Attr, f64)| {
        assert_eq!((attr.kind, attr.flags), (kind::RAW, event.attrs[0].flags), "{}", event.name);
        format!("{factor}*{:x}", attr.config & 0xffff)
    };
    Vec::from_iter(terms.map(code)).join(",")
}

/// libpfm4 reads its settings once, so this test runs itself for each model of CPU.
#[test]
fn presets_count_what_papi_counts_on_the_cpu() {
    let models = [
        (
            "skl",
            "PAPI_L1_DCM=1*151 PAPI_TLB_DM=1*108,1*149 PAPI_BR_TKN=1*1c4,-1*10c4 \
             PAPI_DP_OPS=1*1c7,2*4c7,4*10c7,8*40c7 skl::l2_rqsts:miss=1*3f24",
        ),
        ("icx", "PAPI_LD_INS=1*81d0"),
        ("amd64_fam17h_zen2", "PAPI_L2_DCM=1*864 PAPI_FP_OPS=1*f03"),
    ];
    let Some(decode) = tau_testkit::tool("papi_decode") else { return };
    let Ok(model) = std::env::var("LIBPFM_FORCE_PMU") else {
        if tau_perf::pfm::Library::get().is_none() || !cfg!(target_arch = "x86_64") {
            return tau_testkit::skip("it needs libpfm4 for x86-64");
        }
        for (model, _) in models {
            let mut test = Command::new(std::env::current_exe().unwrap());
            tau_testkit::stdout_of(test.arg("presets_count_what").env("LIBPFM_FORCE_PMU", model));
        }
        return;
    };
    let root = tau_testkit::scratch();
    let machine = machine(root.path(), &SERVER);
    let (_, cases) = models.iter().find(|known| known.0 == model).unwrap();
    for (name, expected) in cases.split(' ').filter_map(|case| case.split_once('=')) {
        assert_eq!(codes(&Event::named(name, &machine).unwrap()), expected, "{name}");
        assert_eq!(split(&format!("TIME:{name}:cs"), &machine), ["TIME", name, "cs"]);
    }
    assert!(Event::named("PAPI_L2_DCMM", &machine).unwrap_err().text.contains("is PAPI_L2_DCM"));
    assert!(tau_perf::pfm::Library::get().unwrap().events().len() > 50);

    // PAPI itself lists each preset that it has here, with its native events at the line's end.
    let listed = tau_testkit::stdout_of(Command::new(decode).arg("-a"));
    if !listed.contains("PAPI_TOT_CYC") {
        return tau_testkit::skip("PAPI may not use perf events here");
    }
    let names: BTreeSet<_> = papi::Table::installed().unwrap().names().collect();
    for name in names.into_iter().filter(|&name| papi::common().all(|common| common.0 != name)) {
        let theirs = listed.lines().find(|line| line.split(',').next() == Some(name)).map(|line| {
            let natives = line.rsplit('"').next().unwrap().split(',').filter(|it| !it.is_empty());
            Vec::from_iter(natives.map(|it| Event::named(it, &machine).unwrap().attrs[0].config))
        });
        let theirs = theirs.filter(|natives| !natives.is_empty());
        let ours = Event::named(name, &machine).ok().map(|event| {
            let others = event.terms.iter().map(|term| &term.0);
            Vec::from_iter(event.attrs.iter().chain(others).map(|attr| attr.config))
        });
        // PAPI drops a preset that names one of the kernel's generic events while a model is forced.
        let is_generic =
            |it: &papi::Definition| it.name == name && it.to_string().contains("perf::");
        assert!(ours == theirs || papi::definitions().unwrap().iter().any(is_generic), "{name}");
    }
}

#[test]
fn every_formula_of_papis_is_read_and_arms_caches_are_its_own() {
    let Some(table) = papi::Table::installed() else { return tau_testkit::skip("it needs PAPI") };
    let models = table.0.lines().filter_map(|line| line.strip_prefix("CPU,"));
    // The Pentium 4 has presets that take one counter to tag events and another to count them.
    for model in models.filter(|model| !model.contains("Pentium4") && !model.contains("netburst")) {
        for preset in table.definitions(model) {
            assert!(!preset.terms.is_empty(), "{model}: {}", preset.name);
        }
    }
    let sum = |model, name| {
        table.definitions(model).iter().find(|it| it.name == name).map(ToString::to_string)
    };
    assert_eq!(sum("arm_ac53", "PAPI_L2_DCM").unwrap(), "L2D_CACHE_REFILL");
    assert_eq!(sum("arm_ac53", "PAPI_L3_TCM"), None);
    assert!(sum("skl", "PAPI_L2_DCM").unwrap().ends_with("LLC_REFERENCES - L2_RQSTS:CODE_RD_MISS"));
}

proptest! {
    #![proptest_config(crate::seeded(128))]

    #[test]
    fn known_names_come_back_from_any_list(
        picks in prop::collection::vec((0..1000usize, "(:u)?", "[,:|]"), 1..8),
    ) {
        let root = tau_testkit::scratch();
        let machine = machine(root.path(), &SERVER);
        let special = ["sched:sched_switch", "mem:0x10/8:w", "r1a8", "perf::cs"].map(String::from);
        let presets = ["PAPI_TOT_CYC", "PAPI_L1_DCM", "PAPI_BR_MSP"].map(String::from);
        let known: Vec<_> = Generic::all().map(Generic::name).take(14).chain(presets).chain(special).collect();
        let names: Vec<_> = picks.iter().map(|(i, mode, _)| format!("{}{mode}", known[i % known.len()])).collect();
        let list: String = names.iter().zip(&picks).map(|(name, pick)| format!("{name}{}", pick.2)).collect();
        prop_assert_eq!(split(&list, &machine), names);
    }

    #[test]
    fn no_text_makes_it_panic(list in "(mem|cpu|perf::|cycles|r|0x|[:,/|{}@=é uk1-]){0,12}") {
        let machine = Machine::this();
        split(&list, &machine).iter().for_each(|name| _ = Event::named(name, &machine));
    }
}
