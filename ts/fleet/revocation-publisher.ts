// What the service tells gateways and devices of its revocations (protocol section 13).
import { createHash } from "node:crypto";
import type { Connection } from "../connection/connection.js";
import type { Revocation } from "../keys/revocation.js";
import { pageOf, type RevocationPage, type RevocationSource } from "../keys/revocation-source.js";
import { FOLLOW_HOLD_MS, type Reply } from "../lifecycle/messages.js";
import { deferred } from "../util/async.js";
import type { Ledger } from "./ledger.js";

// In a fleet whose every device has a server key, the gateways' list would be the whole fleet's.
const MAX_GATEWAY_REVOCATIONS = 128;
const MAX_PEERS = 16;
const STALE = {
  code: "peer-error",
  message: "The authority service cannot read its log.",
  retryable: true,
} as const;

/** The ledger's revocations, as a source for the mirror and as replies to those who ask. */
export class RevocationPublisher implements RevocationSource {
  readonly #ledger: Ledger;
  /** For each length of the list, a hash of all up to there. A cursor therefore outlasts a restart of the service. */
  readonly #hashes = ["0"];
  #nextPoll = deferred();
  #isLogFailing = false;
  #isClosed = false;
  #ofGateways = { revision: "", revocations: [] as Revocation[] };

  constructor(ledger: Ledger) {
    this.#ledger = ledger;
  }

  get isClosed(): boolean {
    return this.#isClosed;
  }

  addRevocations(revocations: readonly Revocation[]): Promise<void> {
    return this.#ledger.log.addRevocations(revocations);
  }

  async readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    return pageOf(this.#ledger.revocations, cursor);
  }

  /** The ledger's watch has read the log, or has failed to. */
  notePoll(isFailing: boolean): void {
    this.#isLogFailing = isFailing;
    this.#nextPoll.resolve();
    this.#nextPoll = deferred();
  }

  /** For a device: the latest of the names that have had a server key, and all of the names that it asks about. */
  ofGateways(domain: string, peers: readonly unknown[]): Revocation[] {
    const { revocations, serverNames } = this.#ledger;
    const revision = `${revocations.size} ${serverNames.size}`;
    if (this.#ofGateways.revision !== revision) {
      const all = revocations.all().filter(({ name }) => serverNames.has(name));
      this.#ofGateways = { revision, revocations: all.slice(-MAX_GATEWAY_REVOCATIONS) };
    }
    const ofPeers = peers
      .slice(0, MAX_PEERS)
      .flatMap((name) => (typeof name === "string" ? revocations.of({ domain, name }) : []));
    return [...new Set([...this.#ofGateways.revocations, ...ofPeers])];
  }

  /** A follower's first reply, which does not wait for a revocation. */
  async firstPage(cursor: unknown): Promise<Reply> {
    this.#isLogFailing = await this.#ledger.update().then(
      () => false,
      () => true,
    );
    return this.#page(cursor);
  }

  /** Waits a while for there to be something after the cursor. */
  async nextPage(cursor: unknown, connection: Connection): Promise<Reply> {
    const untilMs = performance.now() + FOLLOW_HOLD_MS;
    const isDue = (): boolean =>
      this.#positionOf(cursor) < this.#ledger.revocations.size || performance.now() >= untilMs;
    while (!isDue() && connection.canSend && !this.#isClosed) {
      await this.#nextPoll.promise;
    }
    return this.#page(cursor);
  }

  close(): void {
    this.#isClosed = true;
    this.#nextPoll.resolve();
  }

  // The ledger forgets nothing, so while the log is lost it is still the last known list.
  #page(cursor: unknown): Reply {
    const page = pageOf(this.#ledger.revocations, String(this.#positionOf(cursor)));
    return {
      ...page,
      cursor: this.#cursorAt(Number(page.cursor)),
      ...(this.#isLogFailing && { error: STALE }),
    };
  }

  /** 0 for a cursor of another list, such as that of a log which has since been restored from a backup. */
  #positionOf(cursor: unknown): number {
    const position = typeof cursor === "string" ? Number.parseInt(cursor, 10) : 0;
    return position > 0 && position <= this.#ledger.revocations.size && cursor === this.#cursorAt(position)
      ? position
      : 0;
  }

  #cursorAt(position: number): string {
    const all = this.#ledger.revocations.all();
    for (let at = this.#hashes.length; at <= position; at++) {
      const hash = createHash("sha256").update(this.#hashes[at - 1] + JSON.stringify(all[at - 1]));
      this.#hashes.push(hash.digest().toString("base64url", 0, 9));
    }
    return `${position}.${this.#hashes[position]}`;
  }
}
