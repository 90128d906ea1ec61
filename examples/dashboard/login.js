// Logins, and the credentials that go with them. Only the check of who the user is has been left out.
import { randomBytes } from "node:crypto";
import { connect } from "itls";

const SESSION_MS = 12 * 3600_000;
/** How long the keys of this hour and the next can last. */
const KEYS_MS = 2 * 3600_000;
const MAX_SESSIONS = 10_000;
const REVOCATION_TIMEOUT_MS = 10_000;

export class Logins {
  #authority;
  #findGateway;
  #sessions = new Map();

  /** `authority` is the users'. `findGateway()` gives the gateway's `webSocket` URL, and its `peer`. */
  constructor(authority, findGateway) {
    this.#authority = authority;
    this.#findGateway = findGateway;
  }

  /** Returns the cookie. A real site checks a password, or asks its identity provider, before this. */
  logIn(user) {
    for (const [cookie, { endsAt }] of this.#sessions) {
      if (endsAt + KEYS_MS < Date.now()) this.#sessions.delete(cookie);
    }
    if (this.#sessions.size >= MAX_SESSIONS) throw new Error("There are too many logins.");
    // A name for this login alone, so that revoking it leaves the user's other logins be.
    const name = `dashboard-${user}-${randomBytes(8).toString("hex")}`;
    const cookie = randomBytes(32).toString("base64url");
    this.#sessions.set(cookie, { name, endsAt: Date.now() + SESSION_MS });
    return cookie;
  }

  has(cookie) {
    return this.#sessions.get(cookie)?.endsAt > Date.now();
  }

  /** A credential file with the keys of this hour and the next. Every tab of a login gets the same name. */
  async issue(cookie) {
    const credential = await this.#authority.issue(this.#sessions.get(cookie).name, { validFor: "1h" });
    const file = credential.export();
    credential.destroy();
    return file;
  }

  /** Resolves when the gateway refuses the login's keys, including any copy of them. */
  async logOut(cookie) {
    const session = this.#sessions.get(cookie);
    if (session === undefined) return;
    // It gets no more keys from now on, but stays known until it is revoked, so that this can be tried again.
    session.endsAt = Math.min(session.endsAt, Date.now());
    await this.#revoke(session.name);
    this.#sessions.delete(cookie);
  }

  async #revoke(name) {
    const { webSocket, peer } = this.#findGateway();
    const signal = AbortSignal.timeout(REVOCATION_TIMEOUT_MS);
    const credential = await this.#authority.issue("web-server", { validFor: "1h" });
    const earlyData = { data: name, idempotent: true };
    const connection = await connect(webSocket, { credential, peer, earlyData, signal }).finally(() =>
      credential.destroy(),
    );
    await connection.receive({ signal }).finally(() => connection.close());
  }
}
