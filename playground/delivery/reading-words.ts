// What became of the readings, in words.
import { counted } from "../ui/format.js";
import type { Reading } from "./run.js";

export const HEADINGS = ["Reading", "Sent", "Delivered", "Acknowledged"];

const times = (count: number): string => ["not yet", "once", "twice"][count] ?? `${count} times`;

/** One for each of the headings. */
export function cellsOf({ number, celsius, sends, deliveries, isAcknowledged }: Reading): string[] {
  const mark = deliveries.at(-1)?.redelivered ? ", marked" : "";
  return [
    `#${number}  ${celsius.toFixed(1)} °C`,
    times(sends),
    times(deliveries.length) + mark,
    isAcknowledged ? "✓ yes" : "not yet",
  ];
}

export function summaryOf(readings: readonly Reading[]): string {
  const count = (test: (reading: Reading) => boolean): number => readings.filter(test).length;
  const acknowledged = count(({ isAcknowledged }) => isAcknowledged);
  const resent = count(({ sends }) => sends > 1);
  const repeated = count(({ deliveries }) => deliveries.length > 1);
  const lost = count(({ isAcknowledged, deliveries }) => isAcknowledged && deliveries.length === 0);
  return (
    `${counted(readings.length, "reading")}: ${acknowledged} acknowledged, ${resent} sent again, ` +
    `${repeated} delivered again, ${lost} lost.`
  );
}
