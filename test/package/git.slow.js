import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { scratchFolder } from "../scripts/scratch.js";
import { copyCheckout, newProject, run } from "./project.js";

test("an install from a git URL builds the package, which then works", async () => {
  const folder = scratchFolder();
  const [repository, project] = [join(folder, "itls"), join(folder, "project")];
  copyCheckout(repository);
  const git = (...args) =>
    run("git", ["-c", "user.name=Test", "-c", "user.email=test@plant.example", ...args], repository);
  await git("init", "--quiet");
  await git("add", "--all");
  await git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "--message", "The checkout");
  expect(await git("ls-files", "dist", "*embedded.js")).toBe("");

  newProject(project);
  const options = ["--prefer-offline", "--no-audit", "--no-fund"];
  await run("npm", ["install", ...options, `git+${pathToFileURL(repository)}`], project, 500_000);
  const visits = JSON.parse(await run(process.execPath, ["api.mjs"], project));
  expect(visits.map(({ data, handshake }) => [data, handshake.mode])).toEqual([
    ["21.5 C", "full"],
    ["21.5 C", "ticket"],
  ]);
}, 600_000);
