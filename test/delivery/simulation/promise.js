// The promise, as checks on a schedule's log: a message arrives once and in order, or its sender is told.

/** Whether every gateway has kept its record of the session, so that nothing may come twice. */
function keepsRecords({ faults, hasStore }) {
  const hasCuts = ["cut", "cut-at-byte", "half-open", "client-crash"].some((fault) => faults.has(fault));
  // Without a store, only its final ack outlives a gateway that restarts, and a cut can lose that.
  return !faults.has("crash") && !faults.has("throw") && (hasStore || !(faults.has("restart") && hasCuts));
}

function* checkArrival(log, { direction, label, kind, process, isAccepted }) {
  const deliveries = log.deliveries.filter((delivery) => delivery.label === label);
  const [first, ...repeats] = deliveries;
  const hasArrived = direction === "up" ? log.handled.has(label) : first !== undefined;
  // A dead sender cannot be told. What its outbox had taken must still arrive.
  const isExcused = process.isDead && !(direction === "up" && isAccepted);
  if (!hasArrived && !log.told.has(label) && !isExcused)
    yield `${label} was lost, and its sender was not told`;
  if (repeats.some(({ redelivered }) => !redelivered)) yield `${label} came again without being marked`;
  if (repeats.some(({ id }) => id !== first.id)) yield `${label} came again with another id`;
  if (repeats.length > 0 && kind === "once")
    yield `${label} came again, though its sender would rather lose it`;
  const isSameReader = repeats.some((repeat) => repeat.process === first.process);
  if (direction === "up" ? repeats.length > 0 && keepsRecords(log) : isSameReader)
    yield `${label} came twice`;
  // The network heals in the end, so only a client that closes has an excuse for giving up an ordinary message.
  if (kind === "send" && isAccepted && !hasArrived && !log.faults.has("client-restart")) {
    yield `${label} was given up`;
  }
}

function* checkOrder(log) {
  const seen = new Set();
  const lastOf = new Map();
  for (const { label } of log.deliveries.filter(({ label }) => !seen.has(label) && seen.add(label))) {
    const at = log.sent.findIndex((entry) => entry.label === label);
    const { process } = log.sent[at];
    if (at < (lastOf.get(process) ?? -1)) yield `${label} came out of order`;
    lastOf.set(process, at);
  }
}

/** Returns a sentence for each breach. */
export function checkPromise(log) {
  const ids = new Map(log.deliveries.map(({ id, label }) => [id, label]));
  const isOneGateway =
    log.gateways === 1 &&
    ["restart", "crash", "client-restart", "client-crash"].every((fault) => !log.faults.has(fault));
  const unanswered = log.sent.filter(({ kind, label }) => kind === "request" && log.told.has(label));
  return [
    ...log.sent.flatMap((entry) => [...checkArrival(log, entry)]),
    ...checkOrder(log),
    ...log.deliveries
      .filter(({ id, label }) => ids.get(id) !== label)
      .map(({ id }) => `two messages have the id ${id}`),
    ...log.flushes.flat().map(({ label }) => `flush resolved before ${label} was handled`),
    ...log.answers
      .filter(([label, answer]) => answer !== `answer-to-${label}`)
      .map(([label]) => `${label} got another's answer`),
    ...(isOneGateway ? unanswered : []).map(({ label }) => `${label} was not answered across a reconnect`),
    ...(log.timersLeft > 0 ? [`${log.timersLeft} timers outlived the close`] : []),
  ];
}
