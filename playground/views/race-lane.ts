// Turns an emulated race into a lane.
import { bytesOf, type Packet, type Stretch } from "itls/lab";
import type { Arrow, Caption, Lane } from "../diagram/lane.js";
import { messagesOf } from "../inspector/messages.js";
import { factsOf } from "../settings/entrants.js";
import type { Settings } from "../settings/settings.js";
import { html } from "../ui/dom.js";
import { counted, duration, size } from "../ui/format.js";
import type { Run } from "../worker/jobs.js";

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
  const greetings = (["syn", "syn-ack"] as const).map((kind) => ({
    arrow: arrows[race.packets.findIndex((packet) => packet.kind === kind)],
    names: [kind.toUpperCase()],
    records: [],
  }));
  // Apart from the carrier's own, the stretches are the recording's records, in order.
  const inner = script.stretches.filter(({ part }) => part !== "carrier");
  const messages = script.stretches.map((stretch) => {
    const record = recording.records[inner.indexOf(stretch)];
    return {
      arrow: arrows[race.packets.findIndex((packet) => carries(packet, stretch))],
      names: record ? messagesOf(record).map(({ name }) => name) : [stretch.title],
      records: record ? [record] : [],
    };
  });
  return [...greetings, ...messages].flatMap(({ arrow, ...rest }) => (arrow ? { arrow, ...rest } : []));
}

function headingOf({ entrant, race, recording, typical }: Run, slowestMs: number): HTMLElement {
  const { family, mode, scheme } = factsOf(entrant);
  const { firstReplyMs, packets } = race;
  const lost = packets.filter((packet) => packet.lost).length;
  const hasReply = Number.isFinite(firstReplyMs);
  const share = hasReply ? firstReplyMs / (slowestMs || 1) : 1;
  const isEarly = recording.handshake.earlyData === "accepted" && !mode.includes("0-RTT");
  return html(
    "header",
    { class: scheme ? "itls" : "tls" },
    html("h3", {}, html("small", {}, family), " ", isEarly ? `${mode}, 0-RTT` : mode),
    html("p", { class: "headline", "data-ms": firstReplyMs }, hasReply ? duration(firstReplyMs) : "No reply"),
    html("div", { class: "meter", "--share": share }),
    html("p", { class: "hint" }, `${size(bytesOf(recording, "handshake"))} handshake`),
    html("p", { class: "hint" }, `${counted(packets.length, "packet")}, ${lost} lost`),
    html("p", { class: "hint" }, `Median of ${typical.seeds} seeds: ${duration(typical.medianMs)}`),
  );
}

export function lanesOf(runs: readonly Run[], { client, server, carrier }: Settings): Lane[] {
  const slowestMs = Math.max(...runs.map(({ race }) => race.firstReplyMs).filter(Number.isFinite));
  return runs.map((run) => {
    const { race, recording, script } = run;
    const arrows = race.packets.map((packet) => ({ ...packet, part: partOf(packet, script.stretches) }));
    return {
      title: recording.title,
      heading: headingOf(run, slowestMs),
      ends: factsOf(run.entrant).scheme ? { client, server } : { client: "client", server: "server" },
      arrows,
      captions: captionsOf(run, arrows),
      busy: race.busy,
      setUp: factsOf(run.entrant).isOnUdp
        ? { title: "UDP: no set-up" }
        : { title: SET_UP_TITLES[carrier], untilMs: race.carrierOpenMs },
      firstReplyMs: race.firstReplyMs,
      records: recording.records,
    };
  });
}
