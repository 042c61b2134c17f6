// Generated from the Rust types by src/types.rs. Times are in nanoseconds.

type Parts = {
  run: Run;
  summary: RunSummary;
  problems: Array<Problem>;
  profile: Array<Profile>;
  tracks: Array<Profile>;
  [thread: `profile/${string}`]: Array<Profile>;
  futures: Array<AsyncRow>;
  memory: Array<MemorySpace>;
  [thread: `memory/${string}`]: Array<MemorySpace>;
  io: Io;
  [thread: `io/${string}`]: Io;
  slowest: Array<Latency>;
  waiting: Waiting;
  matrix: Traffic;
  samples: Sampled;
  [thread: `samples/${string}`]: Sampled;
  timeline: Outline;
  waits: Waits;
  [layer: `${string}/levels`]: Array<number>;
  [layer: `${string}/level/${number}`]: SentWindow;
  [range: `calls/totals/${string}`]: RangeTotals;
  comparison: Comparisons;
  scaling: Scaling;
  source: Database;
  [file: `source/${number}`]: string;
  lines: SampledLines;
  [file: `lines/${number}`]: string;
};

/**
 * A row of the `futures` part.
 */
type AsyncRow = { name: string, calls: number, cancelled: number, polls: number, slow_polls: number, busy: number, suspended: number, ready: number | null, p50: number | null, p99: number | null, longest_poll: number, };

/**
 * The shares of the threads' time between `start` and `end`.
 */
type Bin = { start: number, end: number, working: number, communicating: number, waiting: number, idle: number, };

/**
 * A function that made others wait.
 */
type Blame = { function: string, place: string,
/**
 * The ranks or threads that ran it, in words.
 */
who: string,
/**
 * The id of the thread that is most to blame, or empty.
 */
thread: string, time: number, share: number, };

/**
 * An edge of the call graph.
 */
type Call = { caller: number, callee: number,
/**
 * Whether the callee was only guessed from its name.
 */
guessed: boolean,
/**
 * How often the run made this call, if it was measured.
 */
calls: number | null, };

/**
 * How one function changed.
 */
type Change = { name: string,
/**
 * Its exclusive value.
 */
value: Estimate,
/**
 * The change as a share of the baseline's total.
 */
share: number, calls: Estimate, kind: string, new_calls: NewCalls | null, };

type Comparison = { metric: string, unit: Unit,
/**
 * The ids of the baseline's runs.
 */
baselines: Array<string>, total: Estimate, wall: Estimate | null, verdict: Verdict, changes: Array<Change>,
/**
 * How many functions changed too little to be listed.
 */
unchanged: number, tree: Array<SharedPath>, };

/**
 * The `comparison` part.
 */
type Comparisons = {
/**
 * One for each metric that all the runs have.
 */
by_metric: Array<Comparison>,
/**
 * Sentences on what else differs between the runs.
 */
notices: Array<string>, names: Names, };

/**
 * A number of calls, and their value without and with their callees.
 */
type Cost = { calls: number, exclusive: number, inclusive: number, };

/**
 * The `source` part. Files and functions are referred to by their indexes.
 */
type Database = {
/**
 * The path of each file within the workspace.
 */
files: Array<string>, functions: Array<SourceFunction>, timers: Array<TimerPlace>, traits: Array<Trait>, calls: Array<Call>, names: Names, };

/**
 * One device, as one process used it.
 */
type Device = { name: string, rank: number, utilisation: number, busy: number, idle: number, kernels: number, copies: number, to_device: number, to_host: number, };

/**
 * A host function's part in the devices' work, or in their idle time.
 */
type DeviceShare = { function: string,
/**
 * The kernel or copy that it launched. For idle time it is a remark, or empty.
 */
detail: string, time: number, share: number, };

/**
 * All calls from one function to another.
 */
type Edge = { caller: number, callee: number,
/**
 * As for a node.
 */
most_calls: number, calls: number, exclusive: number, inclusive: number, };

/**
 * A figure's mean in the baseline and its value in this run.
 */
type Estimate = { before: number, after: number, change: number, };

/**
 * Some advice, and the state of the page that shows its evidence.
 */
type Finding = { topic: string, text: string,
/**
 * Fields of `page/state.js`. All others are reset.
 */
evidence: { [key in string]: string }, };

type Fix = { saving: string, place: string, topic: string, text: string,
/**
 * Fields of `page/state.js`. All others are reset.
 */
evidence: { [key in string]: string }, };

/**
 * What was allocated at or below one call path.
 */
type HeldBelow = { parent: number | null, name: string, peak: number, end: number, allocated: number, allocations: number, };

/**
 * What one function allocated.
 */
type Holder = { name: string, place: string,
/**
 * Half the width of the 95% interval of the size at the peak.
 */
uncertainty: number, growth: number,
/**
 * The share of the bytes that was freed within a millisecond.
 */
short_lived: number, trend: string, peak: number, end: number, allocated: number, allocations: number, };

type Implementor = { name: string, file: number, line: number, };

type Instantiation = { name: string, cost: Cost, };

/**
 * Calls on files, sockets and pipes.
 */
type Io = {
/**
 * The command's sentences about the whole, and about what the figures lack.
 */
heading: Array<string>, notes: Array<string>, faults: Array<Finding>, files: Array<IoRow>, functions: Array<IoRow>, ranks: Array<IoRow>, sizes: Array<IoSizes>, };

/**
 * The calls on one file, of one function, or of one rank. What does not apply is empty.
 */
type IoRow = {
/**
 * For a function, the file that it spent the most time on.
 */
file: string,
/**
 * For a file, the function that spent the most time on it.
 */
function: string, place: string, ranks: string,
/**
 * How a file was used, if that was through MPI-IO.
 */
mpi: string, time: number, input_wait: number, reads: number, read: number, writes: number, written: number,
/**
 * In bytes a second.
 */
rate: number | null, syncs: number, opens: number, };

/**
 * The calls that moved at least `from` bytes, and fewer than those of the next row.
 */
type IoSizes = { from: number,
/**
 * Reads and writes of files, and then of all else.
 */
calls: [number, number, number, number], };

/**
 * A timer's name, and that of its function, by which the views select and colour it.
 */
type Label = { name: string, function: string, };

/**
 * A thread or track in the timeline.
 */
type Lane = { role: LaneRole,
/**
 * How many rows of calls it has.
 */
depth: number, counters: Array<string>, id: string, node: number, name: string, host: string, };

/**
 * How a lane's time counts in the profile of a range.
 */
type LaneRole = "main" | "worker" | "track";

/**
 * Rows of marks, as flat lists of numbers that `page/timeline/marks.js` decodes.
 */
type LaneWindow = { slices: Array<Array<MarkNumber>>, pauses: Array<MarkNumber>, arrows: Array<MarkNumber>, counters: Array<Array<MarkNumber>>, };

/**
 * How long the single calls of one function took.
 */
type Latency = { name: string,
/**
 * The median, p90 and p99, unless some calls were only counted.
 */
percentiles: [number | null, number | null, number | null],
/**
 * The start, the end and the calls of each bucket that has any.
 */
histogram: Array<[number, number, number]>,
/**
 * Why the longest call is not among the slowest, if it is not.
 */
note: string | null, slowest: Array<SlowCall>, };

/**
 * A call path that takes longer than perfect scaling allows.
 */
type Loss = { name: string, caller: string,
/**
 * Its time at each point.
 */
times: Array<number>, lost: number, reason: string, };

/**
 * A reason why a row's figures are not plain measurements.
 */
type Mark = "partial" | "throttled" | "estimated" | "overhead" | "inclusive_at_least" | "no_call";

/**
 * A JSON number that has no fraction where it needs none.
 */
type MarkNumber = number | number;

/**
 * One process's memory over time.
 */
type MemoryHistory = {
/**
 * As node.context.
 */
id: string, program: string, killed: boolean, peak: number, peak_at: number, end: number,
/**
 * The largest resident size, or 0 if that is unknown.
 */
resident: number, step: number,
/**
 * For each step, the largest size of the space and the largest resident size.
 */
steps: Array<[number, number]>, };

/**
 * The heap, or a device's memory.
 */
type MemorySpace = { name: string, exact: boolean,
/**
 * Whether the run is an interval of a longer one.
 */
interval: boolean,
/**
 * The command's sentences about the whole, and about what the figures lack.
 */
heading: Array<string>, notes: Array<string>, total: Sizes, functions: Array<Holder>,
/**
 * Parents come before their children.
 */
tree: Array<HeldBelow>,
/**
 * By falling peak.
 */
processes: Array<MemoryHistory>, process_count: number, };

type Metric = { name: string, unit: Unit,
/**
 * If its values are estimates, the share of the time for which it was counted.
 */
counted: number | null, };

/**
 * The short forms of a part's names. A name that is all head is left out.
 */
type Names = Array<[string, ShortName]>;

/**
 * The caller that adds the most calls, and how many it adds.
 */
type NewCalls = { caller: string, calls: number, };

type NodeKind = "timer" | "recursive" | "cut";

/**
 * The `timeline` part: all that the page needs to lay the lanes out.
 */
type Outline = {
/**
 * When it begins, since 1970 if the trace says so. All other times count from then.
 */
origin: number, duration: number, events: number, lanes: Array<Lane>, labels: Array<Label>, kinds: Array<SliceKind>, };

/**
 * What one rank sent to another.
 */
type Pair = { from: number, to: number, messages: number, bytes: number, };

/**
 * One function's part in the critical path.
 */
type PathShare = { name: string, on_path: number, share: number,
/**
 * How much shorter the run would be if it took no time.
 */
most_gain: number | null, };

/**
 * Something that went wrong while the run was recorded or read.
 */
type Problem = { kind: string, text: string, };

/**
 * Some threads' figures in one metric. A function is an index into the run's list of them.
 */
type Profile = {
/**
 * What shares refer to.
 */
total: number, rows: Array<Row>,
/**
 * Parents come before their children.
 */
tree: Array<TreeNode>, edges: Array<Edge>, events: Array<UserEvent>, };

/**
 * For each role of lane and each kind of slice, the slices begun in a range and the time covered.
 */
type RangeTotals = { main: Totals, worker: Totals, track: Totals, };

/**
 * A function, or one of its instantiations.
 */
type Row = { function: number,
/**
 * For an instantiation, its name.
 */
name?: string,
/**
 * Half the width of the 95% interval of the exclusive value, or 0 if that was measured.
 */
uncertainty: number, per_call: number | null,
/**
 * These three leave out the work that the calls launched.
 */
shortest_call: number | null, mean_call: number | null, longest_call: number | null, marks: Array<Mark>, spread?: Spread, children: Array<Row>, calls: number, exclusive: number, inclusive: number, };

/**
 * What the run was, and the lists that the other parts refer to.
 */
type Run = { id: string, program: string, wall: number | null, overhead: number | null, processes: number, nodes: number, thread_count: number, location_count: number, facts: Array<[string, string]>, metadata: Array<[string, string]>, metrics: Array<Metric>, default_metric: number, functions: Array<RunFunction>, threads: Array<Thread>, names: Names, };

type RunFunction = { name: string, file: string, line: number, group: string,
/**
 * Whether its time is left out of the total.
 */
idle: boolean, root: boolean,
/**
 * How well the number of its calls is known.
 */
count: "exact" | "at_least" | "unknown",
/**
 * Whether its time comes from looks or samples.
 */
estimated: boolean,
/**
 * Its exclusive value in the first metric. The costliest functions get the clearest colours.
 */
cost: number, instantiations: Array<string>, };

/**
 * What the overview says first.
 */
type RunSummary = {
/**
 * What became of a run that did not end normally, in sentences.
 */
ending: Array<string>,
/**
 * The things to fix, for each of the run's metrics.
 */
advice: Array<Array<Fix>>,
/**
 * Why the first metric has none.
 */
no_advice: string | null, notes: Array<string>, peak_memory: number | null, time_title: string,
/**
 * Each use of the wall time, with its nanoseconds and its share.
 */
time: Array<[string, number, number]>,
/**
 * Each efficiency, with its depth in the tree and its value.
 */
efficiencies: Array<[string, number, number]>, };

/**
 * The samples of one event, such as CPU time.
 */
type SampleSource = { name: string, unit: Unit,
/**
 * Parents come before their children.
 */
tree: Array<SampledNode>, };

/**
 * The samples of some threads.
 */
type Sampled = { sources: Array<SampleSource>, names: Names, };

type SampledFile = {
/**
 * Within the chosen folder, if it was found there.
 */
path: string, found: boolean,
/**
 * By falling estimate.
 */
lines: Array<SampledLine>, };

/**
 * The samples on one line of one function, with those in the system's libraries that it called.
 */
type SampledLine = { line: number, function: string, samples: number, estimate: number, };

/**
 * The `lines` part.
 */
type SampledLines = {
/**
 * The name of what was sampled.
 */
source: string, unit: Unit,
/**
 * What all samples stand for, with those whose line is unknown.
 */
total: number, files: Array<SampledFile>, names: Names, };

/**
 * A timer, or a line of a native function, on one call path.
 */
type SampledNode = { parent: number | null, kind: "timer" | "native" | "inlined" | "kernel" | "missing",
/**
 * The name of a native function ends with its line, where that is known.
 */
name: string,
/**
 * The function of the timer that it is, or that it ran in.
 */
function: string, file: string, line: number, module: string | null, samples: number,
/**
 * The inclusive value that the samples stand for.
 */
estimate: number, exclusive: number, };

type Scaling = {
/**
 * What the workers are: `ranks` or `threads`.
 */
across: string, points: Array<ScalingPoint>, losses: Array<Loss>, notices: Array<string>, names: Names, };

/**
 * The run that stands for one number of workers.
 */
type ScalingPoint = { run: string, workers: number, wall: number, speed_up: number, efficiency: number, };

/**
 * What some lanes hold in a range of time.
 */
type SentWindow = {
/**
 * Marks closer than this many nanoseconds are bundled.
 */
pixel: number, first: number, lanes: Array<LaneWindow>, };

/**
 * A call path in either run. Each pair is its mean value in the baseline and its value in this run.
 */
type SharedPath = { parent: number | null, name: string, inclusive: [number, number], exclusive: [number, number], };

/**
 * A name as its path, head and tail. The page cuts the path first and the tail last, since the
 * tail is what tells the name from similar ones.
 */
type ShortName = [string, string, string];

/**
 * The bytes that were live at the peak and at the end, and those that were allocated in all.
 */
type Sizes = { peak: number, end: number, allocated: number, allocations: number, };

/**
 * What a slice stands for. The time of each kind within a range is enough to give that range's
 * profile: a slice's time is taken from its caller's exclusive time, and added to its own inclusive time
 * unless the region is already open.
 */
type SliceKind = { region: number, caller: number | null,
/**
 * Whether its region is already open.
 */
recursive: boolean,
/**
 * Whether any instantiation of its function is already open.
 */
in_same_function: boolean,
/**
 * Whether it continues a call that was counted earlier.
 */
resumed: boolean, };

type SlowCall = { thread: string,
/**
 * When it began, since 1970.
 */
started: number, since_start: number, elapsed: number,
/**
 * `completed`, `cancelled` or `open`.
 */
ending: string, suspended: number,
/**
 * Outermost first.
 */
callers: Array<string>, fields: Array<[string, string]>,
/**
 * What it spent its time in, largest first: the time, any count of calls, and the name.
 */
parts: Array<[number, number | null, string]>, };

type SourceFunction = { path: string,
/**
 * The name of its timer. It is empty if it has none and another function's has its name.
 */
timer: string, file: number, line: number, end_line: number, generic: boolean,
/**
 * Why `cargo tau` does not time it.
 */
skipped: string | null, cost: Cost | null, instantiations: Array<Instantiation>, };

/**
 * A function's exclusive value over the threads that ran it.
 */
type Spread = { count: number, min: number, mean: number,
/**
 * The mean over all threads, including those that did not run it.
 */
mean_of_all: number, max: number, deviation: number, };

/**
 * A thread or a logical track.
 */
type Thread = { id: string, node: number, name: string, host: string, };

/**
 * Where one of the run's functions is. A `scope!` or a loop is inside a function of the source.
 */
type TimerPlace = { name: string, file: number, line: number, };

/**
 * The number of slices begun and the time covered, by kind.
 */
type Totals = Record<number, [number, number]>;

/**
 * The communication matrix.
 */
type Traffic = {
/**
 * Each end of a pair is the first of this many ranks.
 */
block: number, pairs: Array<Pair>, };

type Trait = { path: string,
/**
 * `None` if it is defined outside the workspace.
 */
file: number | null, line: number, supertraits: Array<string>, implementors: Array<Implementor>, };

type TreeNode = { parent: number | null, function: number, kind: NodeKind,
/**
 * If the calls on this path are an estimate, the most that they can be, and otherwise 0.
 */
most_calls: number, calls: number, exclusive: number, inclusive: number, };

/**
 * The unit of a metric.
 */
type Unit = "ns" | "count" | "bytes";

type UserEvent = { name: string, count: number, min: number, mean: number, max: number, deviation: number, };

type Verdict = "regression" | "improvement" | "unchanged" | "inconclusive" | "unmeasured";

/**
 * What a slice in the row of waits stands for.
 */
type WaitKind = { name: string, partner: number, };

/**
 * The waits of one function on one thing.
 */
type Waiter = { kind: string, function: string, place: string,
/**
 * The library's call inside the function, or empty.
 */
call: string,
/**
 * The name of the lock or the queue, or empty.
 */
object: string,
/**
 * The ranks or threads that waited, in words, or empty.
 */
who: string, waits: number,
/**
 * Summed over the threads that waited.
 */
time: number, still_waiting: number,
/**
 * Most first.
 */
causes: Array<Blame>,
/**
 * The start and the end in the timeline of a long wait of this kind for the main cause.
 */
example: [number, number] | null, };

/**
 * The waits of the profile.
 */
type Waiting = {
/**
 * The command's sentences about the whole.
 */
heading: Array<string>,
/**
 * For locks, channels, messages, and the work of other threads or devices.
 */
busy: Array<Waiter>,
/**
 * For a job or a signal.
 */
idle: Array<Waiter>, awaits: Array<Waiter>, devices: Array<Device>, device_work: Array<DeviceShare>, device_idle: Array<DeviceShare>, };

/**
 * The part `waits`.
 */
type Waits = { kinds: Array<WaitKind>,
/**
 * The main cause in a sentence, if there is one.
 */
heading: Array<string>, places: Array<Waiter>, path: Array<PathShare>, utilisation: Array<Bin>,
/**
 * The communication matrix, which the profiles that TAU writes beside a trace may lack.
 */
matrix: Traffic | null, };
