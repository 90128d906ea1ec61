// The contenders' recordings, with CPU times from where --cpu says, and what every report says of them.

import { invalidArgument } from "../../errors.js";
import {
  type ContenderId,
  cpuTimesOf,
  type DeviceId,
  describeDevice,
  type Recording,
  record,
  withCpuTimes,
} from "../../lab/index.js";
import type { Scheme, Suite } from "../../options/algorithms.js";
import { readSavedReport } from "../saved-report.js";
import type { Progress } from "../terminal.js";
import type { Flags } from "./flags.js";

const FORMAT = "itls-simulation";
const VERSION = 1;
/** Enough that the median leaves out the runs in which the engine is still compiling. */
const TIMED_RUNS = 15;

export interface Method {
  readonly scheme: Scheme;
  readonly suite: Suite;
}

export interface Report extends Method {
  readonly format: typeof FORMAT;
  readonly version: typeof VERSION;
  readonly seeds: number;
  readonly cpu: "measured" | "none" | "fixed";
  readonly clientDevice: DeviceId | undefined;
  readonly clientSlowdown: number;
  readonly serverSlowdown: number;
  /** For each step, before any slow-down. */
  readonly cpuTimesMs: Partial<Record<ContenderId, number[]>>;
}

async function readCpuTimes(path: string, ids: readonly ContenderId[], method: Method) {
  const report = (await readSavedReport(
    path,
    "--cpu takes measured, none or a file.",
  )) as Partial<Report> | null;
  if (report?.format !== FORMAT) {
    throw invalidArgument(`${path} is not the output of itls simulate --json.`);
  }
  if (report.version !== VERSION) {
    throw invalidArgument(`${path} is in version ${report.version} of the format; this reads ${VERSION}.`);
  }
  if (report.scheme !== method.scheme || report.suite !== method.suite) {
    throw invalidArgument(
      `${path} has times for ${report.scheme} and ${report.suite}, not ${method.scheme} and ${method.suite}.`,
    );
  }
  const missing = ids.filter((id) => !report.cpuTimesMs?.[id]);
  if (missing.length > 0) {
    throw invalidArgument(`${path} has no CPU times for ${missing.join(", ")}.`);
  }
  return report.cpuTimesMs;
}

export async function recordAll(
  ids: readonly ContenderId[],
  { scheme, suite }: Method,
  { cpu: source, clientDevice, clientSlowdown, serverSlowdown, seeds }: Flags & { seeds: number },
  progress: Progress,
): Promise<{ recordings: Recording[]; report: Report }> {
  const cpu = source === "measured" || source === "none" ? source : "fixed";
  if (clientDevice !== undefined && cpu !== "measured") {
    throw invalidArgument("--client-device and --cpu each say what the CPU times are. Leave one out.");
  }
  const fixed = cpu === "fixed" ? await readCpuTimes(source, ids, { scheme, suite }) : undefined;
  const recordings: Recording[] = [];
  for (const id of ids) {
    progress.show(`recording ${id}`);
    const recording = await record(id, {
      scheme,
      suite,
      clientDevice,
      runs: cpu === "measured" ? TIMED_RUNS : 0,
    });
    // Measured times are used as they are printed, rounded, so that the output repeats from them exactly.
    recordings.push(withCpuTimes(recording, fixed?.[id] ?? cpuTimesOf(recording)));
  }
  const cpuTimesMs = Object.fromEntries(recordings.map((each) => [each.contender, cpuTimesOf(each)]));
  const settings = { scheme, suite, seeds, cpu, clientDevice, clientSlowdown, serverSlowdown } as const;
  return { recordings, report: { format: FORMAT, version: VERSION, ...settings, cpuTimesMs } };
}

export function describeMethod({
  scheme,
  suite,
  seeds,
  cpu,
  clientDevice,
  clientSlowdown,
  serverSlowdown,
}: Report): string {
  const source = { measured: "measured here", none: "left out", fixed: "from an earlier run" }[cpu];
  const slowdowns = cpu === "none" ? "" : `, client x${clientSlowdown}, server x${serverSlowdown}`;
  const estimate = clientDevice ? `\n${describeDevice(clientDevice)}` : "";
  return `${scheme}, ${suite}, ${seeds} ${seeds === 1 ? "seed" : "seeds"}; CPU time ${source}${slowdowns}${estimate}`;
}
