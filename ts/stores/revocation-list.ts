import { hasLapsed, type Revocation, RevocationSet, revocationsOf } from "../keys/revocation.js";
import type { RevocationPage } from "../keys/revocation-feed.js";

/** Revocations in this process, in the order that they came. */
export class RevocationList {
  #set = new RevocationSet();
  #list: Revocation[] = [];
  #sweeps = 0;
  #sweepAtLength = 1024;

  add(revocations: readonly Revocation[]): void {
    for (const revocation of revocations.flatMap(revocationsOf)) {
      if (this.#set.add(revocation)) {
        this.#list.push(revocation);
      }
    }
    if (this.#list.length >= this.#sweepAtLength) {
      const kept = this.#list.filter((revocation) => !hasLapsed(revocation, Date.now()));
      [this.#set, this.#list] = [new RevocationSet(), []];
      this.#sweeps++;
      this.#sweepAtLength = Math.max(1024, 2 * kept.length);
      this.add(kept);
    }
  }

  read(cursor: string | undefined): RevocationPage {
    const [sweeps, length] = cursor?.split(" ").map(Number) ?? [];
    const revocations = this.#list.slice(sweeps === this.#sweeps ? length : 0);
    return { revocations, cursor: `${this.#sweeps} ${this.#list.length}` };
  }
}
