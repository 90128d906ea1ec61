// What a sequence diagram shows, whether emulated or live.
import type { Side, Stretch, WireRecord } from "itls/lab";
import type { WireMessage } from "../inspector/messages.js";

export interface Arrow {
  readonly from: Side;
  readonly sentMs: number;
  readonly arrivesMs: number;
  readonly part: Stretch["part"] | "ack";
  readonly lost?: boolean;
  readonly retransmission?: boolean;
}

/** Names what begins to travel with an arrow. */
export interface Caption {
  readonly arrow: Arrow;
  /** The carrier's own messages have only a name. */
  readonly parts: readonly (WireMessage | { readonly name: string })[];
}

export interface Lane {
  readonly title: string;
  readonly heading: HTMLElement;
  readonly ends: Record<Side, string>;
  readonly arrows: readonly Arrow[];
  readonly captions: readonly Caption[];
  readonly busy: readonly { side: Side; fromMs: number; toMs: number }[];
  /** Without a time if the carrier has none. */
  readonly setUp: { readonly title: string; readonly untilMs?: number };
  readonly firstReplyMs: number;
  /** When a limit cut it short, if one did. */
  readonly stoppedMs?: number | undefined;
  readonly records: readonly WireRecord[];
  /** A real gateway's clock cannot be seen from here. */
  readonly serverIsUnknown?: boolean;
}
