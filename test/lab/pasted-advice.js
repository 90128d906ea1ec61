// Runs the advice's code as a user who pastes it would.
import { HANDSHAKES } from "../../ts/lab/costs/handshakes.js";
import { certificateInputs } from "../../ts/lab/costs/kit.js";
import { Authority, MemoryStore } from "../../ts/node.js";

export const [CLIENT, REQUEST] = ["sensor-17", "21.5 C"];

const authority = await Authority.create({ domain: "plant.example", epochSeconds: 0 });
const key = crypto.getRandomValues(new Uint8Array(32));
const INPUTS = {
  clientKey: await authority.issue(CLIENT),
  gatewayKey: await authority.issue("gateway", { role: "server" }),
  gatewayName: "gateway",
  identity: CLIENT,
  key,
  pskTable: new Map([[CLIENT, key]]),
  request: REQUEST,
  port: 0,
};

/** Runs the code with only the inputs that its comments name. */
export function paste({ handshake, code }) {
  const { certificates } = HANDSHAKES[handshake] ?? {};
  const inputs = {
    ...INPUTS,
    store: new MemoryStore(),
    ...(certificates && certificateInputs(certificates.key)),
  };
  const names = [...code.matchAll(/^\/\/ (\w+): /gm)].map(([, name]) => name);
  const declared = [...code.matchAll(/^const (\w+)/gm)].map(([, name]) => name);
  const run = new Function(...names, `${code}\nreturn { ${declared} };`);
  return run(...names.map((name) => inputs[name]));
}
