// The kinds of one-pass message, as handshakes.ts has the handshakes.

import type { BySide } from "../sides.js";
import type { Fit } from "./fit.js";
import { ESCROW, type Kit, NAMED, named, type Offer, type Options, when } from "./handshakes.js";
import type { Service } from "./services.js";

export type OnePassId = `one-pass${"" | "-segments"}${"" | ".ephemeral"}`;

export interface OnePass extends Offer<OnePassId> {
  /** Whether messages are the samples of a writer, with one tag for several. */
  readonly isSegmented: boolean;
  options(kit: Kit): Options;
}

export interface OnePassCost {
  readonly id: OnePassId;
  readonly title: string;
  /** What the first message between two names costs in each epoch, above a later one. */
  readonly pairingMs: BySide;
  /** With segments, what a stream costs above its samples. */
  readonly streamMs: BySide;
  readonly streamBytes: number;
  /** What each message adds to its data, on average. */
  readonly overheadBytes: number;
  readonly seal: Fit;
  readonly open: Fit;
}

function onePass(isSegmented: boolean, ephemeral: boolean): OnePass {
  return {
    id: `one-pass${isSegmented ? "-segments" : ""}${ephemeral ? ".ephemeral" : ""}`,
    title: `one-pass ${isSegmented ? "segments" : "messages"}${ephemeral ? ", ephemeral" : ""}`,
    delivery: "one-way",
    gives: [
      ...NAMED,
      "early-data",
      "first-contact",
      "no-client-state",
      ...when<Service>(ephemeral, "client-forward-secrecy"),
    ],
    cautions: [
      ESCROW,
      "Whoever has the gateway's key can forge any sender, and a sender never learns what arrived.",
      "When the store is new, call opener.acceptEarlierMessages() once.",
      ...when(
        isSegmented,
        "Send with sealer.writer(), and open with opener.reader(). A lost packet costs up to 4 samples.",
      ),
    ],
    isSegmented,
    options: (kit) => named(kit, ephemeral ? { ephemeral } : {}, { store: kit.input("store") }),
  };
}

function everyKind(): Record<OnePassId, OnePass> {
  const all = [false, true].flatMap((isSegmented) => [
    onePass(isSegmented, false),
    onePass(isSegmented, true),
  ]);
  return Object.fromEntries(all.map((each) => [each.id, each])) as Record<OnePassId, OnePass>;
}

export const ONE_PASS = /* @__PURE__ */ everyKind();

export const ONE_PASS_IDS = /* @__PURE__ */ Object.keys(ONE_PASS) as OnePassId[];
