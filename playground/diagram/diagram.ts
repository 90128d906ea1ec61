// Lanes side by side on one time axis. Those that do not fit go on further rows, with the same axis.
import { html } from "../ui/dom.js";
import { redraw } from "../ui/redraw.js";
import { type Span, timeAxis } from "./axis.js";
import { drawLane, drawRuler } from "./draw-lane.js";
import type { Lane } from "./lane.js";

const RULER_WIDTH = 46;
const LANE_WIDTH = { least: 185, leastOnPhone: 125, most: 520 };

function spansOf({ arrows, busy, firstReplyMs, stoppedMs = Infinity, serverIsUnknown }: Lane): Span[] {
  // A gap is not idle if the server may be at work in it.
  const sinceMs = (ms: number): number => (serverIsUnknown ? 0 : ms);
  const isWaitedFor = (arrivesMs: number): boolean => arrivesMs <= firstReplyMs;
  return [
    ...arrows
      .filter(({ part, arrivesMs }) => part !== "ack" || isWaitedFor(arrivesMs))
      .map(({ sentMs, arrivesMs }): Span => [sinceMs(sentMs), arrivesMs]),
    ...busy.map(({ fromMs, toMs }): Span => [fromMs, toMs]),
    ...[firstReplyMs, stoppedMs].filter(Number.isFinite).map((ms): Span => [ms, ms]),
  ];
}

export class Diagram {
  readonly element = html("div", { class: "diagram" });
  readonly #height: number;
  #lanes: readonly Lane[] = [];
  #drawnWidth = 0;

  constructor(height: number) {
    this.#height = height;
    // In the next frame, because drawing changes the size that is observed.
    new ResizeObserver(() =>
      requestAnimationFrame(() => this.element.clientWidth !== this.#drawnWidth && this.#draw()),
    ).observe(this.element);
  }

  show(lanes: readonly Lane[]): void {
    this.#lanes = lanes;
    this.#draw();
  }

  /** Shows a line of text in place of any lanes. */
  showText(text: string): void {
    this.#lanes = [];
    this.element.style.gridTemplateColumns = "";
    this.element.replaceChildren(html("p", { class: "waiting" }, text));
  }

  #draw(): void {
    const lanes = this.#lanes;
    this.#drawnWidth = this.element.clientWidth;
    const room = this.#drawnWidth - RULER_WIDTH;
    if (room <= 0 || lanes.length === 0) return;
    const fitting = Math.max(
      Math.floor(room / LANE_WIDTH.least),
      room >= 2 * LANE_WIDTH.leastOnPhone ? 2 : 1,
    );
    const columns = Math.ceil(lanes.length / Math.ceil(lanes.length / fitting));
    const width = Math.min(LANE_WIDTH.most, Math.floor(room / columns));
    const axis = timeAxis(lanes.flatMap(spansOf), this.#height * (width < LANE_WIDTH.least ? 0.75 : 1));
    const cells = lanes.flatMap((lane, i) => {
      const ends = Object.values(lane.ends).map((name) => html("span", {}, name));
      const parts = [lane.heading, html("p", { class: "ends" }, ...ends), drawLane(lane, axis, width)];
      const cell = html("div", { class: "lane" }, ...parts);
      return i % columns === 0 ? [drawRuler(axis, RULER_WIDTH), cell] : [cell];
    });
    this.element.style.gridTemplateColumns = `${RULER_WIDTH}px repeat(${columns}, ${width}px)`;
    redraw(this.element, ...cells);
  }
}
