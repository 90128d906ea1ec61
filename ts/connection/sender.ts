import type { Channel } from "../delivery/channel.js";
import type { Envelope, ReplySink } from "../delivery/message.js";
import { Outgoing } from "../delivery/outgoing.js";
import { unsupported } from "../delivery/session.js";
import type { Endpoint } from "../endpoint/endpoint.js";
import { checkState } from "../endpoint/errors.js";
import { type ItlsError, retryable } from "../errors.js";
import type { ConnectionSettings } from "../options/connection.js";
import { type Data, payloadOf } from "../options/payload.js";
import { LINGER_MS } from "./closing.js";
import { promised, type Sender } from "./sending.js";

export interface SenderOwner {
  readonly endpoint: Endpoint;
  readonly settings: ConnectionSettings;
  readonly channel: Channel | undefined;
  readonly canSend: boolean;
  readonly hasEnded: boolean;
  readonly expectsNoReply: boolean;
  /** Once it has ended, when that was. */
  readonly progressAt: number;
  /** Why nothing more can be sent. */
  endError(): ItlsError;
  noteUse(): void;
  abort(error: ItlsError): void;
  run(): void;
}

/** Decides whether a connection takes a message, a request or a reply, and puts it into the session if so. */
export class ConnectionSender implements Sender, ReplySink {
  readonly #owner: SenderOwner;

  constructor(owner: SenderOwner) {
    this.#owner = owner;
  }

  get warn(): ConnectionSettings["warn"] {
    return this.#owner.settings.warn;
  }

  submit(entry: Outgoing): void {
    const owner = this.#owner;
    if (!owner.canSend && !this.#outlivesConnection(entry)) {
      throw owner.endError();
    }
    if (entry.answer !== undefined && !this.#channel.isAcknowledged) {
      throw unsupported("request");
    }
    if (entry.answer !== undefined && owner.expectsNoReply) {
      throw owner.endError();
    }
    this.#enqueue(entry);
  }

  reply(envelope: Envelope, data: Data): Promise<void> {
    const entry = new Outgoing(payloadOf(data));
    const channel = this.#channel;
    entry.replyTo = envelope.isRequest ? envelope.number : undefined;
    return promised(() => {
      checkState(!envelope.isAnswered, "This request has been answered already.");
      if (envelope.isRequest && !channel.canReplyTo(envelope)) {
        return Promise.resolve(); // its sender has been told that no answer will come
      }
      // A client's messages outlast the connection that brought them, and so do their answers.
      const isForNext = channel.session.kind === "client" && !channel.session.isClosing;
      isForNext ? this.#enqueue(entry) : this.submit(entry);
      channel.noteAnswered(envelope);
      this.#owner.run();
      return entry.sent.promise;
    });
  }

  get #channel(): Channel {
    return this.#owner.channel as Channel;
  }

  /** A handler whose connection is cut can still answer the message in its hand, for the client's return. */
  #outlivesConnection({ replyTo }: Outgoing): boolean {
    const { session, inbox } = this.#channel;
    const { hasEnded, progressAt } = this.#owner;
    if (session.kind !== "gateway" || session.end !== undefined) {
      return false;
    }
    // A handler that goes on sending after its answer must hear of the end, or it would never return.
    const isAnswer = inbox.hasInHand && (!inbox.hasAnswered || performance.now() - progressAt < LINGER_MS);
    return replyTo !== undefined || (hasEnded && isAnswer);
  }

  #enqueue(entry: Outgoing): void {
    const owner = this.#owner;
    const { session } = this.#channel;
    owner.endpoint.checkSize(entry.bytes.length);
    if (session.end !== undefined) {
      throw session.end;
    }
    if (session.waitingCost > owner.settings.maxQueuedBytes) {
      // Refusing just this message would leave a gap that a sender who does not wait would never see.
      const advice = "Await each send, or raise maxQueuedBytes.";
      const error = retryable("queue-full", `Too much is waiting to be sent. ${advice}`);
      owner.abort(error);
      throw error;
    }
    owner.noteUse();
    session.send(entry);
    if (owner.hasEnded && session.kind === "gateway") {
      entry.sent.resolve();
    }
  }
}
