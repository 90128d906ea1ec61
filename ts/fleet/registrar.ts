// Who is given a credential, and which.
import { timingSafeEqual } from "node:crypto";
import type { Connection } from "../connection/connection.js";
import { ItlsError, retryable } from "../errors.js";
import type { Authority, IssuePlan, MasterKey } from "../keys/authority.js";
import type { ItlsCredential } from "../keys/credential.js";
import { epochAt, type PublicAuthority } from "../keys/params.js";
import { coversGeneration, type KeyIdentity } from "../keys/revocation.js";
import { type RenewalRequest, serverProof } from "../lifecycle/messages.js";
import { type Bytes, toUtf8 } from "../util/bytes.js";
import { quote } from "../util/options.js";
import { issuance, type Ledger } from "./ledger.js";
import { authorityId, type Grant, type Issuance, type TokenGrant } from "./log-entry.js";
import { epochsByClock } from "./service-epochs.js";
import { tokenKey } from "./tokens.js";

// A device can ask again after a lost reply, but cannot fill the log or keep the service busy.
const MAX_ISSUES_A_MINUTE = 10;

/** When the new credential would reach half of its own length further, so that each is renewed about once. */
function isDue(authority: Authority, key: KeyIdentity, request: RenewalRequest, plan: IssuePlan): boolean {
  const [present, ...earlier] = authority.masterKeys();
  const overlaps = earlier.some((masterKey) => plan(masterKey, "client").length > 0);
  const runsLow = (["client", "server"] as const).some((role) => {
    const epochs = plan(present, role);
    return (
      (epochs.at(-1) ?? -Infinity) - Number(request.lastEpochs?.[role] ?? -1) >= Math.ceil(epochs.length / 2)
    );
  });
  return (
    request.force === true ||
    key.authority !== authority.params ||
    runsLow ||
    (request.inOverlap && !overlaps)
  );
}

export class Registrar {
  authority: Authority;
  readonly #ledger: Ledger;
  readonly #graceSeconds: number;
  readonly #now: () => number;
  readonly #recent = new Map<string, number>();
  #recentSince = performance.now();

  constructor(authority: Authority, ledger: Ledger, graceSeconds: number, now: () => number) {
    this.#graceSeconds = graceSeconds;
    this.authority = authority;
    this.#ledger = ledger;
    this.#now = now;
  }

  /** Also of a token that is spent, so that its holder can be told so under encryption. */
  async keyOfToken(id: string): Promise<Bytes | undefined> {
    await this.#ledger.update();
    const entry = this.#ledger.tokenOf(id);
    return entry && tokenKey(this.authority.masterKeys(), entry);
  }

  async enrol(id: string, remoteAddress: string | undefined): Promise<ItlsCredential> {
    const entry = this.#ledger.tokenOf(id) as TokenGrant;
    return this.#issue({ event: "enrol", token: id, remoteAddress }, entry, () => {
      this.#ledger.checkIssuable(
        this.authority,
        { name: entry.name, generation: entry.generation ?? 0 },
        this.#now(),
      );
      this.#masterKey((each) => authorityId(each) === entry.authority);
      const isExpired = !(Date.parse(entry.expiresAt) > this.#now());
      if (isExpired || this.#ledger.hasEnded(id)) {
        const why = isExpired
          ? `expired at ${entry.expiresAt}`
          : "has been used or cancelled, or its name was revoked";
        throw new ItlsError("invalid-token", `The enrolment token ${why}. Make another.`);
      }
    });
  }

  spendToken(id: string): Promise<void> {
    return this.#ledger.log.append([{ event: "token-used", token: id }], this.#now());
  }

  /** Undefined if none is due. */
  async renew(
    key: KeyIdentity,
    request: RenewalRequest,
    connection: Connection,
  ): Promise<ItlsCredential | undefined> {
    await this.#ledger.update();
    this.#checkFitsClock(key);
    const serverEpoch = request.lastEpochs?.server;
    if (serverEpoch !== undefined) {
      if (key.generation > 0) {
        throw new ItlsError("access-denied", "Only a client has a generation, so it gets no server key.");
      }
      this.#checkInGrace({ ...key, epoch: serverEpoch });
      await this.checkServerProof({ ...key, epoch: serverEpoch }, request.serverProof, connection);
    }
    const check = (): void =>
      this.#checkRenewable({ ...key, epoch: Math.min(key.epoch, serverEpoch ?? Infinity) });
    check();
    const unconfirmed = this.#ledger.unconfirmedTokenOf(key.name);
    if (unconfirmed !== undefined) {
      await this.spendToken(unconfirmed);
    }
    const role = serverEpoch === undefined ? "client" : "both";
    const granted = this.#ledger.validityOf(key.name, role);
    // The next epoch's key must be there before this one ends.
    const grant = {
      name: key.name,
      generation: key.generation,
      role,
      validFor: granted && Math.max(granted, this.authority.epochSeconds),
    } as const;
    return isDue(this.authority, key, request, this.authority.plan({ ...grant, now: this.#now }))
      ? this.#issue({ event: "renew", remoteAddress: connection.remoteAddress }, grant, check)
      : undefined;
  }

  // Asked again at each step: a handshake may have begun before the secret was found compromised.
  #masterKey(isIt: (authority: PublicAuthority) => boolean): MasterKey & { master: object } {
    const masterKey = this.authority.masterKeys().find(({ authority }) => isIt(authority));
    if (masterKey?.master === undefined) {
      throw new ItlsError(
        "access-denied",
        "The master secret behind this request has been given up. Enrol again.",
      );
    }
    return { ...masterKey, master: masterKey.master };
  }

  // A handshake may have been taken against the clock, for gateways to follow. Keys issued by that clock might not work.
  #checkFitsClock(key: KeyIdentity): void {
    const { authority } = this.#masterKey(({ params }) => params === key.authority);
    const { first, last } = epochsByClock(authority, this.#graceSeconds, this.#now());
    if (key.epoch < first || key.epoch > last) {
      throw retryable(
        "epoch-mismatch",
        `The key of ${quote(key.name)} is outside the grace period, or the service's clock is wrong.`,
      );
    }
  }

  #checkInGrace(key: KeyIdentity): void {
    const { authority } = this.#masterKey(({ params }) => params === key.authority);
    if (key.epoch < epochAt(authority, this.#now() - this.#graceSeconds * 1000)) {
      throw new ItlsError(
        "access-denied",
        "The server key ended longer ago than the grace period. Enrol again.",
      );
    }
  }

  /** Throws unless the peer has shown that it holds the server key of this epoch. */
  async checkServerProof(key: KeyIdentity, proof: unknown, connection: Connection): Promise<void> {
    const { master } = this.#masterKey(({ params }) => params === key.authority);
    const refusal = new ItlsError(
      "access-denied",
      `${quote(key.name)} has not shown that it holds a server key.`,
    );
    if (!(Number.isInteger(key.epoch) && key.epoch >= 0 && key.epoch < 2 ** 32)) {
      throw refusal;
    }
    const expected = Buffer.from(
      await serverProof(connection, master.extract("server", key.epoch, toUtf8(key.name, "A name"))),
    );
    const given = Buffer.from(typeof proof === "string" ? proof : "");
    if (given.length !== expected.length || !timingSafeEqual(given, expected)) {
      throw refusal;
    }
  }

  // A key leads to every later one, so a revocation of any of those stops it, even one that has run out.
  #checkRenewable(key: KeyIdentity): void {
    this.#masterKey(({ params }) => params === key.authority);
    const line = this.authority.masterKeys().map(({ authority }) => authority.params);
    const since = line.slice(0, line.indexOf(key.authority) + 1);
    const isRevoked = this.#ledger.revocations
      .of(key)
      .filter((revocation) => coversGeneration(revocation, key.generation))
      .some(
        ({ authority = key.authority, lastEpoch = Infinity }) =>
          since.includes(authority) && lastEpoch >= key.epoch,
      );
    if (isRevoked) {
      throw new ItlsError("revoked", `${quote(key.name)} has been revoked, and is not renewed.`);
    }
    // The operator can mend this one, so the device goes on asking.
    if (!this.#ledger.wasIssued(key)) {
      throw retryable(
        "access-denied",
        `The authority's log does not show that ${quote(key.name)} was issued, so it is not renewed. ` +
          'If it was made elsewhere, add it with "itls log record".',
      );
    }
  }

  // The log comes first, and is read again after, so that a revocation either stops this or sees it.
  async #issue(
    how: Pick<Issuance, "event" | "token" | "remoteAddress">,
    grant: Omit<Grant, "domain">,
    check: () => void,
  ): Promise<ItlsCredential> {
    const { authority } = this;
    const plan = authority.plan({ ...grant, now: this.#now });
    await this.#ledger.update();
    check();
    this.#count(grant.name);
    await this.#ledger.log.append([{ ...issuance(how.event, authority, grant, plan), ...how }], this.#now());
    await this.#ledger.update();
    check();
    return authority.extract({ name: grant.name, generation: grant.generation ?? 0 }, plan);
  }

  #count(name: string): void {
    if (performance.now() - this.#recentSince >= 60_000) {
      this.#recent.clear();
      this.#recentSince = performance.now();
    }
    const count = (this.#recent.get(name) ?? 0) + 1;
    if (count > MAX_ISSUES_A_MINUTE) {
      throw retryable(
        "overloaded",
        `${quote(name)} has been issued ${MAX_ISSUES_A_MINUTE} times in a minute. Try later.`,
      );
    }
    this.#recent.set(name, count);
  }
}
