// One sequence diagram, in SVG. Time runs down.
import type { Side } from "itls/lab";
import { inspect } from "../inspector/dialog.js";
import { svg } from "../ui/dom.js";
import { duration, plain } from "../ui/format.js";
import { type Axis, FOLD_HEIGHT } from "./axis.js";
import { fitted, joinCrowded, level, type Placed, sizeOf, spaced } from "./captions.js";
import type { Arrow, Lane } from "./lane.js";

const MARGIN = { top: 28, side: 12, bottom: 20 };
/** How far a lost packet is drawn. */
const LOST_AT = 0.6;
const FLAG_WIDTH = 60;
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

function drawCaption(frame: Frame, lane: Lane, { caption, drop }: Placed): SVGElement {
  const { start, length, angle } = geometry(frame, caption.arrow);
  const isClient = caption.arrow.from === "client";
  const { text, detail } = fitted(caption, length - 16);
  const description = `${caption.names.join(", ")} ${sizeOf(caption)}`.trim();

  const place = lane.serverIsUnknown
    ? { x: isClient ? 18 : -18, "text-anchor": isClient ? "start" : "end" }
    : { x: (isClient ? length : -length) / 2, "text-anchor": "middle" };

  const isLate = caption.arrow.arrivesMs > lane.firstReplyMs;
  const label = svg("text", { ...place, y: drop }, text, detail !== "" && svg("tspan", {}, ` ${detail}`));
  const transform = `${start} rotate(${isClient ? angle : angle - 180})`;
  const [first] = caption.records;
  if (first === undefined) return svg("g", { class: "caption quiet", transform }, label);
  const open = (event: Event): void => {
    if (event instanceof KeyboardEvent && event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    inspect(lane, first);
  };
  const button = {
    role: "button",
    tabindex: 0,
    "aria-label": label.textContent ?? "",
    click: open,
    keydown: open,
  };
  return svg(
    "g",
    { class: isLate ? "caption quiet" : "caption", transform, ...button },
    svg("title", {}, description),
    label,
  );
}

function drawBackground({ axis, width, x }: Frame, lane: Lane): SVGElement[] {
  const setUpHeight = axis.y(lane.setUp.untilMs ?? 0);
  const band = { x: x.client, width: x.server - x.client };
  const { title, untilMs } = lane.setUp;
  const setUpText =
    untilMs === undefined ? title : `${width < NARROW ? "Set-up" : title} ${duration(untilMs)}`;
  return [
    svg("rect", { class: "set-up", ...band, height: setUpHeight }),
    ...axis.ticks.map((ms) => svg("path", { class: "grid", d: `M0 ${axis.y(ms)}h${width}` })),
    svg("text", { class: "remark", x: width / 2, y: -15, "text-anchor": "middle" }, setUpText),
    ...axis.folds.flatMap(({ y, idleMs }) => [
      svg("rect", { class: "fold", x: -2, y: y + 2, width: width + 4, height: FOLD_HEIGHT - 4 }),
      svg(
        "text",
        { class: "remark", x: width / 2, y: y + 14, "text-anchor": "middle" },
        `${duration(idleMs)} idle`,
      ),
    ]),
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

function drawFinish({ axis, x }: Frame, { firstReplyMs: ms, serverIsUnknown }: Lane): SVGElement {
  const middle = (x.server - x.client) * (serverIsUnknown ? 0.5 : 1) - FLAG_WIDTH / 2 + 8;
  return svg(
    "g",
    { class: "finish", transform: `translate(${x.client} ${axis.y(ms)})` },
    svg("line", { x2: x.server - x.client }),
    svg("circle", { r: 5.5 }),
    svg("rect", { x: middle - FLAG_WIDTH / 2, y: -9, width: FLAG_WIDTH, height: 18, rx: 9 }),
    svg("text", { x: middle, y: 4, "text-anchor": "middle" }, duration(ms)),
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
  const joined = joinCrowded(lane.captions, axis);
  const captions = lane.serverIsUnknown ? level(joined) : spaced(joined, axis, lane.firstReplyMs);
  return canvas(axis, width, { role: "group", "aria-label": `Messages of ${lane.title}` }, [
    ...drawBackground(frame, lane),
    ...arrows.map((arrow) => drawArrow(frame, arrow, arrow.arrivesMs > lane.firstReplyMs)),
    ...lane.busy.map((work) => drawBusy(frame, work)),

    ...captions.map((caption) => drawCaption(frame, lane, caption)),
    ...(Number.isFinite(lane.firstReplyMs) ? [drawFinish(frame, lane)] : []),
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
