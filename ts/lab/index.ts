// itls/lab: real handshakes over emulated links, in virtual time. docs/lab.md has the method.

export { RETRANSMISSIONS } from "../engine/abi.js";
export { ATTACKS, type AttackId, type AttackOptions, attack, type Outcome } from "./attacks.js";
export { CARRIERS, type CarrierId, type Script, type Stretch, scriptFor } from "./carriers.js";
export { VirtualClock } from "./clock.js";
export {
  CONTENDER_IDS,
  CONTENDERS,
  type ContenderId,
  type ContenderOptions,
  DATAGRAM_CONTENDER_IDS,
  DATAGRAM_CONTENDERS,
  type DatagramContenderId,
  streamContender,
} from "./contenders.js";
export { type Advice, advise, type Candidate, type Choice } from "./costs/advise.js";
export type { CipherCost } from "./costs/ciphers.js";
export type { Fit } from "./costs/fit.js";
export { HANDSHAKE_IDS, type HandshakeId } from "./costs/handshakes.js";
export { type CostOptions, measureCosts } from "./costs/measure.js";
export { ONE_PASS_IDS, type OnePassCost, type OnePassId } from "./costs/one-pass.js";
export type { Split } from "./costs/parts.js";
export { type Costs, checkCosts, type HandshakeCost, type SuiteCost } from "./costs/report.js";
export { DELIVERIES, type Delivery, SERVICES, type Service, USUAL_SERVICES } from "./costs/services.js";
export type { Situation } from "./costs/situation.js";
export type { CostProgress } from "./costs/trial.js";
export type { DatagramRun } from "./datagram-run.js";
export { DEVICE_IDS, DEVICES, type DeviceId, describeDevice } from "./devices.js";
export {
  changeLink,
  DatagramLink,
  IDEAL_LINK,
  LINK_PRESETS,
  type LinkChanges,
  type LinkModel,
  linkModel,
  type Transit,
} from "./link.js";
export { type LossOptions, type LossPoint, SWEEP_LOSSES, sweepLoss } from "./loss-sweep.js";
export { PAPER_METHOD, PAPER_RUNS, PAPER_SIZES, PAPER_VALUES, type PaperValue } from "./paper.js";
export { energyOf, type Packet, type Power, type Race, type RaceOptions, race, type Stop } from "./race.js";
export {
  bytesOf,
  cpuTimesOf,
  type Milestone,
  type Recording,
  type RecordOptions,
  record,
  type Step,
  type WireRecord,
  withCpuTimes,
} from "./recording.js";
export type { Side } from "./sides.js";
export { type Summary, summarize } from "./statistics.js";
export {
  FIGURES,
  type Figure,
  type FigureNumber,
  pointsIn,
  SWEEP_MTUS,
  type SweepOptions,
  type SweepPoint,
  sweep,
} from "./sweeps.js";
export {
  type DatagramRace,
  type DatagramRaceOptions,
  type DatagramScript,
  datagramScriptFor,
  raceDatagrams,
} from "./udp-race.js";
