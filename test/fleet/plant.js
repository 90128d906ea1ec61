// An authority with its log and service, on a clock that the test moves.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { AuthorityService, createTokens, FleetLog } from "../../ts/fleet/index.js";
import { Authority, enrol } from "../../ts/node.js";
import { scratchFolder } from "../scripts/scratch.js";
import { EPOCH_MS } from "../support/fixtures.js";

/** Starts a day into the present epoch, and runs. */
export function movableClock() {
  let offset = Math.floor(Date.now() / EPOCH_MS) * EPOCH_MS + 86_400_000 - Date.now();
  const now = () => Date.now() + offset;
  return Object.assign(now, {
    advance: (ms) => {
      offset += ms;
    },
    epoch: () => Math.floor(now() / EPOCH_MS),
    /** To this long after the next epoch has begun. */
    enterNextEpoch: (ms) => now.advance((now.epoch() + 1) * EPOCH_MS + ms - now()),
  });
}

export async function startPlant(serviceOptions = {}) {
  const now = movableClock();
  const log = new FleetLog(join(scratchFolder(), "plant.log"));
  await log.append([]);
  const plant = {
    now,
    log,
    authority: await Authority.create({ domain: "plant.example" }),
    async token(name, options) {
      return (await createTokens(plant.authority, log, [name], { now, ...options }))[0].token;
    },
    async enrol(name, options) {
      return enrol(plant.url, { token: await plant.token(name, options), save() {} });
    },
    async rotate(options) {
      plant.authority = await plant.authority.rotate({ now, ...options });
      await plant.service.reload(plant.authority);
    },
    /** Moves the clock, with the service following at once. */
    async advance(ms) {
      now.advance(ms);
      await plant.service.reload(plant.authority);
    },
    async events() {
      const entries = [];
      await log.read(undefined, (entry) => entries.push(entry));
      return entries;
    },
  };
  plant.service = await AuthorityService.start({
    authority: plant.authority,
    log,
    now,
    port: 0,
    ...serviceOptions,
  });
  plant.url = plant.service.url;
  onTestFinished(() => plant.service.close());
  return plant;
}
