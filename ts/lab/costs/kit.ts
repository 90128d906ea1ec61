// The lab's own keys, as the inputs of a handshake's options.
import { Endpoint } from "../../endpoint/endpoint.js";
import { fromBase64 } from "../../util/bytes.js";
import { issueLabKey } from "../contenders.js";
import { LAB_KEYS } from "../keys.js";
import type { CertificateKey, Handshake, Kit } from "./handshakes.js";
import { COST_KEYS } from "./keys.js";

/** As short as can be, since records are priced apart. */
export const TOKEN = /* @__PURE__ */ new Uint8Array(1);

/** Each chain is the leaf and its CA, as in a race. */
export function certificateInputs(key: CertificateKey) {
  const { ca, client, server } = { ...LAB_KEYS, ...COST_KEYS }[key];
  return {
    servername: "gateway.plant.example",
    ca: fromBase64(ca),
    clientCert: [client.cert, ca].map(fromBase64),
    clientCertKey: fromBase64(client.key),
    gatewayCert: [server.cert, ca].map(fromBase64),
    gatewayCertKey: fromBase64(server.key),
  };
}

/** Loads what these handshakes need, and returns a function that gives each its kit. */
export async function loadKits(handshakes: readonly Handshake[]): Promise<(handshake?: Handshake) => Kit> {
  await Endpoint.load({
    certificates: handshakes.some(({ certificates }) => certificates),
    postQuantum: handshakes.some(({ classical }) => classical),
  });
  const common = {
    clientKey: await issueLabKey("sensor-17", "client"),
    gatewayKey: await issueLabKey("gateway", "server"),
    gatewayName: "gateway",
    identity: "sensor-17",
    key: new Uint8Array(32).fill(1),
    request: TOKEN,
  };
  return (handshake) => {
    const certificates = handshake?.certificates;
    const inputs: Record<string, unknown> = {
      ...common,
      ...(certificates && certificateInputs(certificates.key)),
    };
    return { input: (name) => inputs[name], findPsk: (terms) => ({ key: common.key, ...terms }) };
  };
}
