// Small pieces that several views show.
import { type Child, html } from "./dom.js";

export function button(label: string, click: () => void, kind?: "primary"): HTMLButtonElement {
  return html("button", { type: "button", class: kind, click }, label);
}

export function hint(...children: Child[]): HTMLElement {
  return html("p", { class: "hint" }, ...children);
}

export function subtitle(text = ""): HTMLElement {
  return html("p", { class: "subtitle" }, text);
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

/** Results beside their controls. On a narrow screen the controls are a sheet under the results, which stay in view. */
export function withSidebar(results: Child[], controls: Child[]): HTMLElement {
  const shown = html("div", { class: "stack" }, ...results);
  const toggle = html(
    "button",
    { type: "button", class: "sheet-toggle", "aria-expanded": "false" },
    "Settings",
  );
  toggle.addEventListener("click", () => {
    const opens = toggle.ariaExpanded === "false";
    toggle.ariaExpanded = String(opens);
    if (opens && shown.getBoundingClientRect().top > 0) shown.scrollIntoView();
  });
  const fields = html("div", { class: "panel fields" }, ...controls);
  const sidebar = html("aside", { class: "controls", "aria-label": "Settings" }, toggle, fields);
  return html("div", { class: "split" }, shown, sidebar);
}
