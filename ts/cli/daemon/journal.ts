import { describe } from "../../errors.js";
import type { ErrorInfo } from "../../gateway/options.js";
import type { Warning } from "../../options/connection.js";
import { type Terminal, visible, withFlagNames } from "../terminal.js";

const MAX_LINES_A_SECOND = 20;

/** Lines on stderr. Strangers can cause some, so those are limited. */
export class Journal {
  readonly #terminal: Terminal;
  #second = 0;
  #count = 0;

  constructor(terminal: Terminal) {
    this.#terminal = terminal;
  }

  say(text: string): void {
    this.#terminal.stderr.write(
      `${new Date().toISOString()} ${withFlagNames(text).replace(/\p{Cc}/gu, " ")}\n`,
    );
  }

  readonly onWarning = ({ message }: Warning): void => this.say(`warning: ${message}`);

  readonly onError = (error: unknown, { peer, remoteAddress }: Omit<ErrorInfo, "source">): void => {
    const second = Math.floor(performance.now() / 1000);
    this.#count = second === this.#second ? this.#count + 1 : 1;
    this.#second = second;
    if (this.#count <= MAX_LINES_A_SECOND) {
      const who = [peer?.name && visible(peer.name), remoteAddress].filter(Boolean).join(" at ");
      const more = this.#count === MAX_LINES_A_SECOND ? " (No more are shown this second.)" : "";
      this.say(`${who || "error"}: ${describe(error)}${more}`);
    }
  };
}
