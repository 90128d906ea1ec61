// What the service tells gateways and devices of its revocations (protocol section 13).
import { createHash } from "node:crypto";
import type { Connection } from "../connection/connection.js";
import type { Revocation } from "../keys/revocation.js";
import { pageOf, type RevocationPage, type RevocationSource } from "../keys/revocation-source.js";
import { FOLLOW_HOLD_MS, type Reply } from "../lifecycle/messages.js";
import { sleep } from "../util/timer.js";
import type { Ledger } from "./ledger.js";

const POLL_MS = 100;
// In a fleet whose every device has a server key, the gateways' list would be the whole fleet's.
const MAX_GATEWAY_REVOCATIONS = 128;
const MAX_PEERS = 16;

/** The ledger's revocations, as a source for the mirror and as replies to those who ask. */
export class RevocationPublisher implements RevocationSource {
  readonly #ledger: Ledger;
  readonly #report: (error: unknown) => void;
  readonly #stop = new AbortController();
  /** For each length of the list, a hash of all up to there. A cursor therefore outlasts a restart of the service. */
  readonly #hashes = ["0"];
  #nextUpdate: Promise<void> | undefined;
  #isLogFailing = false;
  #ofGateways = { revision: "", revocations: [] as Revocation[] };

  constructor(ledger: Ledger, report: (error: unknown) => void) {
    this.#ledger = ledger;
    this.#report = report;
  }

  get isClosed(): boolean {
    return this.#stop.signal.aborted;
  }

  addRevocations(revocations: readonly Revocation[]): Promise<void> {
    return this.#ledger.log.addRevocations(revocations);
  }

  async readRevocations(cursor: string | undefined): Promise<RevocationPage> {
    await this.#ledger.update();
    return pageOf(this.#ledger.revocations, cursor);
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
    await this.#update();
    return this.#page(cursor);
  }

  /** Waits a while for there to be something after the cursor. */
  async nextPage(cursor: unknown, connection: Connection): Promise<Reply> {
    const untilMs = performance.now() + FOLLOW_HOLD_MS;
    const isDue = (): boolean =>
      (!this.#isLogFailing && this.#positionOf(cursor) < this.#ledger.revocations.size) ||
      performance.now() >= untilMs;
    while (!isDue() && connection.canSend && !this.isClosed) {
      // All followers share one read of the log.
      this.#nextUpdate ??= sleep(POLL_MS, this.#stop.signal).then(async () => {
        await this.#update();
        this.#nextUpdate = undefined;
      });
      await this.#nextUpdate;
    }
    return this.#page(cursor);
  }

  close(): void {
    this.#stop.abort();
  }

  async #update(): Promise<void> {
    try {
      if (!this.isClosed) {
        await this.#ledger.update();
        this.#isLogFailing = false;
      }
    } catch (error) {
      if (!this.#isLogFailing) {
        this.#report(error);
      }
      this.#isLogFailing = true;
    }
  }

  #page(cursor: unknown): Reply {
    if (this.#isLogFailing) {
      return {
        error: { code: "peer-error", message: "The authority service cannot read its log.", retryable: true },
      };
    }
    const page = pageOf(this.#ledger.revocations, String(this.#positionOf(cursor)));
    return { ...page, cursor: this.#cursorAt(Number(page.cursor)) };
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
