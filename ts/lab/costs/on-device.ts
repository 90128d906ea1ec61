// A run, with the client's times replaced by a small device's.
import { invalidArgument } from "../../errors.js";
import { type DeviceId, deviceMs } from "../devices.js";
import type { Fit } from "./fit.js";
import { HANDSHAKES, type HandshakeId, idFor } from "./handshakes.js";
import type { Costs } from "./report.js";
import type { Delivery } from "./services.js";

/** What was both measured in the run and counted on the device, and so says how much slower the device is. */
export const yardstickFor = (delivery: Delivery): HandshakeId | "one-pass" =>
  delivery === "one-way" ? "one-pass" : idFor("itls-full", delivery);

function slowdownOf(device: DeviceId, { handshakes, onePass }: Costs, delivery: Delivery): number {
  const id = yardstickFor(delivery);
  const measuredMs =
    onePass.find((each) => each.id === id)?.pairingMs.client ??
    handshakes.find((each) => each.id === id)?.client.totalMs;
  if (!measuredMs) {
    throw invalidArgument(
      `An estimate for ${device} needs a run that includes ${id}. Measure again with it.`,
    );
  }
  return (deviceMs(device, id === "one-pass" ? id : "full") as number) / measuredMs;
}

/** Only the times that the advice reads are changed. */
export function costsOnDevice(device: DeviceId, costs: Costs, delivery: Delivery): Costs {
  const factor = slowdownOf(device, costs, delivery);
  const slower = ({ perRecordUs, perByteNs, r2 }: Fit): Fit => ({
    perRecordUs: factor * perRecordUs,
    perByteNs: factor * perByteNs,
    r2,
  });
  return {
    ...costs,
    handshakes: costs.handshakes.map((cost) => {
      // Those with `yuan-li` or ML-KEM were not counted.
      const isCounted = !/\.(yuan-li|pq)$/.test(cost.id);
      const countedMs = isCounted ? deviceMs(device, HANDSHAKES[cost.id].mode) : undefined;
      const totalMs = countedMs ?? factor * cost.client.totalMs;
      return { ...cost, client: { ...cost.client, totalMs } };
    }),
    ciphers: costs.ciphers.map((cost) => ({ ...cost, seal: slower(cost.seal) })),
    onePass: costs.onePass.map((cost) => ({
      ...cost,
      pairingMs: { ...cost.pairingMs, client: factor * cost.pairingMs.client },
      streamMs: { ...cost.streamMs, client: factor * cost.streamMs.client },
      seal: slower(cost.seal),
    })),
  };
}
