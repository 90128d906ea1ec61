// Logins, and the credentials that go with them. Only the check of who the user is has been left out.
import { randomBytes } from "node:crypto";

const LOGIN_MS = 12 * 3600_000;
/** How long the keys of this hour and the next can last. */
const KEYS_MS = 2 * 3600_000;
const MAX_LOGINS = 10_000;

export class Logins {
  #authority;
  #revoke;
  #logins = new Map();

  /** `authority` is the users'. `revoke(name)` resolves when the gateway refuses that name. */
  constructor(authority, revoke) {
    this.#authority = authority;
    this.#revoke = revoke;
  }

  /** Returns the cookie. A real site checks a password, or asks its identity provider, before this. */
  logIn(user) {
    for (const [cookie, { endsAt }] of this.#logins) {
      if (endsAt + KEYS_MS < Date.now()) this.#logins.delete(cookie);
    }
    if (this.#logins.size >= MAX_LOGINS) throw new Error("There are too many logins.");
    // A name for this login alone, so that revoking it leaves the user's other logins be.
    const name = `dashboard-${user}-${randomBytes(8).toString("hex")}`;
    const cookie = randomBytes(32).toString("base64url");
    this.#logins.set(cookie, { name, endsAt: Date.now() + LOGIN_MS });
    return cookie;
  }

  /** "active", or else why not: "none", "unknown", "logged-out" or "expired". */
  stateOf(cookie) {
    const login = this.#logins.get(cookie);
    if (login === undefined) return cookie === undefined ? "none" : "unknown";
    if (login.revoked !== undefined) return "logged-out";
    return login.endsAt > Date.now() ? "active" : "expired";
  }

  /** A credential file with the keys of this hour and the next. Every tab of a login gets the same name. */
  async issue(cookie) {
    const credential = await this.#authority.issue(this.#logins.get(cookie).name, { validFor: "1h" });
    const file = credential.export();
    credential.destroy();
    return file;
  }

  /** The login gets no more keys from this call on. Resolves to true once the gateway refuses those that it has. */
  async logOut(cookie) {
    const login = this.#logins.get(cookie);
    if (login === undefined) return true;
    login.endsAt = Math.min(login.endsAt, Date.now());
    login.revoked ??= this.#revoke(login.name).then(
      () => true,
      () => false,
    );
    return login.revoked;
  }
}
