// Saved runs of Costs: reading one, saving one, and saying what it leaves out.
import { type Costs, checkCosts, type Delivery, HANDSHAKE_IDS, ONE_PASS_IDS } from "itls/lab";
import { suitesFor } from "../../ts/lab/costs/handshakes.js";
import { SUITES } from "../../ts/options/algorithms.js";
import { decodeText } from "../../ts/util/text.js";
import { download } from "../ui/export.js";

export async function readSaved(file: File): Promise<Costs> {
  const bytes = new Uint8Array(await file.arrayBuffer());
  let parsed: unknown;
  try {
    parsed = JSON.parse(decodeText(bytes));
  } catch {
    // checkCosts says what the file should be.
  }
  return checkCosts(parsed, `“${file.name}”`);
}

export function deliveriesIn({ handshakes, onePass }: Costs): Delivery[] {
  return [
    ...new Set(handshakes.map(({ delivery }) => delivery)),
    ...(onePass.length > 0 ? ["one-way" as const] : []),
  ];
}

/** Undefined if the run has every mode and cipher of this delivery. */
export function describeGaps({ handshakes, onePass }: Costs, delivery: Delivery): string | undefined {
  const share = (count: number, total: number, noun: string): string[] =>
    count < total ? [`${count} of the ${total} ${noun}`] : [];
  const own = handshakes.filter((each) => each.delivery === delivery);
  // Each handshake has one form on a stream and one on datagrams.
  const shares =
    delivery === "one-way"
      ? share(onePass.length, ONE_PASS_IDS.length, "modes")
      : [
          ...share(own.length, HANDSHAKE_IDS.length / 2, "modes"),
          ...share(own[0]?.suites.length ?? 0, suitesFor(delivery, SUITES).length, "ciphers"),
        ];
  return shares.length > 0
    ? `This run is partial: it has ${shares.join(" and ")}. One that it lacks may be cheaper.`
    : undefined;
}

/** The file's name says which deliveries it holds, and whether any of them is partial. */
export function saveRun(costs: Costs): void {
  const deliveries = deliveriesIn(costs);
  const isPartial = deliveries.some((delivery) => describeGaps(costs, delivery) !== undefined);
  const name = ["itls-costs", ...deliveries, ...(isPartial ? ["partial"] : [])].join("-");
  download(`${name}.json`, "application/json", JSON.stringify(costs));
}
