//! Times the program's calls into the driver, and records its launches and waits.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ffi::c_void;
use std::mem::ManuallyDrop;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use tau::__private::adapter::device::{Done, Launch, Wait};
use tau::__private::adapter::{self, Definition, Kind, LibraryFunction, Paradigm, Token};
use tau_system::Once;

use super::calls::{self, Action, Call, On, Sends};
use super::cupti::{Cupti, Failure, Subscriber};
use super::hidden_waits::{self, BLOCKED, LEAST_BACKLOG};
use super::launches::{LAUNCHES, Launched};
use super::layout::{self, Field, callback};
use super::memory;
use super::order::{Order, Stream};
use super::shared::{GROUP, HAS_ENDED, lock};
use crate::panics::contained;
use crate::ranges;

/// All ids of the driver's functions are below this.
const IDS: u32 = 2048;

/// A function of the driver, with its timer once it has been called.
type Timed = (Call, Once<LibraryFunction>);

/// The timed functions, by their ids.
static CALLS: Once<Vec<Option<Timed>>> = Once::new();
static ORDER: Mutex<Order> = Mutex::new(Order::new());

/// A call that has been entered.
#[derive(Default)]
struct Open {
    id: u32,
    token: Token,
    /// The end of the work that it launches.
    done: Done,
    /// If it may wait: from when, and for what.
    wait: Option<(Wait, Instant, Vec<Done>)>,
    outer: Option<Box<Open>>,
}

thread_local! {
    /// It has no destructor, because programs call CUDA from theirs.
    static OPEN: ManuallyDrop<Cell<Option<Box<Open>>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

pub fn start(cupti: &Cupti, subscriber: Subscriber) -> Result<(), Failure> {
    let call = |id| Some((calls::named(&cupti.name_of_call(id)?)?, Once::new()));
    let calls = CALLS.get_or_init(|| (0..IDS).map(call).collect());
    let mut ids = (0..).zip(calls).filter(|(_, call)| call.is_some());
    ids.try_for_each(|(id, _)| cupti.watch_call(subscriber, id))
}

pub extern "C" fn callback(_: *mut c_void, domain: u32, id: u32, data: *const c_void) {
    let Some(Some((call, timer))) = CALLS.get().and_then(|calls| calls.get(id as usize)) else {
        return;
    };
    if domain != layout::DRIVER_CALLS || HAS_ENDED.load(Relaxed) {
        return;
    }
    let data = Data { data, call: *call };
    contained(|| {
        let outer = OPEN.with(|open| open.take());
        let open = match (data.get(callback::SITE), outer) {
            (layout::ENTER, outer) => Some(Box::new(Open { id, outer, ..enter(data, timer) })),
            (_, Some(open)) if open.id == id => exit(data, *open),
            (_, other) => other,
        };
        OPEN.with(|cell| cell.set(open));
    });
}

/// What CUPTI says about one call of the driver. It is valid during the callback.
#[derive(Clone, Copy)]
struct Data {
    data: *const c_void,
    call: Call,
}

impl Data {
    fn get<T>(self, field: Field<T>) -> T {
        // SAFETY: callbacks for the driver's calls get a `CUpti_CallbackData`.
        unsafe { field.of(self.data) }
    }

    /// The argument at an offset that the call's [`Action`] states.
    fn argument<T>(self, offset: usize) -> T {
        // SAFETY: the test in `calls` checks each such offset against CUPTI's headers.
        unsafe { Field::at(offset).of(self.get(callback::ARGUMENTS)) }
    }

    /// The word that an argument points to, after the call has succeeded.
    fn result(self, offset: usize) -> usize {
        // SAFETY: the driver has just written it.
        unsafe { self.argument::<*const usize>(offset).read_unaligned() }
    }

    fn has_succeeded(self) -> bool {
        // SAFETY: at a call's exit this points to its `CUresult`.
        unsafe { self.get(callback::RESULT).as_ref() }.is_none_or(|&result| result == 0)
    }

    fn stream(self, on: On) -> Stream {
        let handle = match on {
            On::Default => 0,
            On::Argument(offset) => self.argument(offset),
            On::Config => match self.argument::<*const c_void>(0) {
                config if config.is_null() => 0,
                // SAFETY: the program passes a `CUlaunchConfig`, which the driver is about to read too.
                config => unsafe { layout::launch_config::STREAM.of(config) },
            },
        };
        let context = self.get(callback::CONTEXT);
        match (handle, self.call.is_per_thread) {
            (0, false) | (layout::LEGACY_STREAM, _) => Stream::Legacy(context),
            (0, true) | (layout::PER_THREAD_STREAM, _) => {
                Stream::PerThread(context, OPEN.with(|open| std::ptr::from_ref(open).addr()))
            }
            _ => Stream::Created(handle),
        }
    }
}

fn enter(data: Data, timer: &Once<LibraryFunction>) -> Open {
    let (Call { name, action, .. }, context) = (data.call, data.get(callback::CONTEXT));
    let define = |role| {
        let (timer, paradigm) = (Definition::new(Kind::Timer, name), Paradigm::Gpu);
        LibraryFunction::define(&Definition { groups: GROUP, paradigm, role, ..timer })
    };
    let token = action.role().map_or(0, |role| timer.get_or_init(|| define(role)).begin());
    let mut open = Open { token, ..Open::default() };
    hidden_waits::before_call(matches!(action, Action::QueryStream | Action::QueryEvent));
    if let Action::Free { .. } = action {
        memory::freed(data.argument(0));
    }
    let awaited = match action {
        Action::Launch(sends, on) => {
            let launch = Launch::here().sent();
            let (stream, mut order) = (data.stream(on), lock(&ORDER));
            let Some(after) = order.launch(stream, context, launch.done()) else { return open };
            let may_be_full = order.backlog(stream) >= LEAST_BACKLOG;
            drop(order);
            open.done = launch.done();
            let own = (open.done != 0).then_some(open.done);
            let may_wait = matches!(sends, Sends::Copy | Sends::BlockingCopy);
            let awaited = may_wait.then(|| after.iter().copied().chain(own).collect());
            lock(&LAUNCHES).add(data.get(callback::CORRELATION), Launched { launch, sends, after });
            awaited.or(may_be_full.then(Vec::new))
        }
        Action::WaitForStream | Action::QueryStream => {
            Some(lock(&ORDER).of_stream(data.stream(On::Argument(0)), context))
        }
        Action::WaitForEvent | Action::QueryEvent => Some(lock(&ORDER).of_event(data.argument(0))),
        Action::WaitForContext { is_named } => {
            let named = is_named.then(|| data.argument(0)).filter(|&named| named != 0);
            Some(lock(&ORDER).of_context(named.unwrap_or(context)))
        }
        Action::Free { waits: true } => Some(lock(&ORDER).of_context(context)),
        Action::Reset => Cupti::in_use().map(|cupti| cupti.flush(false)).and(None),
        _ => None,
    };
    open.wait = awaited.map(|awaited| (Wait::begin(), Instant::now(), awaited));
    open
}

/// Ends a call, and returns the one that it was made in.
fn exit(data: Data, open: Open) -> Option<Box<Open>> {
    let action = data.call.action;
    if let (Action::QueryStream | Action::QueryEvent, Some((wait, _, awaited))) =
        (action, &open.wait)
    {
        hidden_waits::after_query(*wait, awaited, data.has_succeeded());
    } else if data.has_succeeded() {
        open.wait.inspect(|(wait, began, awaited)| end_wait(data, *wait, *began, awaited));
        follow(data);
    } else if let Action::Launch(_, on) = action {
        let launched = lock(&LAUNCHES).take(data.get(callback::CORRELATION));
        launched
            .inspect(|launched| lock(&ORDER).cancel(data.stream(on), open.done, &launched.after));
    }
    ranges::end_call(open.token);
    // The block belongs to the caller, so this comes after the call's end.
    if let Action::Allocate { is_pitched } = action
        && data.has_succeeded()
    {
        let size = if is_pitched {
            data.result(8).saturating_mul(data.argument(24))
        } else {
            data.argument(8)
        };
        memory::allocated(data.get(callback::CONTEXT), data.result(0), size as u64);
    }
    open.outer
}

fn end_wait(data: Data, wait: Wait, began: Instant, awaited: &[Done]) {
    let action = data.call.action;
    if let Action::Launch(sends @ (Sends::Kernel | Sends::Graph | Sends::Fill), on) = action {
        let code = match (sends, on) {
            (Sends::Fill, _) => 0,
            (_, On::Config) => data.argument(8),
            _ => data.argument(0),
        };
        // Which work made room is not known yet. Readers take that which ended last.
        if hidden_waits::was_queue_full(code, began.elapsed()) {
            wait.end(&[]);
        }
        return;
    }
    // Neither of these need wait, and neither says that the earlier work has ended.
    let is_optional = matches!(action, Action::Launch(Sends::Copy, _) | Action::Free { .. });
    if is_optional && began.elapsed() < BLOCKED || awaited.is_empty() && adapter::is_tracing() {
        return;
    }
    wait.end(awaited);
    if !is_optional && !matches!(action, Action::Launch(..)) {
        lock(&ORDER).ended(awaited);
    }
}

/// Follows what a call that has succeeded does to streams and events.
fn follow(data: Data) {
    let (context, first) = (data.get(callback::CONTEXT), || data.stream(On::Argument(0)));
    match data.call.action {
        Action::RecordEvent(on) => {
            lock(&ORDER).record_event(data.argument(0), data.stream(on), context)
        }
        Action::MakeStreamWait => lock(&ORDER).make_wait(first(), context, data.argument(8)),
        Action::CreateStream => {
            let is_blocking = data.argument::<u32>(8) & layout::NON_BLOCKING == 0;
            lock(&ORDER).create(Stream::Created(data.result(0)), context, is_blocking);
        }
        Action::DestroyStream => lock(&ORDER).destroy(first()),
        Action::DestroyEvent => lock(&ORDER).destroy_event(data.argument(0)),
        Action::BeginCapture => lock(&ORDER).begin_capture(first(), context),
        Action::EndCapture => lock(&ORDER).end_capture(first()),
        _ => {}
    }
}
