// Fits the names of messages beside their arrows, so that none covers another.
import { isWireMessage } from "../inspector/messages.js";
import { size } from "../ui/format.js";
import type { Axis } from "./axis.js";
import type { Caption } from "./lane.js";

/** A line of text reaches this far above and below its baseline. */
const [ASCENT, DESCENT] = [11, 4];
const LINE_HEIGHT = ASCENT + DESCENT;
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

export interface Box {
  readonly left: number;
  readonly right: number;
  readonly top: number;
  readonly bottom: number;
}

export interface Placed {
  readonly caption: Caption;
  /** The parts that there is room to name. */
  readonly shown: Caption["parts"];
  /** An ellipsis for the other parts, and the size, if that fits. */
  readonly tail: string;
  readonly box: Box;
  readonly baseline: number;
}

let context: OffscreenCanvasRenderingContext2D | undefined;

/** In the diagram's font, which diagram.css sets. */
function widthOf(text: string): number {
  if (context === undefined) {
    context = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
    context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  }
  return context.measureText(text).width;
}

export const shortName = ({ name }: { name: string }): string => name.replace(", early", "");

const hasMessages = ({ parts }: Caption): boolean => parts.some(isWireMessage);

export function sizeOf({ parts }: Caption): string {
  const records = [...new Set(parts.filter(isWireMessage).map(({ record }) => record))];
  return records.length > 0 ? size(records.reduce((sum, { bytes }) => sum + bytes.length, 0)) : "";
}

/** Joins the captions of one side that are less than a line apart. The carrier's own give way to messages. */
function joinCrowded(captions: readonly Caption[], { y }: Axis): Caption[] {
  const joined: Caption[] = [];
  for (const caption of captions) {
    const { from, sentMs } = caption.arrow;
    const index = joined.findLastIndex(({ arrow }) => arrow.from === from);
    const last = joined[index];
    if (last === undefined || y(sentMs) - y(last.arrow.sentMs) >= LINE_HEIGHT) {
      joined.push(caption);
    } else if (hasMessages(caption)) {
      joined[index] = hasMessages(last) ? { ...last, parts: [...last.parts, ...caption.parts] } : caption;
    }
  }
  return joined;
}

/** The most of a caption that fits in `room` pixels. */
function fitted(caption: Caption, room: number): Pick<Placed, "shown" | "tail"> & { width: number } {
  const all = caption.parts.filter(
    (part, i, parts) => parts.findIndex(({ name }) => name === part.name) === i,
  );
  const detail = ` ${sizeOf(caption)}`.trimEnd();
  let shown = all;
  const ellipsis = (): string => (shown.length < all.length ? "…" : "");
  const widthWith = (extra: string): number => widthOf(shown.map(shortName).join(", ") + ellipsis() + extra);
  for (const name of EXPENDABLE) {
    if (widthWith(detail) > room && shown.length > 1) shown = shown.filter((part) => part.name !== name);
  }
  while (widthWith("") > room && shown.length > 1) shown = shown.slice(0, -1);
  const extra = widthWith(detail) <= room ? detail : "";
  return { shown, tail: ellipsis() + extra, width: widthWith(extra) };
}

export const overlap = (a: Box, b: Box): boolean =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/**
 * Puts each caption, level, on the middle of its arrow. An arrow that is itself level has it above, at its sender's
 * side. If something is in the way, a message takes the nearest free place that keeps its side's order, and a caption
 * of the carrier's is left out.
 */
export function placeCaptions(
  captions: readonly Caption[],
  axis: Axis,
  area: Box,
  obstacles: readonly Box[],
): Placed[] {
  const taken = [...obstacles];
  const lowest = { client: -Infinity, server: -Infinity };
  const [first, last] = [area.top + ASCENT, area.bottom - DESCENT];
  const baselines = Array.from({ length: last - first + 1 }, (_, i) => first + i);
  const joined = joinCrowded(captions, axis).sort((a, b) => a.arrow.sentMs - b.arrow.sentMs);

  function place(caption: Caption): Placed[] {
    const { from, sentMs, arrivesMs } = caption.arrow;
    const { width, ...text } = fitted(caption, area.right - area.left);
    const isLevel = axis.y(arrivesMs) - axis.y(sentMs) < LINE_HEIGHT / 2;
    const spare = area.right - area.left - width;
    const left = area.left + (!isLevel ? spare / 2 : from === "client" ? 0 : spare);
    const wanted = (axis.y(sentMs) + axis.y(arrivesMs)) / 2 + (isLevel ? -DESCENT - 1 : DESCENT);
    const boxAt = (y: number): Box => ({ left, right: left + width, top: y - ASCENT, bottom: y + DESCENT });
    const free = baselines
      .filter((y) => hasMessages(caption) || Math.abs(y - wanted) < DESCENT)
      .filter((y) => !taken.some((box) => overlap(box, boxAt(y))))
      .sort((a, b) => Math.abs(a - wanted) - Math.abs(b - wanted));
    const baseline = free.find((y) => y > lowest[from]) ?? free[0];
    if (baseline === undefined) return [];
    lowest[from] = baseline;
    taken.push(boxAt(baseline));
    return [{ caption, ...text, box: boxAt(baseline), baseline }];
  }

  return [...joined.filter(hasMessages), ...joined.filter((each) => !hasMessages(each))].flatMap(place);
}
