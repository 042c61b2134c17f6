// How runs with more and more threads or ranks scale.

import { colourOf } from "#colours";
import * as format from "#format";
import { html } from "#html";
import { matches } from "#search";
import { figure, name, selecting } from "#ui/columns";
import { Empty, Notices, Panel } from "#ui/widgets";
import { Plot } from "#ui/plot";
import { table } from "#ui/table";

/** How many of the paths that stop scaling get a line. */
const MAX_PLOTTED = 5;

/** @param {number} factor */
const times = (factor) => `${Number(factor.toFixed(2))}×`;

/** @param {Scaling} scaling */
function plots({ across, points, losses }) {
  const workers = points.map((point) => point.workers);
  /** @type {(field: "speed_up" | "efficiency", ideal: number[]) => import("#ui/plot").Series[]} */
  const against = (field, ideal) => [
    { name: "Ideal", colour: "var(--muted)", values: ideal, ideal: true },
    { name: "Measured", colour: "var(--accent)", values: points.map((point) => point[field]) },
  ];
  const paths = losses.filter((loss) => matches(loss.name)).slice(0, MAX_PLOTTED);
  /** @type {(label: string, series: import("#ui/plot").Series[], show: typeof times) => unknown} */
  const plot = (label, series, show) =>
    html`<${Panel} title=${label}><${Plot} noun=${across} ...${{ label, workers, series, show }} /><//>`;
  return html`<div class="plots">
    ${plot(
      "Speed-up",
      against(
        "speed_up",
        workers.map((count) => count / workers[0]),
      ),
      times,
    )}
    ${plot(
      "Efficiency",
      against(
        "efficiency",
        workers.map(() => 1),
      ),
      format.percent,
    )}
    ${plot(
      "Paths that stop scaling",
      paths.map(({ name, times }) => ({ name, colour: colourOf(name), values: times })),
      format.time,
    )}
  </div>`;
}

/** @param {Scaling | null} scaling */
export function scalingView(scaling) {
  if (!scaling) {
    return html`<${Empty} title="No runs to scale over" commands=${["tau view run-8 --scaling run-1 run-2 run-4"]}>
      Record the same problem on different numbers of threads or ranks, and name the other runs.
    <//>`;
  }
  const runs = table({
    label: "Runs",
    rows: scaling.points,
    sort: "Workers",
    columns: [
      { title: "Run", value: (point) => point.run, text: true },
      figure("Workers", (point) => point.workers, format.number),
      figure("Wall time", (point) => point.wall, format.time),
      figure("Speed-up", (point) => point.speed_up, times),
      figure("Efficiency", (point) => point.efficiency, format.percent),
    ],
  });
  const losses = table({
    label: "Losses",
    rows: scaling.losses.filter((loss) => matches(loss.name)),
    sort: "-Lost",
    ...selecting((/** @type {Loss} */ loss) => loss.name),
    columns: [
      name("Function", (loss) => loss.name),
      name("Called from", (loss) => loss.caller),
      figure(
        "Lost",
        (loss) => loss.lost,
        format.time,
        "Against perfect scaling, in the largest run",
      ),
      { title: "Why", value: (loss) => loss.reason, text: true, width: 180 },
    ],
  });
  return html`<${Notices} texts=${scaling.notices} />${plots(scaling)}
    <div class="below grows">
      <${Panel} title="Runs">${runs}<//><${Panel} title="Time lost" class="wide">${losses}<//>
    </div>`;
}
