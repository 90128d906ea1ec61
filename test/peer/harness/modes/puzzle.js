// The row for the protocol's section 10.
import { row } from "./row.js";

export const DIFFICULTY = 8;

/** A plan for a server under load. */
export const LOADED = {
  answers: {
    admit: (endpoint, { canChallenge }) =>
      canChallenge ? endpoint.challenge(DIFFICULTY) : endpoint.proceed(),
  },
};

export const PUZZLE = row({
  name: "puzzle",
  family: "puzzle",
  handshake: { mode: "full", earlyData: "none", scheme: "sck" },
  isRetried: true,
  client: () => ({ peer: { puzzle: DIFFICULTY } }),
  server: () => LOADED,
});
