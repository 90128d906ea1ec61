// Starting a process costs far more than a test, so many checks share one, each in tests of its own.

const FIRST_TRIES = 3;

/** Gives each check up to `most` of the tests that it has left, and no test to two checks. */
function share(untried, most) {
  const waivers = {};
  for (const [check, tests] of untried) {
    for (const test of [...tests].filter((each) => !(each in waivers)).slice(0, most)) {
      waivers[test] = check;
    }
  }
  return waivers;
}

/** Resolves to those of `checks`, a list of ids, without which a test of this file fails. */
export async function killedBy(suite, { path, tests }, checks) {
  const reaching = (check) => tests.filter(({ refusing }) => refusing.includes(check)).map(({ id }) => id);
  const untried = new Map(checks.map((check) => [check, new Set(reaching(check))]));
  const killed = [];

  async function attempt(waivers) {
    const isAlone = new Set(Object.values(waivers)).size === 1;
    const results = await suite.attempt(path, waivers);
    for (const [test, result] of results) {
      const check = waivers[test];
      if (result === "passed") {
        untried.get(check)?.delete(test);
      } else if ((result === "failed" || isAlone) && untried.delete(check)) {
        killed.push(check);
      }
    }
    // A missing check may have damaged the module for those after it. The first suspect is tried alone.
    const [suspect] =
      results.find(([test, result]) => result === "spoiled" && untried.has(waivers[test])) ?? [];
    if (suspect !== undefined) await attempt({ [suspect]: waivers[suspect] });
  }

  for (let most = FIRST_TRIES; [...untried.values()].some(({ size }) => size > 0); most = Infinity) {
    await attempt(share(untried, most));
  }
  return killed;
}
