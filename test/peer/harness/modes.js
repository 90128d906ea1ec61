// The matrix: every row of modes/, in both roles.
import { duel, ROLES } from "./duel.js";
import { HIDDEN } from "./modes/hidden.js";
import { SCK, YUAN_LI } from "./modes/names.js";
import { CERTIFICATES, EXTERNAL } from "./modes/plain-tls.js";
import { POST_QUANTUM } from "./modes/post-quantum.js";
import { PUZZLE } from "./modes/puzzle.js";
import { RESUMED } from "./modes/resumption.js";
import { EARLY_TEXT, once } from "./modes/row.js";

export { CERTIFICATES, EARLY_TEXT, EXTERNAL, HIDDEN, POST_QUANTUM, PUZZLE, RESUMED, SCK, YUAN_LI };

const MODES = [
  ...[SCK, YUAN_LI, EXTERNAL, RESUMED].flatMap(Object.values),
  CERTIFICATES,
  PUZZLE,
  ...Object.values(HIDDEN),
  ...Object.values(POST_QUANTUM),
];

const cellsOn = (datagram) =>
  MODES.flatMap((mode) =>
    ROLES.map((role) => ({
      title: `${mode.name}, as ${role}${datagram ? " on datagrams" : ""}`,
      mode,
      role,
      datagram,
      run: (plan) => duel(mode, role, { ...plan, datagram }),
      honest: once(() => duel(mode, role, { datagram })),
    })),
  );

/** Each mode in each role, with its honest run. */
export const CELLS = cellsOn(false);
export const DATAGRAM_CELLS = cellsOn(true);
export const ALL_CELLS = [...CELLS, ...DATAGRAM_CELLS];
