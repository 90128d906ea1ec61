// An authority with its log and service, on a clock that the test moves.
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { AuthorityService, createTokens, FleetLog } from "../../ts/fleet/index.js";
import { Authority, createRenewer, enrol } from "../../ts/node.js";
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
    /** Starts the service again on the same port, after `service.close()`. */
    async restart() {
      const port = Number(new URL(plant.url).port);
      plant.service = await AuthorityService.start({
        authority: plant.authority,
        log,
        now,
        ...serviceOptions,
        port,
      });
    },
    revoke: (name, range) => log.addRevocations([{ domain: "plant.example", name, ...range }]),
    /** Its `saved` has the text of each credential that it has saved, and `warnings` each message. */
    renewer(credential, { url = plant.url, ...options } = {}) {
      const [saved, warnings] = [[], []];
      const renewer = createRenewer(url, {
        credential,
        now,
        save: (each) => saved.push(each.export()),
        onWarning: ({ message }) => warnings.push(message),
        ...options,
      });
      onTestFinished(() => renewer.close());
      return Object.assign(renewer, { saved, warnings });
    },
    async events() {
      const entries = [];
      await log.read(undefined, (entry) => entry.event !== "start" && entries.push(entry));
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
