// What every other implementation looks like to the cases.
//
// A peer has `suites`, the abilities `startsKeyUpdate`, `serverCloses` and `dropsMiddleboxMode`,
// the defects `failsRetryWithTicket` and `lacksCertificateRequired` (the alert), and:
//
//   decoyFor()          a group that iTLS lacks, and that takes the only share when listed first; or undefined
//   serve(options)      resolves to a session with a `url`, which waits for one handshake to succeed
//   dial(url, options)  resolves to a session
//
// Options: `certificate`; `ca`, with which a server requires a client's certificate; `suite`; `groups`; `alpn`;
// `middlebox`; `tls12`; and `staleTicket`, a certificate with which a client first gets a ticket elsewhere.
//
// A session has:
//
//   report()         resolves to { suite, alpn, exporter, peerName } once the handshake is done
//   send(text)
//   received(text)   resolves once that text has arrived
//   close()          sends close_notify
//   closedCleanly()  resolves once close_notify has arrived
//   failed(pattern)  resolves once the peer has reported such an error
import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { scratchFolder } from "../../scripts/scratch.js";

export const EXPORTER = { label: "EXPORTER-itls-interop", length: 32 };
export const GROUP_IDS = { X25519: 0x1d, "P-256": 0x17, "P-384": 0x18, X25519MLKEM768: 0x11ec };

/** Always given, since a system's openssl.cnf may change which group gets the first share. */
export const DEFAULT_GROUPS = ["X25519", "P-256"];

export const portOf = (url) => Number(new URL(url).port);

/** Text that arrives piece by piece, and can be waited for. */
export class Output {
  text = "";
  #isOver = false;
  #changes = new EventEmitter();
  #explain;

  /** `explain` gives what else is known, for the error when the text never comes. */
  constructor(explain = () => "") {
    this.#explain = explain;
  }

  add(piece, noise) {
    this.text += piece;
    if (noise) this.text = this.text.replaceAll(noise, "");
    this.#changes.emit("change");
  }

  end() {
    this.#isOver = true;
    this.#changes.emit("change");
  }

  /** `wanted` is a string, or a pattern whose match is the result. */
  async shows(wanted) {
    for (;;) {
      const found = typeof wanted === "string" ? this.text.includes(wanted) : wanted.exec(this.text);
      if (found) return found;
      if (this.#isOver) {
        const seen = `${this.text.slice(-2000)}\n${this.#explain()}`;
        throw new Error(`The peer ended without ${String(wanted).slice(0, 80)}:\n${seen}`);
      }
      await once(this.#changes, "change");
    }
  }
}

/** Runs a program until it exits or the test ends. `noise` is left out of its standard output. */
export function startProcess(program, args, noise) {
  const child = spawn(program, args.flat().filter(Boolean));
  const stderr = new Output();
  const stdout = new Output(() => stderr.text);
  child.stdout.setEncoding("latin1").on("data", (text) => stdout.add(text, noise));
  child.stderr.setEncoding("latin1").on("data", (text) => stderr.add(text));
  // A refused peer may be gone before it is written to.
  child.stdin.on("error", () => {});
  const exited = once(child, "close").finally(() => {
    stdout.end();
    stderr.end();
  });
  onTestFinished(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  return { stdin: child.stdin, stdout, stderr, exited };
}

/** The path of a file that lasts as long as the test. */
export function fileWith(content) {
  const path = join(scratchFolder(), "file");
  writeFileSync(path, content);
  return path;
}
