// The place for a view's charts. The code that draws them is downloaded late, so that the first view does not wait for it.
import { html } from "../ui/dom.js";

type Drawing = typeof import("./sweep-chart.js");

let loading: Promise<Drawing> | undefined;
let failures = 0;

/** A browser remembers that a module's URL failed, so each try has a URL of its own. */
function loadDrawing(): Promise<Drawing> {
  loading ??= import(new URL(`charts.js?try=${failures}`, document.baseURI).href).catch((error) => {
    loading = undefined;
    failures++;
    throw error;
  });
  return loading;
}

export class Charts {
  readonly element: HTMLElement;
  readonly #canvases: HTMLCanvasElement[];
  readonly #charts: HTMLElement;
  readonly #problem = html("p", { class: "problem", role: "alert" });

  constructor(titles: readonly string[]) {
    this.#canvases = titles.map((title) =>
      html("canvas", { role: "img", "aria-label": `${title}. The table “Every point” has the values.` }),
    );
    const charts = titles.map((title, i) =>
      html("div", {}, html("h3", {}, title), html("div", { class: "chart" }, this.#canvases[i])),
    );
    this.#charts = html("div", { class: "charts" }, ...charts);
    this.element = html("div", {}, this.#problem, this.#charts);
  }

  /** Calls `drawOne` for each canvas once the code is here. Nothing else waits for that. */
  async draw(drawOne: (drawing: Drawing, canvas: HTMLCanvasElement, index: number) => void): Promise<void> {
    const drawing = await loadDrawing().catch(() => undefined);
    this.#charts.hidden = drawing === undefined;
    this.#problem.textContent = drawing
      ? ""
      : "The charts could not be downloaded. The tables have every value, and “Run again” tries once more.";
    for (const [i, canvas] of this.#canvases.entries()) if (drawing) drawOne(drawing, canvas, i);
  }
}
