import { MemoryStore } from "itls";
import { Diagram } from "../diagram/diagram.js";
import type { Lane } from "../diagram/lane.js";
import type { SettingsStore } from "../settings/store.js";
import type { Demo } from "../site.js";
import { group, options } from "../ui/controls.js";
import { html } from "../ui/dom.js";
import { messageOf } from "../ui/errors.js";
import { button, hint, legend, panel, subtitle, withSidebar } from "../ui/parts.js";
import { CARRIERS, type LiveCarrier, traceConnection } from "./live-lane.js";
import { demoSource, gatewayForm, type TargetSource } from "./live-targets.js";
import type { View } from "./view.js";

const DIAGRAM_HEIGHT = 440;
const LANES_KEPT = 2;
const PROMPT = "Give a gateway and a credential in the settings, and connect.";

/** Connections to one gateway, which share their tickets. */
const newSeries = (source: TargetSource) => ({ source, store: new MemoryStore(), lanes: [] as Lane[] });

export function liveView(store: SettingsStore, demo: Promise<Demo | undefined>): View {
  const diagram = new Diagram(DIAGRAM_HEIGHT);
  const problem = html("p", { id: "live-problem", class: "problem", role: "alert" });
  const form = gatewayForm(store);
  let series = newSeries(form.source);
  let running = new AbortController();

  /** Ends any connection that is running, and clears its error. */
  function interrupt(): void {
    running.abort();
    running = new AbortController();
    problem.textContent = "";
    results.ariaBusy = "false";
  }

  function startSeries(source: TargetSource): void {
    interrupt();
    series = newSeries(source);
    diagram.showText(PROMPT);
  }

  async function connectOnce(): Promise<void> {
    interrupt();
    const [{ signal }, { source, store: tickets, lanes }] = [running, series];
    results.ariaBusy = "true";
    if (lanes.length === 0) diagram.showText("Connecting, and waiting up to ten seconds for a reply…");
    try {
      const lane = await traceConnection(await source(store.now.via), {
        number: lanes.length + 1,
        hideName: store.now.name === "hidden",
        isPostQuantum: store.now.secrecy === "post-quantum",
        store: tickets,
        signal,
      });
      if (signal.aborted) return;
      lanes.push(lane);
      again.disabled = false;
      diagram.show(lanes.slice(-LANES_KEPT));
    } catch (error) {
      if (signal.aborted) return;
      diagram.showText("There is no connection.");
      problem.textContent = messageOf(error);
      problem.scrollIntoView({ block: "nearest" });
    }
    results.ariaBusy = "false";
  }

  function connectButton(label: string, source: TargetSource): HTMLElement {
    const connect = (): void => {
      startSeries(source);
      void connectOnce();
    };
    return button(label, connect, "primary");
  }

  const again = button("Reconnect with 0-RTT", connectOnce);
  again.disabled = true;
  const toolbar = html("div", { class: "toolbar" }, again);
  diagram.showText(PROMPT);
  // What is shown must be what the form says, so an edit clears it, and the next connection reads the form.
  form.element.addEventListener("input", () => startSeries(form.source));
  void demo.then((found) => {
    if (found === undefined) return;
    toolbar.prepend(connectButton("Connect to the demo's gateway", demoSource(found)));
    diagram.showText("The demo's gateway is running. Connect, and then reconnect to see the ticket at work.");
  });

  const results = panel(
    "A real connection",
    subtitle("From this page to a gateway, over the carrier that you choose."),
    toolbar,
    problem,
    diagram.element,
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
  const controls = group("Your own gateway", form.element, connectButton("Connect", form.source));
  const carrier = group(
    "Carrier",
    options(store, "via", Object.entries(CARRIERS) as [LiveCarrier, string][]),
  );
  const handshake = group(
    "Handshake",
    options(store, "name", [
      ["hidden", "Name hidden"],
      ["clear", "Name in the clear"],
    ]),
    options(store, "secrecy", [
      ["classical", "Classical"],
      ["post-quantum", "Post-quantum"],
    ]),
  );
  return { element: withSidebar([results], [carrier, handshake, controls]), update() {} };
}
