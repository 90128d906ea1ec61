import { EndpointMessage } from "../endpoint/message.js";
import type { Data } from "../options/payload.js";

/** What delivery knows of a message, beside its bytes. */
export interface Envelope {
  readonly id: string;
  readonly redelivered: boolean;
  readonly isRequest: boolean;
  /** The sender's number for it, by which a reply names a request. */
  readonly number: number;
  readonly source: ReplySink;
  isAnswered?: boolean;
}

export interface ReplySink {
  reply(envelope: Envelope, data: Data): Promise<void>;
}

/** A message, as the application of a connection or a client receives it. */
export class Message extends EndpointMessage {
  /** The same each time that this message is delivered, and different for each message of one peer. */
  readonly id: string;
  /** True if it may have been delivered before, to a handler that failed or a gateway that lost its record. */
  readonly redelivered: boolean;
  /** True if the peer sent it with `request`, and awaits `reply`. */
  readonly isRequest: boolean;
  readonly #envelope: Envelope;

  /** @internal */
  constructor({ bytes, data, early }: Omit<EndpointMessage, "text">, envelope: Envelope) {
    super(bytes, typeof data === "string" ? data : undefined, early);
    this.id = envelope.id;
    this.redelivered = envelope.redelivered;
    this.isRequest = envelope.isRequest;
    this.#envelope = envelope;
  }

  /** Answers a request, once. The answer to any other message is sent as an ordinary one. */
  reply(data: Data): Promise<void> {
    return this.#envelope.source.reply(this.#envelope, data);
  }
}
