// Turns an emulated race into a lane.
import { bytesOf, type Packet, type Stop, type Stretch } from "itls/lab";
import type { Arrow, Caption, Lane } from "../diagram/lane.js";
import { messagesOf } from "../inspector/messages.js";
import type { Settings } from "../settings/settings.js";
import { factsOf } from "../settings/variants.js";
import { html } from "../ui/dom.js";
import { counted, duration, size } from "../ui/format.js";
import { hint } from "../ui/parts.js";
import type { Run } from "../worker/races.js";

const SET_UP_TITLES = { tcp: "TCP set-up", ws: "TCP, WebSocket", wss: "TCP, TLS, WebSocket" };

function carries({ from, offset, payloadSize }: Packet, stretch: Stretch): boolean {
  return (
    from === stretch.from && offset < stretch.offset + stretch.size && stretch.offset < offset + payloadSize
  );
}

function partOf(packet: Packet, stretches: readonly Stretch[]): Arrow["part"] {
  if (packet.kind === "ack") return "ack";
  if (packet.part !== undefined) return packet.part;
  const parts = stretches.filter((stretch) => carries(packet, stretch)).map(({ part }) => part);
  const first = (["data", "handshake", "ticket"] as const).find((part) => parts.includes(part));
  return first ?? "carrier";
}

function captionsOf({ race, script, recording }: Run, arrows: readonly Arrow[]): Caption[] {
  const setUp = (["syn", "syn-ack"] as const).map((kind) => ({
    arrow: arrows[race.packets.findIndex((packet) => packet.kind === kind)],
    parts: [{ name: kind.toUpperCase() }],
  }));
  // Apart from the carrier's own, the stretches are the recording's records, in order.
  const inner = script.stretches.filter(({ part }) => part !== "carrier");
  const messages = script.stretches.map((stretch) => {
    const record = recording.records[inner.indexOf(stretch)];
    return {
      arrow: arrows[race.packets.findIndex((packet) => carries(packet, stretch))],
      parts: record ? messagesOf(record) : [{ name: stretch.title }],
    };
  });
  return [...setUp, ...messages].flatMap(({ arrow, parts }) => (arrow ? { arrow, parts } : []));
}

/** Says that a limit cut the race short, and which. */
export function describeStop({ atMs, limit }: Stop): string {
  return limit === "time"
    ? "Stopped at the limit of ten minutes."
    : `Stopped after ${duration(atMs)}, at the limit of 3,000 datagrams.`;
}

function describeTypical({ typical }: Run): string {
  if (typical === undefined) return "Running other seeds…";
  const { seeds, medianMs } = typical;
  return medianMs === Infinity
    ? `No reply in most of ${seeds} seeds`
    : `Median of ${seeds} seeds: ${duration(medianMs)}`;
}

/** Whether a hello has the client's name, or the label of its own pre-shared key, for anyone to read. */
function showsClient({ records, handshake }: Run["recording"]): boolean {
  const hellos = records.flatMap(({ messages }) => messages).filter(({ name }) => name === "ClientHello");
  return handshake.mode === "psk" || hellos.some(({ fields }) => fields.some(({ name }) => name === "name"));
}

function headingOf(run: Run, slowestMs: number): HTMLElement {
  const { variant, race, recording } = run;
  const { family, mode, scheme } = factsOf(variant);
  const { firstReplyMs, packets, stopped } = race;
  const lost = packets.filter((packet) => packet.lost).length;
  const hasReply = Number.isFinite(firstReplyMs);
  const share = hasReply ? firstReplyMs / (slowestMs || 1) : 1;
  const isEarly = recording.handshake.earlyData === "accepted" && !mode.includes("0-RTT");
  return html(
    "header",
    { class: !hasReply ? "unanswered" : scheme ? "itls" : "tls" },
    html("h3", {}, html("small", {}, isEarly ? `${family}, 0-RTT` : family), " ", mode),
    html(
      "p",
      { class: "headline", "data-ms": firstReplyMs },
      hasReply ? duration(firstReplyMs) : stopped ? "Stopped" : "No reply",
    ),
    html("div", { class: "meter", "--share": share }),
    stopped && html("p", { class: "problem" }, describeStop(stopped)),
    hint(`${size(bytesOf(recording, "handshake"))} handshake`),
    hint(`${counted(packets.length, "packet")}, ${lost} lost`),
    hint(describeTypical(run)),
    hint(showsClient(recording) ? "Name in the clear" : "Name not visible"),
  );
}

export function lanesOf(runs: readonly Run[], { client, server, carrier }: Settings): Lane[] {
  const slowestMs = Math.max(...runs.map(({ race }) => race.firstReplyMs).filter(Number.isFinite));
  return runs.map((run) => {
    const { race, recording, script } = run;
    const arrows = race.packets.map((packet) => ({ ...packet, part: partOf(packet, script.stretches) }));
    // What was still on its way when the race was stopped never arrived, so it is not drawn.
    const hasEnded = ({ arrivesMs }: Arrow): boolean => arrivesMs <= (race.stopped?.atMs ?? Infinity);
    return {
      title: recording.title,
      heading: headingOf(run, slowestMs),
      ends: factsOf(run.variant).scheme ? { client, server } : { client: "client", server: "server" },
      arrows: arrows.filter(hasEnded),
      captions: captionsOf(run, arrows).filter(({ arrow }) => hasEnded(arrow)),
      busy: race.busy,
      setUp: factsOf(run.variant).isOnUdp
        ? { title: "UDP: no set-up" }
        : { title: SET_UP_TITLES[carrier], untilMs: race.carrierOpenMs },
      firstReplyMs: race.firstReplyMs,
      stoppedMs: race.stopped?.atMs,
      records: recording.records,
    };
  });
}
