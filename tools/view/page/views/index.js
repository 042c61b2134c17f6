// The list of views, in the order of their tabs and of the number keys that open them.

import { Compare } from "#views/compare";
import { Functions } from "#views/functions";
import { InputOutput } from "#views/io";
import { Memory } from "#views/memory";
import { Nodes } from "#views/nodes";
import { Overview } from "#views/overview";
import { Source } from "#views/source";
import { Timeline } from "#views/timeline";
import { CallTree } from "#views/tree";
import { WhoWaits } from "#views/waits";

/** The side panel links to the views that have `showsSelection`. A `shortcut` replaces the number key. */
export const VIEWS = [
  { key: "overview", title: "Overview", View: Overview },
  { key: "nodes", title: "Nodes", View: Nodes, showsSelection: true },
  { key: "functions", title: "Functions", View: Functions },
  { key: "tree", title: "Call tree", View: CallTree, showsSelection: true },
  { key: "timeline", title: "Timeline", View: Timeline, showsSelection: true },
  { key: "waits", title: "Waits", View: WhoWaits },
  { key: "memory", title: "Memory", View: Memory },
  { key: "io", title: "I/O", View: InputOutput },
  { key: "source", title: "Source", View: Source, showsSelection: true },
  { key: "compare", title: "Compare", View: Compare, shortcut: "c" },
];
