// The commands behind an HTTP proxy. Only the proxy knows the name plant.invalid.
import { createServer } from "node:http";
import { connect } from "node:net";
import { expect, test, vi } from "vitest";
import { failure } from "../cli/operator.js";
import { startPlant } from "../fleet/plant.js";
import { closedPort, serve, startGateway } from "../support/fixtures.js";
import { exchange, openPlant, portOf } from "./support.js";

vi.setConfig({ testTimeout: 90_000 });

const behindProxy = (url) => url.replace("127.0.0.1", "plant.invalid");
const hello = (url) => `echo hello | itls connect ${url} --credential sensor.json --peer gateway --quiet`;

async function startHttpProxy() {
  const asked = [];
  const server = createServer().on("connect", ({ url, headers }, near) => {
    asked.push(url);
    if (headers["proxy-authorization"] !== `Basic ${btoa("jo:p@ss")}`) {
      near.end("HTTP/1.1 407 Proxy Authentication Required\r\n\r\n");
      return;
    }
    const far = connect({ host: "127.0.0.1", port: portOf(`tcp://${url}`), allowHalfOpen: true }, () => {
      near.write("HTTP/1.1 200 OK\r\n\r\n");
      near.pipe(far).pipe(near);
    });
    far.on("error", () => near.destroy());
    near.on("close", () => far.destroy());
  });
  return { asked, url: `http://jo:p%40ss@127.0.0.1:${await serve(server)}` };
}

test("enrol, renew, connect and tunnel go through the proxy", async () => {
  const [plant, fleet, proxy] = [openPlant(), await startPlant(), await startHttpProxy()];
  const { urls } = await startGateway({ credential: await fleet.enrol("gateway", { role: "server" }) });
  const [service, ws, tcp] = [fleet.url, ...urls].map(behindProxy);
  Object.assign(plant.env, { HTTP_PROXY: proxy.url, ITLS_TOKEN: await fleet.token("sensor-17") });
  expect(await plant.run(`itls enrol ${service} --out sensor.json --overwrite`)).toMatchObject({ status: 0 });
  expect(await plant.run(`itls renew ${service} --credential sensor.json`)).toMatchObject({ status: 0 });
  expect(await plant.run(hello(tcp))).toEqual({ status: 0, stdout: "hello\n", stderr: "" });
  Object.assign(plant.env, { HTTP_PROXY: "", HTTPS_PROXY: proxy.url });
  expect(await exchange((await plant.tunnel(ws)).port, "x")).toBe("x");
  expect(proxy.asked).toEqual([service, service, tcp, ws].map((url) => new URL(url).host));

  plant.env.NO_PROXY = "other.invalid, 127.0.0.1";
  expect((await plant.run(hello(urls[0]))).stdout).toBe("hello\n");
  expect(proxy.asked).toHaveLength(4);
});

test("a proxy that refuses, is down or is of another kind is named, without its password", async () => {
  const [plant, proxy] = [openPlant(), await startHttpProxy()];
  for (const [setting, status, words] of [
    [proxy.url.replace("p%40ss", "secret"), 1, /the proxy http:\/\/127.0.0.1:\d+ answered HTTP 407/],
    [`http://jo:secret@127.0.0.1:${await closedPort()}`, 1, /the proxy http:\/\/127.0.0.1:\d+ failed/],
    ["socks5://jo:secret@127.0.0.1:1", 2, /take an http:\/\/ or https:\/\/ URL/],
  ]) {
    plant.env.HTTP_PROXY = setting;
    const result = await plant.run(hello("ws://plant.invalid:4433"));
    expect(result).toMatchObject(failure(status, words));
    expect(result.stderr).not.toContain("secret");
  }
});
