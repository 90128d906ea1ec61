// Small pieces that several views show.
import { type Child, html } from "./dom.js";

export function button(label: string, click: () => void, kind?: "primary"): HTMLButtonElement {
  return html("button", { type: "button", class: kind, click }, label);
}

export function hint(...children: Child[]): HTMLElement {
  return html("p", { class: "hint" }, ...children);
}

export function panel(title: string, ...children: Child[]): HTMLElement {
  return html("section", { class: "panel" }, html("h2", {}, title), ...children);
}

export function folded(title: string, content: Child): HTMLDetailsElement {
  return html("details", {}, html("summary", {}, title), content);
}

/** Labels by the class of their swatch. */
export function legend(entries: Record<string, string>): HTMLElement {
  const items = Object.entries(entries).map(([kind, label]) =>
    html("li", {}, html("i", { class: kind }), label),
  );
  return html("ul", { class: "legend" }, ...items);
}

/** The first cell of each row is its heading. On a narrow screen the table scrolls, and not the page. */
export function table(
  label: string,
  headings: readonly Child[],
  rows: readonly (readonly Child[])[],
): HTMLElement {
  const row = ([first, ...rest]: readonly Child[]) =>
    html("tr", {}, html("th", { scope: "row" }, first), ...rest.map((cell) => html("td", {}, cell)));
  const head = html("tr", {}, ...headings.map((heading) => html("th", { scope: "col" }, heading)));
  return html(
    "div",
    { class: "scroller", role: "group", tabindex: 0, "aria-label": label },
    html("table", {}, html("thead", {}, head), html("tbody", {}, ...rows.map(row))),
  );
}

/** Results beside their controls, or above them on a narrow screen. */
export function withSidebar(results: Child[], controls: Child[]): HTMLElement {
  return html(
    "div",
    { class: "split" },
    html("div", { class: "stack" }, ...results),
    html("aside", { class: "panel controls", "aria-label": "Settings" }, ...controls),
  );
}
