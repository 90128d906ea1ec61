// A client and a gateway that connect again and again, with their keys already loaded.

import { Endpoint } from "../../endpoint/endpoint.js";
import type { HostAead } from "../../engine/engine.js";
import { ItlsError } from "../../errors.js";
import { SUITES, type Suite } from "../../options/algorithms.js";
import { withDatagram } from "../../options/datagram.js";
import type { Psk } from "../../options/psk.js";
import { clientSettings, type Settings, serverSettings, withCore } from "../../options/settings.js";
import { withLabSettings } from "../contenders.js";
import { seededBytes } from "../random.js";
import { type BySide, bySide, otherSide, type Side } from "../sides.js";
import { Stage } from "../stage.js";
import { asOnUdp } from "../udp.js";
import { HANDSHAKE_IDS, type Handshake, isReconnect, type Kit, optionsOf } from "./handshakes.js";
import { TOKEN } from "./kit.js";
import type { Timed } from "./stopwatch.js";

/** A whole connection: the handshake, a request and a reply of one byte, any ticket, and the close. */
export interface Shape {
  /** The bytes of each flight. The sides take turns, and the client is first. */
  readonly flights: readonly number[];
  /** How many of them have arrived when the client has its reply. */
  readonly flightsToReply: number;
}

export const untimed: Timed = (_side, action) => action();

export class Pair {
  readonly #handshake: Handshake;
  readonly #settings: BySide<Settings>;
  readonly #stage: Stage;

  /** With `sibling`, it shares that one's loaded certificates. An RSA key's first signature is slower. */
  constructor(handshake: Handshake, kit: Kit, suite: Suite, aead?: HostAead, sibling?: Pair) {
    const { client, gateway } = optionsOf(handshake, kit, suite);
    // No two pairs draw the same ephemerals, which the module's caches would remember.
    const seed = HANDSHAKE_IDS.indexOf(handshake.id) * SUITES.length + SUITES.indexOf(suite);
    const common = { aead, random: seededBytes(seed) };
    const datagram = handshake.delivery === "datagrams" ? asOnUdp({ clock: () => 0 }) : undefined;
    const cast = withLabSettings(
      {
        client: {
          ...client,
          ...common,

          sealingKeys: [new Uint8Array(36).fill(4)],
        },
        server: { ...gateway, ...common, psk: gateway.psk !== undefined },
        psk: gateway.psk as Psk,
      },
      suite,
    );
    this.#handshake = handshake;
    this.#stage = new Stage(cast, true);
    const own = { client: clientSettings(cast.client), server: serverSettings(cast.server) };
    const keys = sibling === undefined ? own : sibling.#settings;
    this.#settings = bySide((side) =>
      withDatagram({ ...own[side], plainTls: keys[side].plainTls }, datagram?.[side]),
    );
    if (isReconnect(handshake)) {
      this.#converse(untimed, true);
    }
  }

  connect(timed: Timed): Shape {
    const { ends, flights, flightsToReply } = this.#converse(timed, true);
    const { id, mode, gives } = this.#handshake;
    const settled = ends.client.handshake;
    const isEarly = settled?.earlyData === "accepted";
    if (settled?.mode !== mode || isEarly !== gives.includes("early-data") || flightsToReply === 0) {
      throw new ItlsError("internal", `The handshake ${id} did not go as planned.`);
    }
    return { flights, flightsToReply };
  }

  /** A connection that is left open. The caller destroys its ends. */
  open(): BySide<Endpoint> {
    return this.#converse(untimed, false).ends;
  }

  /** Erases the certificates' private keys. */
  release(): void {
    this.#settings.client.plainTls?.release();
    this.#settings.server.plainTls?.release();
  }

  #converse(timed: Timed, closes: boolean): Shape & { ends: BySide<Endpoint> } {
    const { client, server } = this.#settings;
    const ticket = this.#stage.takeTicket();
    const ends = {
      client: timed("client", () => new Endpoint(withCore(client, { bytes: { ticket } }))),
      server: timed("server", () => new Endpoint(server)),
    };
    const flights: number[] = [];
    let flightsToReply = 0;
    const act = (end: Endpoint, type: string): void => {
      if (end.role === "server" ? type === "message" : type === "open" && client.early === undefined) {
        end.send(TOKEN);
      } else if (type === "message") {
        flightsToReply = flights.length;
      } else if (type === "close") {
        end.close();
      }
    };
    const turn = (end: Endpoint, input: readonly Uint8Array[]): Uint8Array[] => {
      for (const bytes of input) {
        end.receive(bytes);
      }
      for (const event of this.#stage.settle(end)) {
        if (event.type === "error") {
          throw event.error;
        }
        act(end, event.type);
      }
      if (closes && end.role === "client" && flightsToReply > 0) {
        end.close();
      }
      return outputOf(end);
    };
    let side: Side = "client";
    for (let flight: Uint8Array[] = []; flights.length === 0 || flight.length > 0; side = otherSide(side)) {
      flight = timed(side, () => turn(ends[side], flight));
      flights.push(flight.reduce((sum, { length }) => sum + length, 0));
    }
    return { ends, flights: flights.slice(0, -1), flightsToReply };
  }
}

function outputOf(end: Endpoint): Uint8Array[] {
  const output: Uint8Array[] = [];
  for (let bytes = end.takeOutput(); bytes !== undefined; bytes = end.takeOutput()) {
    output.push(bytes);
  }
  return output;
}
