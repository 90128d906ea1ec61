export const element = (id) => document.getElementById(id);

/** Leaves alone a text that is already there, so that it neither blinks nor is read aloud again. */
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/** Sets the text of each element that it names by id. */
export function show(texts) {
  for (const [id, text] of Object.entries(texts)) setText(element(id), text);
}
