// The tests of the scratch copy. One Vitest serves all runs, and each file of each run gets a new process.
import { createVitest } from "vitest/node";
import { ScriptError } from "../lib/report.mjs";

export class Suite {
  #vitest;
  /** What failed in the survey. It can show nothing about a check, and is left out. */
  failures = [];

  static async start(root) {
    const suite = new Suite();
    suite.#vitest = await createVitest("test", {
      root,
      config: false,
      watch: false,
      reporters: [{}],
      maxWorkers: "100%",
      retry: 1,
      testTimeout: 300_000,
      setupFiles: ["scripts/check-mutants/switch.mjs"],
    });
    await suite.#vitest.standalone();
    return suite;
  }

  /** With every check on. For each file, the quickest first: its tests, with the checks that refuse in each. */
  async survey(paths) {
    const specifications = await this.#vitest.globTestSpecifications(paths);
    if (specifications.length === 0) throw new ScriptError(`There are no tests in ${paths.join(", ")}.`);
    const modules = await this.#run(specifications, {});
    this.failures = modules.flatMap((module) => [
      ...module.errors().map((error) => `${module.relativeModuleId}: ${error.message}`),
      ...[...module.children.allTests()]
        .filter((test) => !test.ok() || test.diagnostic()?.flaky)
        .map((test) => `${module.relativeModuleId}: ${test.fullName}`),
    ]);
    const msOf = (module) => module.diagnostic().collectDuration + module.diagnostic().duration;
    return modules
      .sort((a, b) => msOf(a) - msOf(b))
      .map((module) => ({
        path: module.moduleId,
        tests: [...module.children.allTests("passed")]
          .filter((test) => !test.diagnostic().flaky)
          .map((test) => ({ id: test.id, ...test.meta() })),
      }));
  }

  /**
   * Runs tests of one file, each without the check that `waivers` has under its id. Gives for each id "passed";
   * "failed", if it then passes with the check on again; or "spoiled", if it does not or the process has died.
   */
  async attempt(path, waivers) {
    const testIds = Object.keys(waivers);
    const specification = this.#vitest.getRootProject().createSpecification(path, { testIds });
    const [module] = await this.#run([specification], waivers);
    const tests = new Map([...(module?.children.allTests() ?? [])].map((test) => [test.id, test]));
    return testIds.map((id) => {
      const state = tests.get(id)?.result().state;
      if (state === "skipped") throw new ScriptError(`Vitest has skipped a chosen test of ${path}.`);
      return [id, state !== "passed" ? "spoiled" : tests.get(id).diagnostic().flaky ? "failed" : "passed"];
    });
  }

  close() {
    // Vitest has set it for the failures that were wanted.
    process.exitCode = 0;
    return this.#vitest.close();
  }

  async #run(specifications, waivers) {
    this.#vitest.provide("waivers", waivers);
    const { testModules } = await this.#vitest.runTestSpecifications(specifications);
    return testModules.filter(({ moduleId }) => specifications.some((each) => each.moduleId === moduleId));
  }
}
