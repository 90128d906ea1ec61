// Where Live gets a gateway and a credential from: the demo, or the visitor's form.
import { ItlsCredential } from "itls";
import type { SettingsStore } from "../settings/store.js";
import type { Demo } from "../site.js";
import { textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { hint } from "../ui/parts.js";
import { CARRIERS, type LiveCarrier, type LiveTarget } from "./live-lane.js";

/** Gathers what a connection needs, as it is at that moment. */
export type TargetSource = (carrier: LiveCarrier) => Promise<LiveTarget>;

async function askDemo(path: string, method: string): Promise<string> {
  const response = await fetch(path, { method }).catch(() => {
    throw new Error("The demo does not answer. Check that it is still running.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

export function demoSource({ credential, carriers, request }: Demo): TargetSource {
  return async (carrier) => {
    const { peer, webSocket, webTransport } = JSON.parse(await askDemo(carriers, "GET"));
    const url = carrier === "websocket" ? webSocket : webTransport;
    if (url === undefined) throw new Error("The demo has no WebTransport: it needs Node 24 or 26.");
    const keys = await ItlsCredential.import(await askDemo(credential, "POST"));
    return { url, carrier, peer: peer.name, authority: peer.authority, request, credential: keys };
  };
}

/** The file is read here, and is never a setting. */
export function gatewayForm(store: SettingsStore): { element: HTMLElement; source: TargetSource } {
  const file = html("input", { type: "file", accept: ".json,application/json" });
  const request = html("input", { value: "hello" });
  const element = html(
    "div",
    { class: "stack" },
    textBox(store, "gateway", "Gateway URL", "ws://127.0.0.1:8443"),
    textBox(store, "peer", "Gateway's name"),
    html("label", { class: "text-box" }, "Credential file", file),
    hint("The file stays in this page's memory. It is not uploaded, stored or put in the URL."),
    html("label", { class: "text-box" }, "Message, safe to repeat", request),
  );
  async function source(carrier: LiveCarrier): Promise<LiveTarget> {
    const { gateway: url, peer } = store.now;
    const chosen = file.files?.[0];
    // The settings still hold the last good value of a box that is wrong now.
    const wrong = element.querySelector<HTMLInputElement>("[aria-invalid]")?.labels?.[0]?.textContent;
    if (wrong) throw new Error(`Correct “${wrong}” first.`);
    if (url === "") throw new Error("Give the gateway's URL.");
    if (chosen === undefined) throw new Error("Choose a credential file.");
    if (url.startsWith("https:") === (carrier === "websocket")) {
      const needed = carrier === "websocket" ? "a ws: or wss:" : "an https:";
      throw new Error(`The carrier “${CARRIERS[carrier]}” needs ${needed} URL. Change one of the two.`);
    }
    const credential = await ItlsCredential.import(await chosen.arrayBuffer());
    return { url, carrier, peer, credential, request: request.value };
  }
  return { element, source };
}
