// The sensor, the gateway, and records moving between them.
import type { ClientState } from "itls";
import type { Side } from "itls/lab";
import { html } from "../ui/dom.js";
import type { DeliveryRun, Transmission } from "./run.js";

const LOST_MS = 700;

const CLIENT_STATES: Record<ClientState, string> = {
  connecting: "Connecting",
  connected: "Connected",
  waiting: "Connecting",
  closed: "Closed",
  failed: "Failed",
};
const GATEWAY_STATES = { running: "Running", closing: "Closing", down: "Down", ended: "Down" };

function markerFor(transmission: Transmission): HTMLElement {
  if (transmission.kind !== "readings") {
    return html("span", { class: transmission.kind === "control" ? "ack" : "handshake" });
  }
  const [first, ...rest] = transmission.readings;
  const numbers = [first?.number, ...rest.slice(-1).map(({ number }) => number)].join("–");
  return html("span", { class: first?.sends === 1 ? "data" : "resent" }, numbers);
}

export class LinkPicture {
  readonly element: HTMLElement;
  readonly #latencyMs: number;
  readonly #states = {
    client: html("span", { id: "sensor-state" }),
    server: html("span", { id: "gateway-state" }),
  };
  readonly #tracks = { client: html("div", { class: "track" }), server: html("div", { class: "track" }) };

  constructor(latencyMs: number) {
    const end = (name: string, side: Side) => html("p", {}, html("b", {}, name), " ", this.#states[side]);
    const tracks = html("div", { "aria-hidden": "true" }, this.#tracks.client, this.#tracks.server);
    this.#latencyMs = latencyMs;
    this.element = html(
      "div",
      { class: "link-picture" },
      end("Sensor", "client"),
      tracks,
      end("Gateway", "server"),
    );
  }

  show({ client, gatewayState, link }: DeliveryRun): void {
    this.#showState("client", CLIENT_STATES[client.state], client.state === "connected");
    this.#showState("server", GATEWAY_STATES[gatewayState], gatewayState === "running");
    for (const from of ["client", "server"] as const) {
      const track = this.#tracks[from];
      track.classList.toggle("dead", !link.carries(from));
      for (const marker of track.querySelectorAll(".dead > .arriving")) this.#lose(marker);
    }
  }

  launch(transmission: Transmission, willArrive: boolean): void {
    const marker = markerFor(transmission);
    const [start, end] = transmission.from === "client" ? ["0%", "100%"] : ["100%", "0%"];
    marker.classList.toggle("arriving", willArrive);
    this.#tracks[transmission.from].append(marker);
    const share = willArrive ? 1 : 0.5;
    const flight = marker.animate(
      { left: [start, end] },
      { duration: this.#latencyMs, iterations: share, fill: "forwards" },
    );
    flight.onfinish = () => (willArrive ? marker.remove() : this.#lose(marker));
  }

  #showState(side: Side, text: string, isWell: boolean): void {
    Object.assign(this.#states[side], {
      textContent: text,
      className: isWell ? "state held" : "state resent",
    });
  }

  /** Stops it where it is. */
  #lose(marker: Element): void {
    for (const flight of marker.getAnimations()) flight.pause();
    marker.className = "lost";
    setTimeout(() => marker.remove(), LOST_MS);
  }
}
