// One sequence diagram, in SVG. Time runs down.
import type { Side } from "itls/lab";
import { inspect } from "../inspector/dialog.js";
import { isWireMessage } from "../inspector/messages.js";
import { svg } from "../ui/dom.js";
import { duration, plain } from "../ui/format.js";
import { type Axis, FOLD_HEIGHT } from "./axis.js";
import { type Box, overlap, type Placed, placeCaptions, shortName, sizeOf } from "./captions.js";
import type { Arrow, Caption, Lane } from "./lane.js";

const MARGIN = { top: 34, side: 12, bottom: 28 };
/** Captions keep this far from the lifelines, and may begin this far above the first arrow. */
const CAPTION = { inset: 10, headroom: 16 };
/** How far a lost packet is drawn. */
const LOST_AT = 0.6;
const FLAG = { width: 60, height: 18 };
const NARROW = 185;

interface Frame {
  readonly axis: Axis;
  readonly width: number;
  readonly x: Record<Side, number>;
}

/** An arrow's start, its length, and its angle in degrees. */
function geometry({ axis, x }: Frame, { from, sentMs, arrivesMs }: Arrow) {
  const dx = (from === "client" ? 1 : -1) * (x.server - x.client);
  const dy = axis.y(arrivesMs) - axis.y(sentMs);
  const start = `translate(${x[from]} ${axis.y(sentMs)})`;
  return { start, length: Math.hypot(dx, dy), angle: (Math.atan2(dy, dx) * 180) / Math.PI };
}

function drawArrow(frame: Frame, arrow: Arrow, isLate: boolean): SVGElement {
  const { start, length, angle } = geometry(frame, arrow);
  const end = arrow.lost ? length * LOST_AT : length - 1;
  const tip = arrow.lost ? `M${end - 4} -4l8 8m0 -8l-8 8` : `M${end} 0l-7 -3v6z`;
  const kinds = [
    "arrow",
    arrow.part,
    arrow.lost && "lost",
    arrow.retransmission && "resent",
    isLate && "late",
  ];
  return svg(
    "g",
    { class: kinds.filter(Boolean).join(" "), transform: `${start} rotate(${angle})` },
    svg("line", { x2: end }),
    (arrow.lost || arrow.part !== "ack") && svg("path", { d: tip }),
  );
}

/** Each name opens its own message. The keyboard, or a click elsewhere on the caption, opens the first. */
function drawCaption(lane: Lane, { caption, shown, tail, box, baseline }: Placed): SVGElement {
  const opener = (part: Caption["parts"][number] | undefined) => (event: Event) => {
    const isOtherKey = event instanceof KeyboardEvent && event.key !== "Enter" && event.key !== " ";
    if (isOtherKey || part === undefined || !isWireMessage(part)) return;
    event.preventDefault();
    event.stopPropagation();
    inspect(lane, part);
  };
  const names = shown.flatMap((part, i) => [
    i > 0 && ", ",
    svg("tspan", { click: opener(part) }, shortName(part)),
  ]);
  const label = svg("text", { x: box.left, y: baseline }, ...names, svg("tspan", { class: "tail" }, tail));
  const backing = svg("rect", {
    x: box.left - 2,
    y: box.top,
    width: box.right - box.left + 4,
    height: box.bottom - box.top,
    rx: 4,
  });
  if (!shown.some(isWireMessage)) return svg("g", { class: "caption quiet" }, backing, label);
  const open = opener(shown[0]);
  return svg(
    "g",
    {
      class: caption.arrow.arrivesMs > lane.firstReplyMs ? "caption quiet" : "caption",
      role: "button",
      tabindex: 0,
      "aria-label": label.textContent ?? "",
      click: open,
      keydown: open,
    },
    svg("title", {}, `${caption.parts.map(({ name }) => name).join(", ")} ${sizeOf(caption)}`),
    backing,
    label,
  );
}

function boxOfFold({ y }: Axis["folds"][number], width: number): Box {
  return { left: 0, right: width, top: y + 1, bottom: y + FOLD_HEIGHT - 1 };
}

/** A flag takes the place of its label. */
function drawFold(fold: Axis["folds"][number], width: number, flags: readonly Flag[]): SVGElement {
  const { y, idleMs } = fold;
  const text = `${duration(idleMs)} idle`;
  const isCovered = flags.some(({ box }) => overlap(box, boxOfFold(fold, width)));
  return svg(
    "g",
    {},
    svg("title", {}, text),
    svg("rect", { class: "fold", x: -2, y: y + 2, width: width + 4, height: FOLD_HEIGHT - 4 }),
    !isCovered && svg("text", { class: "remark", x: width / 2, y: y + 14, "text-anchor": "middle" }, text),
  );
}

function drawBackground({ axis, width, x }: Frame, lane: Lane, flags: readonly Flag[]): SVGElement[] {
  const setUpHeight = axis.y(lane.setUp.untilMs ?? 0);
  const band = { x: x.client, width: x.server - x.client };
  const { title, untilMs } = lane.setUp;
  const setUpText =
    untilMs === undefined ? title : `${width < NARROW ? "Set-up" : title} ${duration(untilMs)}`;
  return [
    svg("rect", { class: "set-up", ...band, height: setUpHeight }),
    ...axis.ticks.map((ms) => svg("path", { class: "grid", d: `M0 ${axis.y(ms)}h${width}` })),
    svg("text", { class: "remark", x: width / 2, y: -21, "text-anchor": "middle" }, setUpText),
    ...axis.folds.map((fold) => drawFold(fold, width, flags)),
    ...(["client", "server"] as const).map((side) =>
      svg("path", {
        class: side === "server" && lane.serverIsUnknown ? "lifeline unknown" : "lifeline",
        d: `M${x[side]} 0V${axis.y(axis.endMs)}`,
      }),
    ),
  ];
}

function drawBusy({ axis: { y }, x }: Frame, { side, fromMs, toMs }: Lane["busy"][number]): SVGElement {
  const box = { x: x[side] - 4, y: y(fromMs), width: 8, height: Math.max(1, y(toMs) - y(fromMs)), rx: 1.5 };
  return svg("rect", { class: "cpu", ...box }, svg("title", {}, `CPU: ${duration(toMs - fromMs)}`));
}

/** A line across the lane, with a label in its middle. */
interface Flag {
  readonly kind: "finish" | "finish stop";
  readonly text: string;
  readonly box: Box;
}

function flagsOf({ axis, width }: Frame, { firstReplyMs, stoppedMs = Infinity }: Lane): Flag[] {
  const flag = (kind: Flag["kind"], text: string, ms: number): Flag[] => {
    const [left, top] = [(width - FLAG.width) / 2, axis.y(ms) - FLAG.height / 2];
    const box = { left, right: left + FLAG.width, top, bottom: top + FLAG.height };
    return Number.isFinite(ms) ? [{ kind, text, box }] : [];
  };
  const reply = flag("finish", duration(firstReplyMs), firstReplyMs);
  const stop = flag("finish stop", "stopped", stoppedMs);
  // The lane's heading also says that it was stopped.
  return [...stop.filter(({ box }) => !reply.some((each) => overlap(each.box, box))), ...reply];
}

function drawFlag({ x, width }: Frame, { kind, text, box }: Flag): SVGElement {
  const y = box.top + FLAG.height / 2;
  return svg(
    "g",
    { class: kind },
    svg("line", { x1: x.client, x2: x.server, y1: y, y2: y }),
    svg("circle", { cx: x.client, cy: y, r: 5.5 }),
    svg("rect", { x: box.left, y: box.top, ...FLAG, rx: FLAG.height / 2 }),
    svg("text", { x: width / 2, y: y + 4, "text-anchor": "middle" }, text),
  );
}

function canvas(
  axis: Axis,
  width: number,
  attributes: Record<string, string>,
  parts: SVGElement[],
): SVGElement {
  const height = MARGIN.top + axis.y(axis.endMs) + MARGIN.bottom;
  return svg(
    "svg",
    { width, height, viewBox: `0 ${-MARGIN.top} ${width} ${height}`, ...attributes },
    ...parts,
  );
}

export function drawLane(lane: Lane, axis: Axis, width: number): SVGElement {
  const frame = { axis, width, x: { client: MARGIN.side, server: width - MARGIN.side } };
  // Losses are drawn last, so that nothing hides them.
  const arrows = lane.arrows
    .filter(({ arrivesMs }) => arrivesMs <= axis.endMs)
    .sort((a, b) => Number(a.lost ?? 0) - Number(b.lost ?? 0));
  const flags = flagsOf(frame, lane);
  const folds = axis.folds.map((fold) => boxOfFold(fold, width));
  const area = {
    left: frame.x.client + CAPTION.inset,
    right: frame.x.server - CAPTION.inset,
    top: -CAPTION.headroom,
    bottom: axis.y(axis.endMs) + MARGIN.bottom,
  };
  const captions = placeCaptions(lane.captions, axis, area, [...folds, ...flags.map(({ box }) => box)]);
  return canvas(axis, width, { role: "group", "aria-label": `Messages of ${lane.title}` }, [
    ...drawBackground(frame, lane, flags),
    ...arrows.map((arrow) => drawArrow(frame, arrow, arrow.arrivesMs > lane.firstReplyMs)),
    ...lane.busy.map((work) => drawBusy(frame, work)),
    ...flags.map((flag) => drawFlag(frame, flag)),
    ...captions.map((caption) => drawCaption(lane, caption)),
  ]);
}

export function drawRuler(axis: Axis, width: number): SVGElement {
  const labels = axis.ticks.map((ms) =>
    svg(
      "text",
      { class: "remark", x: width - 4, y: axis.y(ms) + 4, "text-anchor": "end" },
      duration(ms, plain),
    ),
  );
  return canvas(axis, width, { class: "ruler", "aria-hidden": "true" }, labels);
}
