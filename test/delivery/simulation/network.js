// Carriers and stores in virtual time.
import { MemoryStore } from "../../../ts/stores/memory.js";
import { sleep } from "./clock.js";

export const platform = {
  adopt: (carrier) => carrier,
  newStore: () => new MemoryStore(),
  nextTurn: () => sleep(0),
};

/** Two carriers, `delayMs` apart. It is cut once `bytesLeft` have crossed it, even in the middle of a record. */
export class Path {
  bytesLeft = Infinity;
  /** Which ends hear of a cut. One that does not is left with a dead socket. */
  noticedBy = ["client", "gateway"];
  isCut = false;
  #sinks = {};
  #delayMs;

  constructor(delayMs) {
    this.#delayMs = delayMs;
    this.client = this.#end("client", "gateway");
    this.gateway = this.#end("gateway", "client");
  }

  /** What is on its way still arrives. */
  cut() {
    if (!this.isCut) {
      this.isCut = true;
      for (const side of this.noticedBy) this.#later(side, (sink) => sink.gone());
    }
  }

  #later(side, tell) {
    setTimeout(() => tell(this.#sinks[side]), this.#delayMs).unref();
  }

  #end(own, other) {
    const hangUp = () => {
      if (!this.isCut) this.#later(other, (sink) => sink.gone());
      this.#later(own, (sink) => sink.gone());
    };
    return {
      name: "stream",
      writable: true,
      start: (sink) => {
        this.#sinks[own] = sink;
      },
      write: (bytes) => {
        const carried = bytes.subarray(0, this.isCut ? 0 : this.bytesLeft);
        this.bytesLeft -= carried.length;
        if (carried.length > 0) this.#later(other, (sink) => sink.data(carried));
        if (this.bytesLeft === 0) this.cut();
      },
      pause() {},
      resume() {},
      close: hangUp,
      abort: hangUp,
    };
  }
}

/** One process's view of a store. Each call takes a while, and none has an effect once the process is dead. */
export function viewOf(store, process, delayMs) {
  const call =
    (method) =>
    async (...args) => {
      await sleep(delayMs());
      if (process.isDead) throw new Error("The process is dead.");
      return store[method](...args);
    };
  return { shared: store.shared, put: call("put"), peek: call("peek"), take: call("take"), add: call("add") };
}
