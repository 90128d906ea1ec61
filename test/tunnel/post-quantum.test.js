import { expect, test } from "vitest";
import { itls } from "../cli/operator.js";
import { exchange, openPlant, startBackend } from "./support.js";

test("a gateway that requires post-quantum secrecy serves only a tunnel that asks for it", async () => {
  const plant = openPlant();
  const port = await startBackend((socket) => socket.pipe(socket));
  const [url] = (await plant.serve(`--forward ${port} --post-quantum require`)).urls;
  const tunnel = await plant.tunnel(url, "--post-quantum prefer");
  expect(await exchange(tunnel.port, "21.5 C")).toBe("21.5 C");
  const refused = await itls(
    ["connect", url, "--credential", `${plant.folder}/sensor.json`, "--peer", "gateway"],
    { input: "" },
  );
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("Add --post-quantum require") });
});
