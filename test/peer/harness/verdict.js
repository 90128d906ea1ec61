import { expect } from "vitest";

/**
 * Checks how a duel ended.
 *   outcome        one, or a list where the specifications leave a choice
 *   delivered      exactly what reached the application
 *   authenticated  whether the Endpoint ever believed the peer; by default, whether anything was delivered
 *   keysDiffer     the two sides may have derived different keys, so that the peer cannot read the alert
 */
export function expectEnd(run, outcome, details = {}, label = "") {
  const { delivered = [], authenticated = delivered.length > 0, keysDiffer = false } = details;
  expect.soft([outcome].flat(), `${label} ended with ${run.outcome}`).toContain(run.outcome);
  expect
    .soft(
      {
        delivered: run.delivered,
        authenticated: run.endpoint.peer !== undefined || run.ofType("open").length > 0,
        alertUnreadable: run.overheard && !keysDiffer,
        lastEvent: run.events.at(-1).type,
        doubts: run.outcome === "closed" ? run.link.doubts : [],
        leakedBlocks: run.leakedBlocks,
      },
      label,
    )
    .toEqual({
      delivered,
      authenticated,
      alertUnreadable: false,
      lastEvent: run.outcome === "closed" ? "close" : "error",
      doubts: [],
      leakedBlocks: 0,
    });
}

/** The fault has made no difference: all is delivered, once, and the Endpoint says as much of the handshake. */
export function expectServed(run, { honest }, label = "") {
  expectEnd(run, "closed", { delivered: honest().delivered }, label);
  expect.soft(run.endpoint.handshake, label).toEqual(honest().endpoint.handshake);
}

/** What the peer has earned by sending these items of an honest run, and no more. */
export function earnedBy(items, mode) {
  const counts = ({ key }) => key.level !== "early" || mode.handshake.earlyData === "accepted";
  const delivered = items.filter((item) => item.text !== undefined && counts(item)).map(({ text }) => text);
  return { delivered, authenticated: delivered.length > 0 || items.some(({ name }) => name === "Finished") };
}
