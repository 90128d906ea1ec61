// The notes at the top of the page: settings that fell back, and work that failed.
import { byId, html } from "./dom.js";

export function showNote(text: string): void {
  const notes = byId("notes");
  if ([...notes.querySelectorAll("span")].some((shown) => shown.textContent === text)) return;
  const dismiss = html("button", { type: "button", click: () => note.remove() }, "Dismiss");
  const note = html("p", {}, html("span", {}, text), dismiss);
  notes.append(note);
}
