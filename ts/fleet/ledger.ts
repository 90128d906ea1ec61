import { ROLES, type Role } from "../engine/abi.js";
import { ItlsError, invalidArgument } from "../errors.js";
import type { Authority, IssuePlan } from "../keys/authority.js";
import { epochAt, type PublicAuthority } from "../keys/params.js";
import { checkRevocation, RevocationSet } from "../keys/revocation.js";
import { SERVICE_NAME } from "../lifecycle/messages.js";
import { quote } from "../util/options.js";
import type { FleetLog, Grant, Issuance, LogEntry } from "./log.js";

export type TokenEntry = LogEntry & { event: "token" };

/** What the log calls an authority: its authority_id, in hex. */
export function authorityId({ hash }: PublicAuthority): string {
  return Buffer.from(hash.subarray(0, 8)).toString("hex");
}

/** The entry for a credential that is about to be extracted by this plan. */
export function issuance(
  event: Issuance["event"],
  authority: Authority,
  { name, role, validFor }: Omit<Grant, "domain">,
  plan: IssuePlan,
): Issuance {
  const [present] = authority.masterKeys();
  const epochs = ROLES.flatMap((each: Role) => plan(present, each));
  return {
    event,
    domain: authority.domain,
    name,
    role,
    validFor,
    authority: authorityId(present.authority),
    firstEpoch: epochs.reduce((a, b) => Math.min(a, b)),
    lastEpoch: epochs.reduce((a, b) => Math.max(a, b)),
  };
}

/** What one domain's log adds up to. */
export class Ledger {
  readonly log: FleetLog;
  readonly revocations = new RevocationSet();
  /** The names that have ever been given a server key. */
  readonly serverNames = new Set<string>();
  readonly #domain: string;
  readonly #names = new Map<
    string,
    { validFor: Partial<Record<Grant["role"], number>>; lastEpoch: number }
  >();
  readonly #tokens = new Map<string, TokenEntry>();
  /** The tokens that are used or voided. */
  readonly #ended = new Set<string>();
  /** For each name, the tokens that its revocation would void. */
  readonly #tokensByName = new Map<string, string[]>();
  /** For each name, the token of its only credential, if that may not have arrived. */
  readonly #delivered = new Map<string, string>();
  #cursor: string | undefined;
  #reading: Promise<unknown> = Promise.resolve();

  constructor(log: FleetLog, domain: string) {
    this.log = log;
    this.#domain = domain;
  }

  /** Reads what has been appended, by any process, up to at least the time of this call. */
  update(): Promise<void> {
    const read = async (): Promise<void> => {
      this.#cursor = await this.log.read(this.#cursor, (entry) => this.#apply(entry));
    };
    const done = this.#reading.then(read, read);
    this.#reading = done;
    return done;
  }

  /** For how long an operator last gave the name this role, which is what a renewal gives again. */
  validityOf(name: string, role: Grant["role"]): number | undefined {
    return this.#names.get(name)?.validFor[role];
  }

  /** The latest epoch that the name has ever had a key for. */
  lastEpochOf(name: string): number | undefined {
    return this.#names.get(name)?.lastEpoch;
  }

  tokenOf(id: string): TokenEntry | undefined {
    return this.#tokens.get(id);
  }

  hasEnded(token: string): boolean {
    return this.#ended.has(token);
  }

  /** Those that are not used or voided, though they may have expired. */
  tokensOf(name: string): string[] {
    return (this.#tokensByName.get(name) ?? []).filter((id) => !this.#ended.has(id));
  }

  knows(name: string): boolean {
    return this.#names.has(name) || this.#tokensByName.has(name);
  }

  unconfirmedTokenOf(name: string): string | undefined {
    return this.#delivered.get(name);
  }

  /** Throws for the service's own name, and `revoked` if a key issued now would be refused. */
  checkIssuable(authority: Authority, name: string, nowMs: number): void {
    if (name === SERVICE_NAME) {
      throw invalidArgument(`The name ${quote(name)} is kept for the authority service. Choose another.`);
    }
    // A client shows its oldest key first, so one that is revoked only under a predecessor must wait out the overlap.
    for (const { authority: each } of authority
      .masterKeys()
      .filter(({ overlapEndMs }) => nowMs < overlapEndMs)) {
      if (
        this.revocations.covers({
          domain: this.#domain,
          name,
          generation: 0,
          authority: each.params,
          epoch: epochAt(each, nowMs),
        })
      ) {
        const until =
          each.params === authority.params ? "in this epoch" : "until the rotation's overlap has ended";
        throw new ItlsError("revoked", `${quote(name)} is revoked ${until}. Choose another name.`);
      }
    }
  }

  // The same entry may come twice, so each step can be repeated.
  #apply(entry: LogEntry): void {
    if (entry.event === "token-used") {
      this.#endToken(entry.token);
    } else if (entry.event === "revoke") {
      const revocation = checkRevocation(entry.revocation);
      if (revocation.domain === this.#domain) {
        const isNew = this.revocations.add(revocation);
        for (const id of isNew ? this.tokensOf(revocation.name) : []) {
          this.#endToken(id);
        }
      }
    } else if (entry.event !== "rotate" && entry.domain === this.#domain) {
      this.#applyGrant(entry);
    }
  }

  #applyGrant(entry: LogEntry & Grant): void {
    const { name, role, validFor } = entry;
    if (role !== "client") {
      this.serverNames.add(name);
    }
    if (entry.event === "token") {
      if (!this.#tokens.has(entry.token)) {
        this.#tokens.set(entry.token, entry);
        this.#tokensByName.set(name, [...(this.#tokensByName.get(name) ?? []), entry.token]);
      }
    } else if (["issue", "enrol", "renew"].includes(entry.event)) {
      const { event, token, lastEpoch } = entry as Issuance;
      const before = this.#names.get(name);
      this.#names.set(name, {
        validFor: { ...before?.validFor, ...(event !== "renew" && { [role]: validFor }) },
        lastEpoch: Math.max(lastEpoch, before?.lastEpoch ?? 0),
      });
      // With any other credential about, a renewal no longer shows that this one has arrived.
      if (token !== undefined && !this.#ended.has(token) && before === undefined) {
        this.#delivered.set(name, token);
      } else if (this.#delivered.get(name) !== token && event !== "renew") {
        this.#delivered.delete(name);
      }
    }
  }

  #endToken(id: string): void {
    const name = this.#tokens.get(id)?.name ?? "";
    if (this.#delivered.get(name) === id) {
      this.#delivered.delete(name);
    }
    this.#ended.add(id);
  }
}
