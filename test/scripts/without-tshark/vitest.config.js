// A suite that ../needs.test.js runs.
export default {
  test: { include: ["*.case.js"], runner: "../../../scripts/test/runner.mjs", isolate: false, maxWorkers: 1 },
};
