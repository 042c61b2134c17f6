// The shapes of the parts that the Rust side sends. Times are in nanoseconds.

type Parts = {
  profile: Profile[];
  problems: Problem[];
  futures: Future[];
  matrix: Traffic;
  timeline: Outline;
  waits: Waits;
  comparison: Comparison[];
  scaling: Scaling;
  source: Database;
  samples: Sampled[];
  [sampledThread: `samples/${string}`]: Sampled[];
  [thread: `profile/${string}`]: Profile[];
  [levels: `${string}/levels`]: number[];
  [text: `source/${number}`]: string;
};

// The run: src/profile/facts.rs and src/parts.rs.

type Unit = "ns" | "count" | "bytes";
type Place = { file: string; line: number };
type Label = { name: string; function: string };
type Thread = { id: string; node: number; name: string; host: string };
type Problem = { kind: string; text: string };
type Finding = { topic: string; text: string; evidence: Record<string, string> };

type RunFunction = Place & {
  name: string;
  group: string;
  activity: "work" | "waiting" | "idle";
  root: boolean;
  cost: number;
};

type Run = {
  id: string;
  program: string;
  wall: number | null;
  overhead: number | null;
  processes: number;
  nodes: number;
  thread_count: number;
  location_count: number;
  facts: [string, string][];
  metadata: [string, string][];
  metrics: { name: string; unit: Unit; counted: number | null }[];
  default_metric: number;
  functions: RunFunction[];
  threads: Thread[];
  findings: Finding[];
};

// Figures in one metric: src/profile/figures.rs. A function is an index into `Run.functions`.

type Spread = Record<"count" | "min" | "mean" | "mean_of_all" | "max" | "deviation", number>;
type Cost = { calls: number; exclusive: number; inclusive: number };
type Mark = "partial" | "throttled" | "estimated" | "overhead" | "inclusive_at_least" | "no_call";

type Row = Cost & {
  function: number;
  name?: string;
  per_call: number | null;
  range: [number, number] | null;
  marks: Mark[];
  spread?: Spread;
  children: Row[];
};

type TreeNode = Cost & {
  parent: number | null;
  function: number;
  kind: "timer" | "recursive" | "cut";
};

type Profile = {
  total: number;
  rows: Row[];
  tree: TreeNode[];
  edges: (Cost & { caller: number; callee: number })[];
  events: ({ name: string } & Record<"count" | "min" | "mean" | "max" | "deviation", number>)[];
};

// src/samples.rs.

type Sampled = { name: string; unit: Unit; tree: SampledNode[] };
type SampledNode = Place &
  Label & {
    parent: number | null;
    kind: "timer" | "native" | "inlined" | "kernel" | "missing";
    module: string | null;
    samples: number;
    estimate: number;
    exclusive: number;
  };

// From tau-report.

type Pair = { from: number; to: number; messages: number; bytes: number };
/** Each end of a pair is the first of `block` ranks. */
type Traffic = { block: number; pairs: Pair[] };

type Future = { name: string } & Record<"p50" | "p99" | "ready", number | null> &
  Record<
    "calls" | "cancelled" | "polls" | "busy" | "suspended" | "longest_poll" | "slow_polls",
    number
  >;

type Estimate = { before: number; after: number; change: number };

type Change = {
  name: string;
  value: Estimate;
  share: number;
  calls: Estimate;
  kind: string;
  new_calls: { caller: { name: string }; calls: number } | null;
};

type Diff = {
  metric: { name: string; unit: Unit };
  before: string[];
  total: Estimate;
  wall: Estimate | null;
  verdict: "regression" | "improvement" | "unchanged" | "inconclusive" | "unmeasured";
  changes: Change[];
  unchanged: number;
  differences: { what: string; before: string[]; after: string[] }[];
};

type Comparison = {
  diff: Diff;
  tree: { parent: number | null; name: string; inclusive: number[]; exclusive: number[] }[];
};

type Loss = {
  name: string;
  path: string[];
  times: number[];
  lost: number;
  reason: "serial" | "uneven" | "grows" | "waiting";
};

type Scaling = {
  across: string;
  points: ({ run: string } & Record<"worker_count" | "wall" | "speed_up" | "efficiency", number>)[];
  losses: Loss[];
};

// The timeline: src/timeline.

type Lane = Thread & { depth: number; counters: string[] };

type Outline = {
  duration: number;
  events: number;
  lanes: Lane[];
  labels: Label[];
  kinds: { region: number; caller: number | null; recursive: boolean; resumed: boolean }[];
};

type SentWindow = {
  pixel: number;
  first: number;
  lanes: { slices: number[][]; pauses: number[]; arrows: number[]; counters: number[][] }[];
};

type WaitCause = {
  kind: string;
  lost: number;
  waiting_in: { name: string };
  call: string | null;
  causes: { name: string }[];
};

type PathShare = {
  name: string;
  on_path: number;
  share: number;
  most_gain: number | null;
};

type Bin = Record<"start" | "end" | "working" | "communicating" | "waiting" | "idle", number>;

type Waits = {
  findings: Finding[];
  kinds: { name: string; partner: number }[];
  causes: WaitCause[];
  path: PathShare[];
  utilisation: Bin[];
  matrix: Traffic | null;
};

// The program database of tau-source. Files and functions are named by their indices.

type SourceFunction = {
  path: string;
  file: number;
  line: number;
  end_line: number;
  generic: boolean;
  skipped: string | null;
  cost: Cost | null;
  instantiations: { name: string; cost: Cost }[];
};

type Trait = {
  path: string;
  file: number | null;
  line: number;
  supertraits: string[];
  implementors: { type: string; file: number; line: number }[];
};

type Database = {
  files: { path: string; module: string; lines: number }[];
  functions: SourceFunction[];
  traits: Trait[];
  calls: { caller: number; callee: number; guessed: boolean; calls: number | null }[];
};
