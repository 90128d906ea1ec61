import { expect, test } from "vitest";
import { run } from "../../scripts/lib/process.mjs";

const soak = (line) => run(process.execPath, ["scripts/soak.mjs", "--no-build", ...line.split(" ")]);

test("a small soak passes", { timeout: 180_000 }, async () => {
  const output = await soak("--connections 144 --megabytes 20 --clients 20 --timeout-ms 3000 --minutes 1");
  expect(output).toContain("ok: 96 echoed and 48 failed as planned");
  expect(output).toContain("ok: 20 of 20 MB arrived intact");
  expect(output).toContain("ok: 20 of 20 got in");
});

test("it fails when a check does", async () => {
  // No handshake is that quick.
  await expect(soak("--connections 6 --timeout-ms 1 churn")).rejects.toThrow(/status 1.*FAILED: 0 echoed/s);
  await expect(soak("--clients none")).rejects.toThrow("--clients takes a whole number");
});
