import type { MessageTrace } from "itls";
import type { WireRecord } from "itls/lab";

/** A handshake message, or a record that holds none. */
export interface WireMessage {
  readonly name: string;
  readonly record: WireRecord;
  readonly trace: MessageTrace | undefined;
  /** A handshake message's own bytes, or else those of the whole record. */
  readonly size: number;
}

export const isWireMessage = (part: { name: string }): part is WireMessage => "record" in part;

export function messagesOf(record: WireRecord): WireMessage[] {
  const { messages, title, bytes } = record;
  if (messages.length === 0) return [{ name: title, record, trace: undefined, size: bytes.length }];
  return messages.map((trace) => ({ name: trace.name, record, trace, size: trace.bytes.length }));
}

/** A record's bytes beyond its messages: headers and tags. It is negative if a stopped race never sent them all. */
export function overheadOf(record: WireRecord): number {
  return messagesOf(record).reduce((left, { size }) => left - size, record.bytes.length);
}
