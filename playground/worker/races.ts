// The job behind Race and Bytes.
import { datagramScriptFor, type Race, type RaceOptions, race, raceDatagrams, summarize } from "itls/lab";
import { deviceOf, linkOf, type Settings } from "../settings/settings.js";
import { factsOf, type Variant } from "../settings/variants.js";
import { type Lead, leadOf } from "./lead.js";
import { cached, type Prepared, prepare } from "./recordings.js";

/** On UDP each seed is a real handshake. */
const TYPICAL_SEEDS = { tcp: 25, udp: 9 };
/** Races that have taken this long are shown before their medians are ready. */
const SLOW_MS = 500;

export interface Run extends Prepared {
  readonly variant: Variant;
  readonly race: Race;
  /** The time to first reply over other seeds, since one seed may be lucky. It may follow the rest. */
  typical?: { readonly seeds: number; readonly medianMs: number };
}

export interface Results {
  readonly runs: readonly Run[];
  /** Undefined if no contender had a reply. */
  readonly lead: Lead | undefined;
}

/** Gives what differs from seed to seed. */
async function racerFor(variant: Variant, settings: Settings) {
  const { client: clientName, server: serverName, carrier, retransmission, expectedRtt: rttMs } = settings;
  const { contender, scheme, isOnUdp } = factsOf(variant);
  const names = scheme === undefined ? {} : { clientName, serverName };
  const recordOptions = { scheme, ...names, clientDevice: deviceOf(settings) };
  const prepared = await prepare(contender, recordOptions, carrier, settings.cpu?.[variant]);
  if (!isOnUdp) return (options: RaceOptions) => ({ ...prepared, race: race(prepared.script, options) });
  const key = ["datagrams", variant, names, prepared.cpuTimes];
  const script = await cached(key, () => datagramScriptFor(prepared.recording, names));
  return (options: RaceOptions) => {
    const { recording, ...race } = raceDatagrams(script, { ...options, retransmission, rttMs });
    const stretches = recording.records.map(({ from, offset, title, part }) => ({
      from,
      offset,
      size: 1,
      title,
      part,
    }));
    return { ...prepared, recording, script: { steps: [], stretches }, race };
  };
}

/** `checkWanted` throws once nobody waits for the results. */
export async function runRaces(
  settings: Settings,
  report: (results: Results) => void,
  checkWanted: () => Promise<void>,
): Promise<Results> {
  const startedAt = performance.now();
  const { seed, clientSlowdown, serverSlowdown } = settings;
  const chosen = { link: linkOf(settings), seed, clientSlowdown, serverSlowdown };
  async function raceWith(variant: Variant, changes: RaceOptions) {
    await checkWanted();
    return (await racerFor(variant, settings))({ ...chosen, ...changes });
  }
  const timeWith = async (variant: Variant, changes: RaceOptions) =>
    (await raceWith(variant, changes)).race.firstReplyMs;

  const runs: Run[] = [];
  for (const variant of settings.contenders) runs.push({ ...(await raceWith(variant, {})), variant });
  const results = { runs, lead: await leadOf(runs, chosen.link, timeWith) };
  if (performance.now() - startedAt > SLOW_MS) report(results);
  for (const run of runs) {
    const seeds = TYPICAL_SEEDS[factsOf(run.variant).isOnUdp ? "udp" : "tcp"];
    const times: number[] = [];
    while (times.length < seeds) times.push(await timeWith(run.variant, { seed: times.length + 1 }));
    run.typical = { seeds, medianMs: summarize(times).median };
  }
  return results;
}
