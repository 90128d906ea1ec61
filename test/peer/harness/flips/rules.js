// Rules are [pattern, outcome], and the first pattern that matches the field's path decides. An outcome may be a
// function of the position and the cell.

export const resolve = (outcome, at, cell) => (typeof outcome === "function" ? outcome(at, cell) : outcome);

/** For a field of two bytes. */
export const byByte = (high, low) => (at, cell) => resolve(at.index === 0 ? high : low, at, cell);

export const anyOf =
  (...outcomes) =>
  (at, cell) =>
    outcomes.flatMap((outcome) => resolve(outcome, at, cell));

/** By the row's family, with `usual` for the rest. */
export const byFamily = (special, usual) => (at, cell) =>
  resolve(special[cell.mode.family] ?? usual, at, cell);

export const fieldOf = ({ scene }, pattern) =>
  scene.item.fields.find(({ path }) => pattern.test(path))?.bytes;
