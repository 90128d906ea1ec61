import { ROLES, type Role } from "../engine/abi.js";
import { ItlsError, invalidArgument } from "../errors.js";
import type { Authority, IssuePlan } from "../keys/authority.js";
import type { Holder } from "../keys/name.js";
import { epochAt, type PublicAuthority } from "../keys/params.js";
import { covers, type RevocationSet } from "../keys/revocation.js";
import { SERVICE_NAME } from "../lifecycle/messages.js";
import { quote } from "../util/options.js";
import type { FleetLog } from "./log.js";
import { authorityId, type Grant, type Issuance, type TokenGrant } from "./log-entry.js";
import { LogSummary } from "./log-summary.js";

/** The entry for a credential that is about to be extracted by this plan. */
export function issuance(
  event: Issuance["event"],
  authority: Authority,
  { name, generation, role, validFor }: Omit<Grant, "domain">,
  plan: IssuePlan,
): Issuance & { readonly lastEpoch: number } {
  const [present] = authority.masterKeys();
  const epochs = ROLES.flatMap((each: Role) => plan(present, each));
  return {
    event,
    domain: authority.domain,
    name,
    generation: generation || undefined,
    role,
    validFor,
    authority: authorityId(present.authority),
    firstEpoch: epochs.reduce((a, b) => Math.min(a, b)),
    lastEpoch: epochs.reduce((a, b) => Math.max(a, b)),
  };
}

/** The present authority, and then those that it has replaced. */
export function lineOf(authority: Authority): PublicAuthority[] {
  return authority.masterKeys().map((each) => each.authority);
}

const opened = new WeakMap<FleetLog, Map<string, Ledger>>();

/** An authority's view of its log: what has been issued and revoked. While it lives, it forgets nothing. */
export class Ledger {
  readonly log: FleetLog;
  readonly revocations: RevocationSet;
  readonly #summary: LogSummary;
  #owner: PublicAuthority;
  #cursor: string | undefined;
  #reading: Promise<unknown> = Promise.resolve();

  private constructor(log: FleetLog, owner: PublicAuthority) {
    this.log = log;
    this.#owner = owner;
    this.#summary = new LogSummary(owner.domain);
    this.revocations = this.#summary.revocations;
  }

  /** A program's service and its other calls share one ledger, so that the log is read once. */
  static of(log: FleetLog, owner: PublicAuthority): Ledger {
    const ledgers = opened.get(log) ?? new Map<string, Ledger>();
    const ledger = ledgers.get(owner.domain) ?? new Ledger(log, owner);
    opened.set(log, ledgers.set(owner.domain, ledger));
    return ledger;
  }

  static async open(log: FleetLog, authority: Authority): Promise<Ledger> {
    const [{ authority: owner }] = authority.masterKeys();
    const ledger = Ledger.of(log, owner);
    await ledger.bind(owner, () => lineOf(authority));
    return ledger;
  }

  /**
   * Reads the log, and throws unless it is this authority's. A log that names no authority yet, or only one that
   * `line` lists, is given an entry that names this one. Resolves to whether it was.
   */
  async bind(
    owner: PublicAuthority,
    line: () => PublicAuthority[] | Promise<PublicAuthority[]>,
  ): Promise<boolean> {
    const { authorities } = this.#summary;
    if (!(await this.log.isBlank())) {
      await this.update();
    }
    const isNew = !authorities.has(authorityId(owner));
    if (isNew) {
      const isUnclaimed = authorities.size === 0 && !this.#summary.hasForeignRevocations;
      if (!isUnclaimed && !(await line()).some((each) => authorities.has(authorityId(each)))) {
        throw this.notOwnedBy(owner);
      }
      await this.log.append([{ event: "start", authority: authorityId(owner) }]);
      await this.update();
    }
    this.#owner = owner;
    return isNew;
  }

  /** Whether the log names this authority. */
  isOf(authority: PublicAuthority): boolean {
    return this.#summary.authorities.has(authorityId(authority));
  }

  notOwnedBy(owner: PublicAuthority): ItlsError {
    return new ItlsError(
      "file-failed",
      `The log ${this.log.path} is not that of the authority ${authorityId(owner)}, or is a copy from before its ` +
        `last rotation. Give the right log. If that is lost, run "itls log recover".`,
    );
  }

  /** Reads what has been appended, by any process, up to at least the time of this call. */
  update(): Promise<void> {
    const read = (): Promise<void> => this.#read();
    const done = this.#reading.then(read, read);
    this.#reading = done;
    return done;
  }

  /** For how long an operator last gave the name this role, which is what a renewal gives again. */
  validityOf(name: string, role: Grant["role"]): number | undefined {
    return this.#summary.issued.get(name)?.validFor?.[role];
  }

  /**
   * The latest epoch that the name has a key for. Undefined if it has none. Infinity if the log cannot say: the
   * credential was recorded by name, or a recovery may have lost a renewal.
   */
  lastEpochOf(name: string): number | undefined {
    const issued = this.#summary.issued.get(name);
    return issued !== undefined && issued.recoveries < this.#summary.recoveries
      ? Infinity
      : issued?.lastEpoch;
  }

  /** The generation that the name's credentials are issued in now. Only an operator raises it. */
  generationOf(name: string): number {
    return this.#summary.generations.get(name) ?? 0;
  }

  wasIssued({ name, generation }: Holder): boolean {
    return generation <= (this.#summary.issued.get(name)?.generation ?? -1);
  }

  /** The names that have ever been given a server key. */
  get serverNames(): ReadonlySet<string> {
    return this.#summary.serverNames;
  }

  /** The first epoch of the last server key to be issued. */
  get gatewayEpoch(): number | undefined {
    return this.#summary.gatewayEpoch;
  }

  tokenOf(id: string): TokenGrant | undefined {
    return this.#summary.tokens.get(id);
  }

  hasEnded(token: string): boolean {
    return !this.#summary.isOpen(token);
  }

  /** Those that are not used or voided, though they may have expired. */
  tokensOf(name: string): string[] {
    return [...(this.#summary.openTokens.get(name) ?? [])];
  }

  /** Whether the name has had a credential or a token. */
  knows(name: string): boolean {
    return this.#summary.issued.has(name) || this.#summary.openTokens.has(name);
  }

  /** Every name that it knows. Some come twice. */
  *names(): Iterable<string> {
    yield* this.#summary.issued.keys();
    yield* this.#summary.openTokens.keys();
  }

  unconfirmedTokenOf(name: string): string | undefined {
    return this.#summary.issued.get(name)?.unconfirmedToken;
  }

  /** Throws for the service's own name, and `revoked` if a key issued now would be refused. */
  checkIssuable(authority: Authority, { name, generation }: Holder, nowMs: number): void {
    if (name === SERVICE_NAME) {
      throw invalidArgument(`The name ${quote(name)} is kept for the authority service. Choose another.`);
    }
    const { domain } = authority;
    // A client shows its oldest key first, so one that is revoked only under a predecessor must wait out the overlap.
    const inUse = authority.masterKeys().filter(({ overlapEndMs }) => nowMs < overlapEndMs);
    for (const { authority: each } of inUse) {
      const key = { domain, name, generation, authority: each.params, epoch: epochAt(each, nowMs) };
      const covering = this.revocations.of(key).filter((revocation) => covers(revocation, key));
      if (covering.length > 0) {
        const until =
          each.params === authority.params ? "in this epoch" : "until the rotation's overlap has ended";
        const isFinal =
          this.serverNames.has(name) || covering.some(({ lastGeneration }) => lastGeneration === "all");
        const advice = isFinal ? "Choose another name." : 'Give it new keys with "itls replace".';
        throw new ItlsError("revoked", `${quote(name)} is revoked ${until}. ${advice}`);
      }
    }
  }

  async #read(): Promise<void> {
    const again: { summary?: LogSummary } = {};
    const cursor = await this.log.read(
      this.#cursor,
      (entry) => (again.summary ?? this.#summary).apply(entry),
      () => {
        again.summary = new LogSummary(this.#owner.domain);
      },
    );
    this.#cursor = again.summary === undefined ? cursor : await this.#restore(again.summary);
  }

  /** A log that was recovered from an older copy gets back what this ledger has read. Resolves to the new cursor. */
  async #restore(recovered: LogSummary): Promise<string> {
    const owner = authorityId(this.#owner);
    if (!recovered.authorities.has(owner)) {
      throw this.notOwnedBy(this.#owner);
    }
    await this.log.append(this.#summary.missingFrom(recovered, owner));
    return this.log.read(undefined, (entry) => this.#summary.apply(entry));
  }
}
