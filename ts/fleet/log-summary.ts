// What the entries of a log add up to, for one domain. No clock is consulted, so a wrong one can undo nothing.
import { checkRevocation, coversGeneration, type Revocation, RevocationSet } from "../keys/revocation.js";
import {
  collectAuthorities,
  type Grant,
  type Issuance,
  type LogEntry,
  type LogEvent,
  type TokenGrant,
} from "./log-entry.js";

/** What has been issued to a name. */
export interface Issued {
  /** The highest so far. */
  generation: number;
  /** The latest epoch that it has had a key for. Infinity if the log does not say. */
  lastEpoch: number;
  /** How many times the log had been recovered when it last heard of the name. */
  recoveries: number;
  /** For how long an operator last gave each role, which is what a renewal gives again. */
  validFor: Partial<Record<Grant["role"], number | undefined>> | undefined;
  /** The token of its generation's only credential, if that may not have arrived. */
  unconfirmedToken: string | undefined;
}

export class LogSummary {
  readonly revocations = new RevocationSet();
  /** The ids of all the authorities that the log names, of any domain. */
  readonly authorities = new Set<string>();
  readonly serverNames = new Set<string>();
  /** The first epoch of the last server key to be issued. */
  gatewayEpoch: number | undefined;
  readonly issued = new Map<string, Issued>();
  /** For each name that has been given one above 0, in a credential or a token, its highest generation. */
  readonly generations = new Map<string, number>();
  readonly tokens = new Map<string, TokenGrant>();
  /** For each name that has had a token, those that are not used or voided, though they may have expired. */
  readonly openTokens = new Map<string, Set<string>>();
  /** Whether it has revocations of another domain. */
  hasForeignRevocations = false;
  readonly #domain: string;
  readonly #recoveries = new Set<string>();

  constructor(domain: string) {
    this.#domain = domain;
  }

  get recoveries(): number {
    return this.#recoveries.size;
  }

  isOpen(token: string): boolean {
    return this.openTokens.get(this.tokens.get(token)?.name ?? "")?.has(token) ?? false;
  }

  /** The same entry may come twice, so each step can be repeated. */
  apply(entry: LogEntry): void {
    collectAuthorities(entry, this.authorities);
    if (entry.event === "revoke") {
      this.#revoke(checkRevocation(entry.revocation));
    } else if (entry.event === "token-used") {
      this.#endToken(entry.token);
    } else if (entry.event === "recover") {
      this.#recoveries.add(entry.time);
    } else if ("domain" in entry && entry.domain === this.#domain) {
      if ((entry.generation ?? 0) > (this.generations.get(entry.name) ?? 0)) {
        this.generations.set(entry.name, entry.generation as number);
      }
      if (entry.event === "token") {
        this.#addToken(entry);
      } else if (["issue", "enrol", "renew", "record"].includes(entry.event)) {
        this.#issue(entry);
      }
    }
  }

  /** The entries that would give another summary the credentials, spent tokens and revocations of this one. */
  missingFrom(other: LogSummary, authority: string): LogEvent[] {
    const events: LogEvent[] = [];
    for (const [name, { generation, lastEpoch, validFor }] of this.issued) {
      const theirs = other.issued.get(name);
      if (theirs === undefined || theirs.generation < generation || theirs.lastEpoch < lastEpoch) {
        const role = this.serverNames.has(name) ? "both" : "client";
        const grant = { domain: this.#domain, name, generation, role, validFor: validFor?.[role] } as const;
        events.push({
          event: "record",
          ...grant,
          authority,
          lastEpoch: lastEpoch === Infinity ? undefined : lastEpoch,
        });
      }
    }
    for (const token of other.tokens.keys()) {
      if (other.isOpen(token) && this.tokens.has(token) && !this.isOpen(token)) {
        events.push({ event: "token-used", token });
      }
    }
    for (const revocation of this.revocations.all()) {
      if (other.revocations.add(revocation)) {
        events.push({ event: "revoke", revocation });
      }
    }
    return events;
  }

  #revoke(revocation: Revocation): void {
    if (revocation.domain !== this.#domain) {
      this.hasForeignRevocations = true;
    } else if (this.revocations.add(revocation)) {
      for (const id of this.openTokens.get(revocation.name) ?? []) {
        if (coversGeneration(revocation, this.tokens.get(id)?.generation ?? 0)) {
          this.#endToken(id);
        }
      }
    }
  }

  #addToken(grant: TokenGrant): void {
    if (!this.tokens.has(grant.token)) {
      this.tokens.set(grant.token, grant);
      this.openTokens.set(
        grant.name,
        (this.openTokens.get(grant.name) ?? new Set<string>()).add(grant.token),
      );
    }
  }

  #endToken(id: string): void {
    const name = this.tokens.get(id)?.name ?? "";
    const issued = this.issued.get(name);
    if (issued?.unconfirmedToken === id) {
      issued.unconfirmedToken = undefined;
    }
    this.openTokens.get(name)?.delete(id);
  }

  #issue({
    event,
    name,
    generation = 0,
    role,
    validFor,
    firstEpoch,
    lastEpoch = Infinity,
    token,
  }: Issuance): void {
    const before = this.issued.get(name);
    const issued: Issued = before ?? {
      generation,
      lastEpoch,
      recoveries: 0,
      validFor: undefined,
      unconfirmedToken: undefined,
    };
    // With any other credential of the generation about, a renewal no longer shows that this one has arrived.
    if (before === undefined || generation > before.generation) {
      issued.unconfirmedToken = token !== undefined && this.isOpen(token) ? token : undefined;
    } else if (issued.unconfirmedToken !== token && event !== "renew") {
      issued.unconfirmedToken = undefined;
    }
    issued.generation = Math.max(issued.generation, generation);
    issued.lastEpoch = Math.max(issued.lastEpoch, lastEpoch);
    issued.recoveries = this.recoveries;
    if (role !== "client") {
      this.serverNames.add(name);
      this.gatewayEpoch = firstEpoch ?? this.gatewayEpoch;
    }
    if (event !== "renew" && issued.validFor?.[role] !== validFor) {
      issued.validFor = { ...issued.validFor, [role]: validFor };
    }
    this.issued.set(name, issued);
  }
}
