// Who waits for whom: for messages, barriers, locks, channels and devices.

import { part } from "#data";
import * as format from "#format";
import { html } from "#html";
import { matches } from "#search";
import { figure, name, selecting } from "#ui/columns";
import { table } from "#ui/table";
import { waiterTable } from "#ui/waiters";
import { Choice, chosen, Empty, Loading, Panel, Sentences } from "#ui/widgets";
import { Matrix, trafficOfRun } from "#views/matrix";

const NEEDS_TRACE = "To see who caused the waits that have no cause here, record with --trace.";

/** @type {(title: string, detail: string, rows: DeviceShare[], isEstimate: boolean) => unknown} */
function deviceShares(title, detail, rows, isEstimate) {
  const functionOf = (/** @type {DeviceShare} */ row) => row.function;
  return html`<${Panel} title=${title}>
    ${table({
      label: title,
      rows: rows.filter((row) => [row.function, row.detail].some(matches)),
      sort: "-Time",
      ...selecting(functionOf),
      columns: [
        name("Host function", functionOf),
        rows.some((row) => row.detail) && {
          title: detail,
          value: (row) => row.detail,
          text: true,
          least: 90,
        },
        figure("Share", (row) => row.share, format.percent),
        figure(
          "Time",
          (row) => row.time,
          (time) => format.estimate(format.time(time), isEstimate),
        ),
      ],
    })}
  <//>`;
}

/** @param {Waiting} waiting */
function devices({ devices, device_idle, device_work }) {
  const each = table({
    label: "Devices",
    rows: devices,
    main: true,
    sort: "Used",
    columns: [
      { title: "Device", value: (row) => row.name, text: true },
      figure("Rank", (row) => row.rank),
      figure("Used", (row) => row.utilisation, format.percent, "From its first work to its last"),
      figure("Busy", (row) => row.busy, format.time),
      figure("Idle", (row) => row.idle, format.time),
      figure("Kernels", (row) => row.kernels),
      figure("Copies", (row) => row.copies),
      figure("To device", (row) => row.to_device, format.bytes),
      figure("To host", (row) => row.to_host, format.bytes),
    ],
  });
  return html`${each}
    <div class="below grows">
      ${deviceShares("Idle while the host ran", "Remark", device_idle, true)}
      ${deviceShares("Busy with", "Kernel or copy", device_work, false)}
    </div>`;
}

/**
 * @param {keyof ReturnType<typeof tabsOf>} tab
 * @param {Waiting} waiting
 * @param {Waits | null} traced
 */
function content(tab, waiting, traced) {
  if (tab === "devices") return devices(waiting);
  const waiters = tab === "trace" ? (traced?.places ?? []) : waiting[/** @type {"busy"} */ (tab)];
  const texts = tab === "trace" ? traced?.heading : tab === "busy" && waiting.heading;
  const lacksCauses = tab === "busy" && !traced && waiters.some((one) => !one.who);
  return html`<${Sentences} texts=${texts || []} notes=${lacksCauses ? [NEEDS_TRACE] : []} />
    ${waiterTable("Waits", waiters, { hasTrace: traced !== null })}`;
}

/**
 * The title of each tab that has something to show.
 * @param {Waiting} waiting
 * @param {Waits | null} traced
 * @param {Traffic | null} traffic
 */
const tabsOf = ({ busy, idle, awaits, devices }, traced, traffic) => ({
  trace: Boolean(traced?.places.length || traced?.heading.length) && "From the trace",
  busy: busy.length > 0 && (traced?.places.length ? "From the profile" : "Waiting"),
  idle: idle.length > 0 && "Idle",
  awaits: awaits.length > 0 && "Awaits",
  devices: devices.length > 0 && "Devices",
  bytes: traffic && "Bytes sent",
  messages: traffic && "Messages",
});

export function WhoWaits() {
  const [waiting, traced, traffic] = [part("waiting"), part("waits"), trafficOfRun()];
  if (!waiting || traced === undefined || traffic === undefined) return html`<${Loading} />`;
  const titles = Object.entries(tabsOf(waiting, traced, traffic)).filter(([, title]) => title);
  if (titles.length === 0) {
    const commands = ["tau run -- ./app", "mpirun -np 4 tau run --trace -- ./app"];
    return html`<${Empty} title="No waits" commands=${waiting.heading.length ? undefined : commands}>
      ${waiting.heading.join(" ") || "This run holds none. These commands record waits for locks, channels, threads and messages."}
    <//>`;
  }
  const tabs = Object.fromEntries(titles);
  const tab = /** @type {keyof ReturnType<typeof tabsOf>} */ (
    chosen("tab", /** @type {Record<string, string>} */ (tabs))
  );
  const choice = html`<${Choice} field="tab" choices=${tabs} />`;
  if (tab === "bytes" || tab === "messages")
    return html`<${Matrix} ...${{ traffic, tab, choice }} />`;
  return html`<div class="toolbar">${choice}<span class="muted">All threads</span></div>
    ${content(tab, waiting, traced)}`;
}
