// Replaces a part of the page without losing the visitor's place in it.
import { type Child, setChildren } from "./dom.js";

type Control = HTMLElement | SVGElement;

/** Names each control in a way that outlasts a redraw: by its kind, its words without figures, and its order. */
function controlsIn(container: HTMLElement): Map<string, Control> {
  const controls = new Map<string, Control>();
  for (const control of container.querySelectorAll<Control>("details, summary, button, [tabindex]")) {
    const words =
      control.getAttribute("aria-label") ?? (control.querySelector("summary") ?? control).textContent;
    let name = `${control.tagName} ${words?.replace(/[\d,.]/g, "")}`;
    while (controls.has(name)) name += "+";
    controls.set(name, control);
  }
  return controls;
}

/** As `setChildren`, but what had the focus, was unfolded or was scrolled sideways stays so. */
export function redraw(container: HTMLElement, ...children: Child[]): void {
  const before = [...controlsIn(container)].map(([name, control]) => ({
    name,
    hadFocus: control === document.activeElement,
    wasOpen: control.hasAttribute("open"),
    scrollLeft: control.scrollLeft,
  }));
  setChildren(container, ...children);
  const controls = controlsIn(container);
  for (const { name, hadFocus, wasOpen, scrollLeft } of before) {
    const control = controls.get(name);
    if (wasOpen) control?.setAttribute("open", "");
    if (scrollLeft > 0) control?.scrollTo({ left: scrollLeft });
    if (hadFocus) (control ?? [...controls.values()][0])?.focus({ preventScroll: true });
  }
}
