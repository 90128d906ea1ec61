// Runs the real Endpoint against the scripted peer until neither has more to say.
import { Endpoint } from "../../../ts/endpoint/endpoint.js";
import { loadEngine } from "../../../ts/engine/load.js";
import { hex } from "../scripted/bytes.js";
import { clientScript } from "../scripted/client.js";
import { serverScript } from "../scripted/server.js";
import { datagramCarrier, STREAM_CARRIER } from "./carriers.js";
import { DEFAULTS, seededRandom, TIME } from "./world.js";

await Endpoint.load({ certificates: true, postQuantum: true });
const engine = await loadEngine();

/** The Endpoint's roles. The peer takes the other. */
export const ROLES = ["client", "server"];

/** The end of an honest conversation. */
export function signOff(link) {
  link.sendText("ping");
  link.sendAlert("close_notify");
}

/** Says yes, unless a store says no. */
function answer(pause, endpoint, { store, spent, psks }) {
  const id = pause.id && hex(pause.id);
  if (pause.question === "take-ticket") {
    const state = store[id];
    delete store[id];
    endpoint.proceed(state);
  } else if (pause.question !== "spend") {
    endpoint.proceed(pause.question === "find-psk" ? psks[pause.identity] : undefined);
  } else if (pause.count > (spent[id] ?? -1)) {
    spent[id] = pause.count;
    endpoint.proceed();
  } else {
    endpoint.refuse();
  }
}

/** The application above the Endpoint: it answers pauses, keeps tickets, echoes messages and answers a close. */
function react(event, endpoint, application) {
  const { store, answers, onOpen, onTicket } = application;
  if (event.type === "pause") {
    (answers[event.question] ?? (() => answer(event, endpoint, application)))(endpoint, event);
  } else if (event.type === "ticket") {
    store[hex(event.id)] = event.lifetimeSeconds > 0 ? event.state : undefined;
    onTicket?.(endpoint);
  } else if (event.type === "message" && endpoint.canSend) {
    endpoint.send(event.message.data);
  } else if (event.type === "open" && endpoint.canSend) {
    onOpen?.(endpoint);
  } else if (event.type === "close") {
    endpoint.close();
  }
}

/**
 * `plan` has, all optional:
 *   endpoint, peer    options and config, over the mode's
 *   datagram          true, or the Endpoint's datagram options, for DTLS
 *   wire(bytes, n)    the pieces in which the peer's nth flight arrives; on datagrams, it is given a list
 *   answers           { [question]: (endpoint, pause) => ... }
 *   store, spent      the Endpoint's tickets and counters by id, which the result has as they are at the end
 *   psks              a server's external PSKs by identity
 *   onOpen(endpoint), onTicket(endpoint)
 *   seed              for another connection's randomness
 *
 * The result's `outcome` is the alert that the Endpoint sent, or "closed" for close_notify; "stall" if it was
 * still waiting, and reported `connection-lost` when the carrier ended; or "silent" if it failed with no alert.
 */
export function duel(mode, role, plan = {}) {
  const { seed = "this connection", datagram } = plan;
  const carrier = datagram ? datagramCarrier(datagram) : STREAM_CARRIER;
  const layers = [DEFAULTS[role](seed), mode[role](datagram), plan];
  const merged = (part) => Object.assign({}, ...layers.map((layer) => layer[part]));
  const [store, spent, psks, answers] = ["store", "spent", "psks", "answers"].map(merged);
  const application = { ...plan, store, spent, psks, answers };
  const blocksBefore = engine.liveBlocks;
  const endpoint = Endpoint[role]({
    now: () => TIME * 1000,
    random: seededRandom(seed),
    keyLog: true,
    ...carrier.options,
    ...merged("endpoint"),
  });
  const config = { greet: (link) => link.sendText("hello"), talk: signOff, ...merged("peer") };
  const link =
    role === "client"
      ? new carrier.Link("server", serverScript, config)
      : new carrier.Link("client", clientScript, config);
  const events = [];

  function settle() {
    for (let batch = endpoint.takeEvents(); batch.length > 0; batch = endpoint.takeEvents()) {
      events.push(...batch);
      for (const event of batch) {
        react(event, endpoint, application);
      }
    }
  }

  settle();
  const outputs = carrier.converse(endpoint, link, plan.wire, settle);

  const ofType = (type) => events.filter((event) => event.type === type);
  const wasWaiting = ofType("error").length === 0;
  const doubt = endpoint.datagram?.unverifiedError;
  endpoint.receiveEnd();
  settle();
  const error = ofType("error")[0]?.error;
  const output = Buffer.concat(outputs);
  const keyLog = ofType("keylog").map(({ line }) => line);
  const alert = link.alert ?? carrier.overhear?.(output, keyLog);
  const isCut = error !== undefined && (error.code === "connection-lost" || error === doubt);
  const stalled = wasWaiting && isCut && alert === undefined;
  return {
    outcome: stalled
      ? "stall"
      : alert === "close_notify" && error === undefined
        ? "closed"
        : (alert ?? "silent"),
    overheard: alert !== link.alert,
    delivered: ofType("message").map(({ message }) => message.text()),
    leakedBlocks: Math.max(0, engine.liveBlocks - blocksBefore),
    store,
    spent,
    ofType,
    events,
    error,
    output,
    keyLog,
    endpoint,
    link,
    config,
  };
}
