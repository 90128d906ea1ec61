// What an authority's log says of each name now.
import { ROLES, type Role } from "../engine/abi.js";
import { epochAt, type PublicAuthority } from "../keys/params.js";
import { covers, type Revocation } from "../keys/revocation.js";
import { epochsToIssue } from "../keys/validity.js";
import type { Ledger } from "./ledger.js";
import { authorityId, type Issuance, type LogEntry } from "./log-entry.js";

export interface NameStatus {
  readonly name: string;
  readonly role: Role | "both";
  readonly generation: number;
  /** When its first role, or its token, stops working. Null if it never does, or the log does not say. */
  readonly expiresAt: string | null;
  readonly renewedAt: string | null;
  readonly state: "active" | "expired" | "revoked" | "enrolling" | "token-expired";
}

interface Key {
  readonly authority: string;
  readonly lastEpoch: number;
}

/** The credentials of a name's newest generation. */
interface Holding {
  readonly generation: number;
  readonly keys: Partial<Record<Role, Key>>;
  /** Of the newest. */
  role: Role | "both";
  renewedAt: string | null;
}

function rolesIn(role: Role | "both"): readonly Role[] {
  return role === "both" ? ROLES : [role];
}

class Inventory {
  readonly #ledger: Ledger;
  readonly #owner: PublicAuthority;
  readonly #holdings = new Map<string, Holding>();
  /** When the keys of each replaced authority stop being accepted. */
  readonly #overlapEnds = new Map<string, number>();
  readonly #ids = new Map<string, string>();

  constructor(ledger: Ledger, owner: PublicAuthority) {
    this.#ledger = ledger;
    this.#owner = owner;
  }

  apply(entry: LogEntry): void {
    if (entry.event === "rotate") {
      this.#overlapEnds.set(entry.predecessor, this.#overlapEnds.get(entry.predecessor) ?? Infinity);
      for (const [id, endMs] of this.#overlapEnds) {
        this.#overlapEnds.set(id, Math.min(endMs, Date.parse(entry.overlapEndsAt)));
      }
    } else if (["issue", "enrol", "renew", "record"].includes(entry.event)) {
      this.#issue(entry as Issuance & LogEntry);
    }
  }

  statusOf(name: string, nowMs: number): NameStatus | undefined {
    const holding = this.#holdings.get(name);
    const status = holding && this.#credentialStatus(name, holding, nowMs);
    const tokens = this.#ledger.tokensOf(name).flatMap((id) => this.#ledger.tokenOf(id) ?? []);
    const token = tokens.toSorted((a, b) => a.expiresAt.localeCompare(b.expiresAt)).at(-1);
    if (token === undefined) {
      return status;
    }
    const { role, generation = 0, expiresAt } = token;
    const isLive = Date.parse(expiresAt) > nowMs;
    const isNews =
      status === undefined || generation > status.generation || (isLive && status.state !== "active");
    return isNews
      ? { name, role, generation, expiresAt, renewedAt: null, state: isLive ? "enrolling" : "token-expired" }
      : status;
  }

  #issue(entry: Issuance & LogEntry): void {
    const { name, generation = 0, role, authority, lastEpoch = Infinity } = entry;
    const before = this.#holdings.get(name);
    if (entry.domain !== this.#owner.domain || generation < (before?.generation ?? 0)) {
      return;
    }
    const holding =
      before?.generation === generation ? before : { generation, keys: {}, role, renewedAt: null };
    this.#holdings.set(name, holding);
    holding.role = role;
    holding.renewedAt = entry.event === "renew" ? entry.time : holding.renewedAt;
    for (const each of rolesIn(role)) {
      // The log has only the later end of the two roles, and by default a server's keys end first.
      const isShorter = each === "server" && role === "both" && entry.validFor === undefined;
      const startMs = (entry.firstEpoch ?? Number.NaN) * this.#owner.epochSeconds * 1000;
      const last =
        isShorter && startMs >= 0
          ? Math.min(lastEpoch, ...epochsToIssue(this.#owner, each, undefined, startMs).slice(-1))
          : lastEpoch;
      const held: Key | undefined = (holding.keys as Holding["keys"])[each];
      if (held?.authority !== authority || held.lastEpoch < last || held.lastEpoch === Infinity) {
        (holding.keys as Holding["keys"])[each] = { authority, lastEpoch: last };
      }
    }
  }

  #endMs({ authority, lastEpoch }: Key): number {
    const epochMs = this.#owner.epochSeconds * 1000;
    return Math.min(
      epochMs === 0 ? Infinity : (lastEpoch + 1) * epochMs,
      this.#overlapEnds.get(authority) ?? Infinity,
    );
  }

  /** A revocation gives an authority's parameters, and the log's other entries only its id. */
  #isOf({ authority: params }: Revocation, key: Key): boolean {
    if (params !== undefined && !this.#ids.has(params)) {
      this.#ids.set(params, authorityId({ params }));
    }
    return params === undefined || this.#ids.get(params) === key.authority;
  }

  #credentialStatus(name: string, holding: Holding, nowMs: number): NameStatus {
    const { generation, keys, renewedAt } = holding;
    const { domain } = this.#owner;
    const roles = ROLES.filter(
      (role) => keys[role] && (rolesIn(holding.role).includes(role) || this.#endMs(keys[role]) > nowMs),
    );
    const held = roles.map((role) => keys[role] as Key);
    const endMs = Math.min(...held.map((key) => this.#endMs(key)));
    const newest = keys[rolesIn(holding.role)[0] as Role] as Key;
    // A credential that was revoked and has ended since is still revoked: it is never renewed.
    const epoch = Math.min(epochAt(this.#owner, nowMs), newest.lastEpoch);
    const isRevoked = this.#ledger.revocations
      .of({ domain, name })
      .some(
        (revocation) =>
          this.#isOf(revocation, newest) &&
          covers(revocation, { domain, name, generation, epoch, authority: revocation.authority ?? "" }),
      );
    return {
      name,
      role: roles.length > 1 ? "both" : (roles[0] as Role),
      generation,
      expiresAt: new Date(endMs).toJSON(),
      renewedAt,
      state: isRevoked ? "revoked" : endMs <= nowMs ? "expired" : "active",
    };
  }
}

/** Every name that has a credential or an open token, in no order. It reads the whole log. */
export async function readInventory(
  ledger: Ledger,
  owner: PublicAuthority,
  nowMs: number,
): Promise<NameStatus[]> {
  const inventory = new Inventory(ledger, owner);
  await ledger.log.read(undefined, (entry) => inventory.apply(entry));
  await ledger.update();
  return [...new Set(ledger.names())].flatMap((name) => inventory.statusOf(name, nowMs) ?? []);
}
