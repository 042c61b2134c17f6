//! The protocol against a simulated kernel, and the layout against the kernel's header.

use std::cell::Cell;
use std::mem::offset_of;

use super::*;

const WIDTH: u16 = 48;
const ALLOWED: u64 = BIT0_IS_DEPRECATED | USER_RDPMC | USER_TIME;

/// Keeps the true totals of an event, and publishes them as `perf_event_update_userpage` does. Its
/// cycle counter runs at 4 GHz.
#[derive(Default)]
struct Kernel {
    page: Page,
    registers: [Cell<u64>; 4],
    cycles: Cell<u64>,
    truth: Cell<Change>,
}

impl Kernel {
    fn new(capabilities: u64) -> Self {
        let kernel = Self { cycles: Cell::new(1 << 60), ..Self::default() };
        kernel.page.capabilities.set(capabilities);
        kernel.page.pmc_width.store(WIDTH, Relaxed);
        kernel.page.time_shift.store(31, Relaxed);
        kernel.page.time_mult.set(1 << 29);
        kernel
    }

    /// Gives the event a counter, which starts `period` below its overflow, or with 0 takes it away.
    fn schedule(&self, index: u32, period: u64) {
        let (page, truth) = (&self.page, self.truth.get());
        page.lock.set(page.lock.get().wrapping_add(2));
        page.index.set(index);
        page.offset.set(truth.count + if index > 0 { period } else { 0 });
        page.time_enabled.set(truth.enabled);
        page.time_running.set(truth.running);
        page.time_offset.set((self.cycles.get() / 4).wrapping_neg());
        self.registers.iter().for_each(|register| register.set(0xbad));
        if index > 0 {
            self.registers[index as usize - 1].set((1 << WIDTH) - period);
        }
    }

    fn run(&self, nanoseconds: u64, events: u64) {
        let mut truth = self.truth.get();
        self.cycles.set(self.cycles.get() + 4 * nanoseconds);
        truth.enabled += nanoseconds;
        if let Some(index) = self.page.index.get().checked_sub(1) {
            let register = &self.registers[index as usize];
            register.set((register.get() + events) % (1 << WIDTH));
            (truth.count, truth.running) = (truth.count + events, truth.running + nanoseconds);
        }
        self.truth.set(truth);
    }

    /// Reads the event, and lets `interrupt` happen just before the first read of a register.
    fn read(&self, interrupt: impl Fn()) -> Option<Change> {
        let is_first = Cell::new(true);
        let counter = |index: u32| {
            is_first.take().then(&interrupt);
            self.registers[index as usize].get()
        };
        self.page.read(true, counter, || self.cycles.get())
    }
}

#[test]
fn readings_are_true_whenever_the_kernel_moves_the_event() {
    let (kernel, state) = (Kernel::new(ALLOWED), Cell::new(1u64));
    let random = |below: u64| {
        state.set(state.get().wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
        (state.get() >> 16) % below
    };
    // Short periods let the register wrap, and long ones leave it far below zero.
    let shuffle = || kernel.schedule(random(5) as u32, 1 + random(2 << random(46)));
    let mut read = 0;
    for _ in 0..10_000 {
        (random(3) == 0).then(shuffle);
        kernel.run(random(1 << 30), random(1 << 32));
        let reading = kernel.read(|| _ = (random(3) == 0).then(shuffle));
        assert_eq!(reading, (kernel.page.index.get() > 0).then(|| kernel.truth.get()));
        read += usize::from(reading.is_some());
    }
    assert!(read > 5000, "{read}");
}

#[test]
fn the_kernel_is_asked_where_the_page_cannot_tell() {
    let reads = |capabilities, waited| {
        let kernel = Kernel::new(capabilities);
        kernel.run(waited, 0);
        kernel.schedule(1, 1000);
        kernel.run(50, 7);
        kernel.read(|| ()).map(|reading| reading.count)
    };
    assert_eq!(reads(ALLOWED, 10), Some(7));
    assert_eq!(reads(ALLOWED & !USER_RDPMC, 0), None);
    assert_eq!(reads(ALLOWED & !BIT0_IS_DEPRECATED, 0), None);
    assert_eq!(reads(ALLOWED & !USER_TIME, 0), Some(7));
    assert_eq!(reads(ALLOWED & !USER_TIME, 10), None);
}

#[test]
fn a_short_clock_may_wrap() {
    let kernel = Kernel::new(ALLOWED | USER_TIME_SHORT);
    kernel.cycles.set((1 << 56) - 400);
    kernel.page.time_cycles.set(kernel.cycles.get());
    kernel.page.time_mask.set((1 << 56) - 1);
    kernel.schedule(1, 1000);
    kernel.run(300, 7);
    kernel.cycles.set(800);
    assert_eq!(kernel.read(|| ()), Some(Change { count: 7, enabled: 300, running: 300 }));
}

#[test]
fn the_layout_is_that_of_the_kernels_header() {
    macro_rules! offsets {
        ($($field:ident)*) => { [$((stringify!($field), offset_of!(Page, $field))),*] };
    }
    let offsets = offsets!(lock index offset time_enabled time_running capabilities pmc_width
        time_shift time_mult time_offset time_zero size time_cycles time_mask);
    let bits = [
        ("bit0_is_deprecated", BIT0_IS_DEPRECATED),
        ("user_rdpmc", USER_RDPMC),
        ("user_time", USER_TIME),
        ("user_time_short", USER_TIME_SHORT),
    ];
    let checks = offsets.map(|(field, at)| format!("offsetof(P, {field}) == {at}")).into_iter();
    let bits = bits.map(|(name, bit)| format!("(P){{.cap_{name} = 1}}.capabilities == {bit}"));
    let source = format!(
        "#include <assert.h>\n#include <stddef.h>\n#include <linux/perf_event.h>\n\
         typedef struct perf_event_mmap_page P;\nint main(void) {{ {} }}",
        checks.chain(bits).map(|check| format!("assert(({check}));")).collect::<String>()
    );
    let folder = tau_testkit::scratch();
    std::fs::write(folder.path().join("check.c"), source).unwrap();
    let mut compile = tau_testkit::command("sh", folder.path());
    tau_testkit::stdout_of(compile.args(["-c", "cc check.c -o check && ./check"]));
}
