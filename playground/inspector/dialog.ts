// The dialog that shows a connection's messages, one at a time.
import type { WireRecord } from "itls/lab";
import { byId, type Child, html, setChildren } from "../ui/dom.js";
import { size } from "../ui/format.js";
import { button, hint, table } from "../ui/parts.js";
import { explain } from "./glossary.js";
import { annotatedHex, recordFields } from "./hex.js";
import { messagesOf, overheadOf, type WireMessage } from "./messages.js";

function keysOf({ keys }: WireRecord): HTMLElement {
  if (keys.length === 0) return hint("No new secret is derived at this step.");
  const items = keys.map(({ label, secret }) =>
    html(
      "li",
      {},
      html("div", { class: "about" }, html("b", {}, label), html("p", {}, explain(label))),
      html("code", {}, secret),
    ),
  );
  return html("ul", { class: "hex keys" }, ...items);
}

/** What the record is made of, in parts that add up to it. */
function sumOf(record: WireRecord): HTMLElement {
  const overhead = overheadOf(record);
  const rows = [
    ...messagesOf(record).map((message) => [message.name, size(message.size)]),
    [
      overhead < 0 ? "Not yet sent" : record.level === "plaintext" ? "Headers" : "Headers and tags",
      size(overhead),
    ],
    ["The record", size(record.bytes.length)],
  ];
  const element = table("The record's parts", ["Part", "Size"], rows);
  element.classList.add("sum");
  return element;
}

function describe({ name, record, trace, size: ownSize }: WireMessage): Child[] {
  const isEncrypted = record.level !== "plaintext";
  const protection = isEncrypted ? `under the ${record.level} keys` : "in the clear";
  const wire = annotatedHex(record.bytes, recordFields(record.bytes, isEncrypted));
  const shown = trace && isEncrypted ? " It is shown decrypted." : "";
  return [
    html("h3", {}, name),
    html("p", {}, explain(name)),
    hint(
      `${size(ownSize)} from the ${record.from}, ${protection}.${shown} A field's size includes those under it.`,
    ),
    trace ? annotatedHex(trace.bytes, trace.fields) : wire,
    trace && html("h3", {}, "Its record"),
    trace && sumOf(record),
    trace && html("details", {}, html("summary", {}, "The record, as on the wire"), wire),
    html("h3", {}, "Keys derived at this step"),
    keysOf(record),
  ];
}

/** Opens on one of a connection's messages. */
export function inspect(
  { title, records }: { title: string; records: readonly WireRecord[] },
  { record, trace }: WireMessage,
): void {
  const dialog = byId("inspector") as HTMLDialogElement;
  const body = html("div", { class: "message", tabindex: 0, role: "group", "aria-label": "The message" });
  const messages = records.flatMap(messagesOf);
  const tabs = messages.map((message, i) =>
    button(`${message.record.from === "client" ? "→" : "←"} ${message.name}`, () => select(i)),
  );
  function select(index: number): void {
    for (const [i, tab] of tabs.entries()) tab.ariaPressed = String(i === index);
    setChildren(body, ...describe(messages[index] as WireMessage));
    body.scrollTop = 0;
  }
  const first = messages.findIndex((message) => message.record === record && message.trace === trace);
  select(first);
  setChildren(
    dialog,
    html(
      "header",
      {},
      html("h2", { id: "inspector-title" }, title),
      button("Close", () => dialog.close()),
    ),
    html("nav", { "aria-label": "Messages" }, ...tabs),
    body,
  );
  dialog.showModal();
  tabs[first]?.focus();
}
