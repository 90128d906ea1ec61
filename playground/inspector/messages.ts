import type { MessageTrace } from "itls";
import type { WireRecord } from "itls/lab";

/** A handshake message, or a record that holds none. */
export interface WireMessage {
  readonly name: string;
  readonly record: WireRecord;
  readonly trace: MessageTrace | undefined;
  /** The first message in a record counts the record's header and tag, so that sizes add up. */
  readonly size: number;
}

export function messagesOf(record: WireRecord): WireMessage[] {
  const { messages, title, bytes } = record;
  if (messages.length === 0) return [{ name: title, record, trace: undefined, size: bytes.length }];
  const framing = messages.reduce((left, message) => left - message.bytes.length, bytes.length);
  return messages.map((trace, i) => ({
    name: trace.name,
    record,
    trace,
    size: trace.bytes.length + (i === 0 ? framing : 0),
  }));
}
