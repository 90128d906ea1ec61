// Small devices that can stand in for the client. Their times are estimates: the instructions were counted in an
// emulator, by `npm run bench -- device`, and the clock and the cycles that an instruction takes are assumed.
import { choiceOption } from "../util/options.js";

export const DEVICES = {
  "cortex-m4": {
    title: "Cortex-M4",
    clockMHz: 64,
    cyclesPerInstruction: 1.5,
    /** In millions, for a whole connection under `sck`, and for a pair of names' first one-pass message. */
    instructions: { full: 51, ticket: 81, "clear full": 55, "clear ticket": 86, resumed: 3, "one-pass": 33 },
  },
} as const;

export type DeviceId = keyof typeof DEVICES;

export const DEVICE_IDS = /* @__PURE__ */ Object.keys(DEVICES) as DeviceId[];

export const deviceOption = (value: unknown): DeviceId | undefined =>
  choiceOption(value, "clientDevice", DEVICE_IDS);

/** The device's time for a mode under `sck` without ML-KEM, or undefined if its instructions were not counted. */
export function deviceMs(id: DeviceId, mode: string, hidesName = true): number | undefined {
  const { instructions, cyclesPerInstruction, clockMHz } = DEVICES[id];
  const counts: Record<string, number> = instructions;
  const millions = (hidesName ? undefined : counts[`clear ${mode}`]) ?? counts[mode];
  return millions && (1000 * millions * cyclesPerInstruction) / clockMHz;
}

/** What every report that uses a device says of it. */
export function describeDevice(id: DeviceId): string {
  const { title, clockMHz, cyclesPerInstruction } = DEVICES[id];
  return (
    `The client's time is an estimate for a ${title}, from instruction counts in an emulator, at ${clockMHz} MHz ` +
    `and ${cyclesPerInstruction} cycles an instruction. Modes that were not counted are scaled from this computer.`
  );
}
