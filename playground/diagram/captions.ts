// Fits the names of messages onto their arrows.
import { size } from "../ui/format.js";
import type { Axis } from "./axis.js";
import type { Caption } from "./lane.js";

const LINE_HEIGHT = 13;
const [OVER, UNDER] = [-5, 13];
const CHARACTER_WIDTH = 6;
/** Left out in this order when there is no room. */
const EXPENDABLE = [
  "EncryptedExtensions",
  "CertificateRequest",
  "CertificateVerify",
  "EndOfEarlyData",
  "Acceptance",
  "Finished",
  "NewSessionTicket",
  "ServerHello",
];

/** Joins the captions of one side that would be drawn over each other. */
export function joinCrowded(captions: readonly Caption[], { y }: Axis): Caption[] {
  const joined: Caption[] = [];
  for (const caption of captions) {
    const { from, sentMs } = caption.arrow;
    const index = joined.findLastIndex(({ arrow }) => arrow.from === from);
    const last = joined[index];
    if (last !== undefined && y(sentMs) - y(last.arrow.sentMs) < LINE_HEIGHT) {
      const names = [...new Set([...last.names, ...caption.names])];
      const arrow = last.records.length > 0 ? last.arrow : caption.arrow;
      joined[index] = { arrow, names, records: [...last.records, ...caption.records] };
    } else {
      joined.push(caption);
    }
  }
  return joined;
}

export function sizeOf({ records }: Caption): string {
  return records.length > 0 ? size(records.reduce((sum, { bytes }) => sum + bytes.length, 0)) : "";
}

/** The most that fits in `width` pixels. An ellipsis stands for what is left out. */
export function fitted(caption: Caption, width: number): { text: string; detail: string } {
  const detail = sizeOf(caption);
  let names = caption.names.map((name) => name.replace(", early", ""));
  const text = (): string => names.join(", ") + (names.length < caption.names.length ? "…" : "");
  const fits = (extra: number): boolean => (text().length + extra) * CHARACTER_WIDTH <= width;
  for (const name of EXPENDABLE) {
    if (!fits(detail.length + 1) && names.length > 1) names = names.filter((each) => each !== name);
  }
  while (!fits(0) && names.length > 1) names = names.slice(0, -1);
  return { text: text(), detail: fits(detail.length + 1) ? detail : "" };
}

export interface Placed {
  readonly caption: Caption;
  /** How far below its arrow's middle the text's baseline is. */
  readonly drop: number;
}

/**
 * Puts each caption over the middle of its arrow, or as much lower as it takes to clear the one before. The carrier's
 * own are left out when they are in the way. What comes after the reply goes under its arrow, clear of the finish.
 */
export function spaced(captions: readonly Caption[], { y }: Axis, firstReplyMs: number): Placed[] {
  const wanted = captions
    .map((caption) => {
      const { sentMs, arrivesMs } = caption.arrow;
      const drop = arrivesMs > firstReplyMs ? UNDER : OVER;
      return { caption, drop, at: (y(sentMs) + y(arrivesMs)) / 2 + drop };
    })
    .sort((a, b) => a.at - b.at);
  let free = -Infinity;
  return wanted.flatMap(({ caption, drop, at }, i) => {
    const room = (wanted[i + 1]?.at ?? Infinity) - Math.max(at, free);
    if (caption.records.length === 0 && (at < free || room < LINE_HEIGHT)) return [];
    const shift = Math.max(0, free - at);
    free = at + shift + LINE_HEIGHT;
    return { caption, drop: drop + shift };
  });
}

/** For level arrows, whose captions keep to their senders' ends and so do not meet. */
export function level(captions: readonly Caption[]): Placed[] {
  return captions.map((caption) => ({ caption, drop: OVER }));
}
