// Text that leaves the page.
import { html } from "./dom.js";
import { clearNotes, showNote } from "./notes.js";

const COPIED_MS = 2000;

/** `otherwise` says how else to get the text. */
export function copyOnClick(
  button: HTMLElement,
  text: () => string | Promise<string>,
  otherwise: string,
): void {
  const label = button.textContent ?? "";
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(await text());
      clearNotes("clipboard");
      button.textContent = "Copied";
      setTimeout(() => button.replaceChildren(label), COPIED_MS);
    } catch {
      showNote("clipboard", `This browser does not let the page copy. ${otherwise}`);
    }
  });
}

export function download(name: string, type: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
