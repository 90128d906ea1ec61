import { ItlsCredential, MemoryStore } from "itls";
import { Board } from "../diagram/board.js";
import type { Lane } from "../diagram/lane.js";
import type { SettingsStore } from "../settings/store.js";
import type { Demo } from "../site.js";
import { group, options, textBox } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { messageOf } from "../ui/format.js";
import { button, hint, legend, panel, withSidebar } from "../ui/parts.js";
import { CARRIERS, type Call, callGateway, type LiveCarrier } from "./live-lane.js";
import type { View } from "./view.js";

const DIAGRAM_HEIGHT = 440;
const LANES_KEPT = 2;

async function demoCall({ credential, gateway, carriers, peer, authority, request }: Demo): Promise<Call> {
  const response = await fetch(credential, { method: "POST" });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  async function urlFor(carrier: LiveCarrier): Promise<string> {
    if (carrier === "websocket") return new URL(gateway, location.href.replace(/^http/, "ws")).href;
    const { webTransport } = await (await fetch(carriers)).json();
    if (webTransport === undefined) throw new Error("The demo has no WebTransport: it needs Node 24 or 26.");
    return webTransport;
  }
  return {
    urlFor,
    peer,
    authority,
    request,
    credential: await ItlsCredential.import(text),
    store: new MemoryStore(),
  };
}

/** The file is read here, and is never a setting. */
function ownGateway(store: SettingsStore): { fields: HTMLElement[]; call(): Promise<Call> } {
  const file = html("input", { type: "file", accept: ".json,application/json" });
  const request = html("input", { value: "hello" });
  const fields = [
    textBox(store, "gateway", "Gateway URL", "ws://127.0.0.1:8443"),
    textBox(store, "peer", "Gateway's name"),
    html("label", { class: "text-box" }, "Credential file", file),
    hint("The file stays in this page's memory. It is not uploaded, stored or put in the URL."),
    html("label", { class: "text-box" }, "Message, safe to repeat", request),
  ];
  async function call(): Promise<Call> {
    const { gateway: url, peer } = store.now;
    const chosen = file.files?.[0];
    if (url === "") throw new Error("Give the gateway's URL.");
    if (chosen === undefined) throw new Error("Choose a credential file.");
    const credential = await ItlsCredential.import(await chosen.arrayBuffer());
    async function urlFor(carrier: LiveCarrier): Promise<string> {
      if (url.startsWith("https:") === (carrier !== "websocket")) return url;
      const needed = carrier === "websocket" ? "a ws: or wss:" : "an https:";
      throw new Error(`The carrier “${CARRIERS[carrier]}” needs ${needed} URL. Change one of the two.`);
    }
    return { urlFor, peer, credential, request: request.value, store: new MemoryStore() };
  }
  return { fields, call };
}

export function liveView(store: SettingsStore, demo: Promise<Demo | undefined>): View {
  const board = new Board(DIAGRAM_HEIGHT);
  const empty = html("p", { class: "waiting" }, "Give a gateway and a credential, and connect.");
  board.element.append(empty);
  const problem = html("p", { id: "live-problem", class: "problem", role: "alert" });
  const lanes: Lane[] = [];
  let last: Call | undefined;

  async function place(prepare: () => Promise<Call>): Promise<void> {
    if (results.ariaBusy === "true") return;
    results.ariaBusy = "true";
    problem.textContent = "";
    try {
      const call = await prepare();
      lanes.push(await callGateway(call, store.now.via, lanes.length + 1));
      last = call;
      again.disabled = false;
      board.show(lanes.slice(-LANES_KEPT));
    } catch (error) {
      problem.textContent = messageOf(error);
    } finally {
      results.ariaBusy = "false";
    }
  }

  const again = button("Reconnect with 0-RTT", () => place(async () => last as Call));
  again.disabled = true;
  const toolbar = html("div", { class: "toolbar" }, again);
  void demo.then((found) => {
    if (found === undefined) return;
    toolbar.prepend(button("Connect to the demo's gateway", () => place(() => demoCall(found)), "primary"));
    empty.textContent =
      "The demo's gateway is running. Connect, and then reconnect to see the ticket at work.";
  });

  const results = panel(
    "A real connection",
    html("p", { class: "subtitle" }, "From this page to a gateway, over the carrier that you choose."),
    toolbar,
    problem,
    board.element,
    legend({
      handshake: "handshake",
      data: "data",
      ticket: "ticket",
      cpu: "CPU time",
      finish: "first reply",
    }),
    hint(
      "Times are this page's. The gateway's times are not known, so each arrow is drawn level, at the moment " +
        "when its record left or arrived here. Choose a message to read it, with this connection's real keys. On one " +
        "machine a round trip costs almost nothing, so 0-RTT saves no time there.",
    ),
  );
  const own = ownGateway(store);
  const controls = group(
    "Your own gateway",
    ...own.fields,
    button("Connect", () => place(own.call), "primary"),
  );
  const carrier = group(
    "Carrier",
    options(store, "via", Object.entries(CARRIERS) as [LiveCarrier, string][]),
  );
  return { element: withSidebar([results], [carrier, controls]), update() {} };
}
