import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { isIPv6 } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, ItlsError } from "../../errors.js";
import { ignore } from "../../util/async.js";
import { Timer, within } from "../../util/timer.js";
import { resolveHost } from "../addresses.js";
import { cannotListen, type Port, urlOfAddress } from "../port.js";
import { hashFragment } from "./carrier.js";
import {
  givenCertificate,
  ownCertificate,
  type ServedCertificate,
  type WebTransportCertificate,
} from "./certificate.js";
import { loadServer, type SessionServer, type StartServer } from "./node.js";
import { type SessionRules, Sessions } from "./sessions.js";

export interface WebTransportPortOptions {
  /** A UDP port. 0 picks a free one. */
  port: number;
  /** Default: one that the gateway makes and renews, whose hash is in its URL. */
  certificate?: WebTransportCertificate | undefined;
}

export interface WebTransportRules extends SessionRules {
  readonly closeTimeoutMs: number;
  warn(code: "renewal-failed", message: string): void;
}

// By the wall clock, which a long timer would not follow through a sleep.
const RENEWAL_CHECK_MS = 60_000;

export class WebTransportPort implements Port {
  readonly #start: StartServer;
  readonly #address: string;
  readonly #rules: WebTransportRules;
  readonly #renewalCheck = new Timer("background");
  #port: number;
  #certificate: ServedCertificate;
  #running: { server: SessionServer; sessions: Sessions } | undefined;
  #lastChange: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  static async open(
    host: string,
    { port, certificate }: WebTransportPortOptions,
    rules: WebTransportRules,
  ): Promise<WebTransportPort> {
    const start = await loadServer();
    const served = certificate === undefined ? await ownCertificate() : givenCertificate(certificate);
    const { address } = await resolveHost(host).catch((cause) =>
      Promise.reject(cannotListen(host, port, cause)),
    );
    const opened = new WebTransportPort(start, address, port, served, rules);
    await opened.#listen(served);
    opened.#watchCertificate();
    return opened;
  }

  private constructor(
    start: StartServer,
    address: string,
    port: number,
    certificate: ServedCertificate,
    rules: WebTransportRules,
  ) {
    this.#start = start;
    this.#address = address;
    this.#port = port;
    this.#certificate = certificate;
    this.#rules = rules;
  }

  get url(): string {
    const rest = (this.#rules.request.path ?? "") + hashFragment(this.#certificate.hashes);
    return urlOfAddress("https", { address: this.#address, port: this.#port }, rest);
  }

  setCertificate(certificate: WebTransportCertificate): Promise<void> {
    const served = givenCertificate(certificate);
    return this.#inTurn(() => this.#replace(served));
  }

  close(): Promise<void> {
    this.#isClosed = true;
    this.#renewalCheck.clear();
    return this.#inTurn(() => this.#stop());
  }

  #inTurn(change: () => Promise<void>): Promise<void> {
    const done = this.#lastChange.then(change);
    this.#lastChange = done.catch(ignore);
    return done;
  }

  // The library reads a certificate only as it binds, and only from files.
  async #listen(certificate: ServedCertificate): Promise<void> {
    let folder: string | undefined;
    try {
      folder = await mkdtemp(join(tmpdir(), "itls-"));
      const files = { cert: join(folder, "cert.pem"), key: join(folder, "key.pem") };
      await writeFile(files.cert, certificate.cert);
      await writeFile(files.key, certificate.key, { mode: 0o600 });
      const host = isIPv6(this.#address) ? `[${this.#address}]` : this.#address;
      const server = this.#start({ host, port: this.#port, ...files });
      await server.ready;
      this.#port = server.port;
      this.#certificate = certificate;
      this.#running = { server, sessions: new Sessions(server.incomingSessions, this.#rules) };
    } catch (cause) {
      throw cannotListen(this.#address, this.#port, cause);
    } finally {
      await (folder && rm(folder, { recursive: true, force: true }));
    }
  }

  /** With no `reason`, the gateway is closing the connections itself. */
  async #stop(reason?: string): Promise<void> {
    const { server, sessions } = this.#running ?? {};
    this.#running = undefined;
    const ended = sessions?.end(reason) ?? Promise.resolve();
    await (reason === undefined ? ended : within(this.#rules.closeTimeoutMs, ended).catch(ignore));
    server?.close();
    await server?.closed.catch(ignore);
  }

  async #replace(certificate: ServedCertificate): Promise<void> {
    if (this.#isClosed) {
      throw new ItlsError("closed", "The gateway is closed.");
    }
    await this.#stop("The gateway is replacing its certificate.");
    try {
      await this.#listen(certificate);
    } catch (error) {
      await this.#listen(this.#certificate).catch(ignore);
      throw error;
    }
  }

  #watchCertificate(): void {
    this.#renewalCheck.set(RENEWAL_CHECK_MS, () => {
      this.#watchCertificate();
      this.#inTurn(() => this.#renew()).catch((cause) =>
        this.#rules.warn(
          "renewal-failed",
          `The WebTransport certificate was not renewed: ${describe(cause)}`,
        ),
      );
    });
  }

  /** Also reopens a port that a failed change has left shut. */
  async #renew(): Promise<void> {
    const { renewal } = this.#certificate;
    if (!this.#isClosed && (renewal?.isDue() || this.#running === undefined)) {
      await this.#replace(renewal?.isDue() ? renewal.next() : this.#certificate);
    }
  }
}
