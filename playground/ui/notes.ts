// The notes that float over the page: settings that fell back, and work that failed.
import { byId, html } from "./dom.js";

/** What a note is about. The notes on a topic are cleared when that works again. */
type Topic = "address" | "clipboard" | "emulator" | "file";

export function showNote(topic: Topic, text: string): void {
  const notes = byId("notes");
  if ([...notes.querySelectorAll("span")].some((shown) => shown.textContent === text)) return;
  const dismiss = html("button", { type: "button", click: () => note.remove() }, "Dismiss");
  const note = html("p", { "data-topic": topic }, html("span", {}, text), dismiss);
  notes.append(note);
}

/** Without a topic, it clears them all. */
export function clearNotes(topic?: Topic): void {
  for (const note of byId("notes").querySelectorAll("p")) {
    if (topic === undefined || note.dataset.topic === topic) note.remove();
  }
}
