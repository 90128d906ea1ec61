// Real programs at both ends of a tunnel.
import { randomBytes } from "node:crypto";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { userInfo } from "node:os";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import { which } from "../../scripts/lib/process.mjs";
import { coapServer, curl, sshd } from "../../scripts/toolchain/servers.mjs";
import { startNginx } from "../fleet/servers.js";
import { PATIENT } from "../fleet/shell.js";
import { serve } from "../support/fixtures.js";
import { startProcess } from "../support/processes.js";
import { startServer } from "../support/server.js";
import { openPlant } from "./support.js";

vi.setConfig({ testTimeout: 120_000 });

test("curl uploads and downloads, and nginx learns who called", async () => {
  const plant = openPlant();
  const echo = await serve(createServer((request, response) => request.pipe(response)));
  const web = await startNginx(
    (port) => `server { listen 127.0.0.1:${port} proxy_protocol;
      return 200 "$proxy_protocol_addr $proxy_protocol_tlv_ssl_cn $proxy_protocol_tlv_0xe0"; }`,
  );
  const { urls } = await plant.serve(`--forward ${echo} --forward web=${web.port} --proxy-protocol web`);
  const [plain, named] = await Promise.all([plant.tunnel(urls[0]), plant.tunnel(urls[0], "--service web")]);
  const get = `"${await curl()}" --silent --show-error --noproxy '*'`;
  plant.write("sent", randomBytes(6_000_000));
  const echoed = await plant.run(`${get} --data-binary @sent 127.0.0.1:${plain.port} | cmp - sent`);
  expect(echoed).toMatchObject({ status: 0, stderr: "" });
  expect((await plant.run(`${get} 127.0.0.1:${named.port}`)).stdout).toBe(
    "127.0.0.1 sensor-17@plant.example sensor-17",
  );
  expect(plain.output.stderr + named.output.stderr).toBe("");
});

test("OpenSSH copies a file through a tunnel, and through itls connect as its ProxyCommand", async () => {
  const [plant, daemon] = [openPlant(), await sshd()];
  const program = (name) => which(join(dirname(daemon), name), name);
  await plant.run(`for key in host user; do "${program("ssh-keygen")}" -q -t ed25519 -N "" -f $key; done`);
  const settings = [
    `HostKey "${plant.folder}/host"`,
    `AuthorizedKeysFile "${plant.folder}/user.pub"`,
    "ListenAddress 127.0.0.1\nPidFile none\nStrictModes no\nPasswordAuthentication no",
    "Subsystem sftp internal-sftp",
  ];
  plant.write("sshd_config", settings.join("\n"));
  // As root, sshd needs an account and a folder of its own. In a user namespace it is an ordinary user's.
  const isRoot = process.getuid() === 0;
  const [first, ...rest] = [...(isRoot ? ["unshare", "--map-user=nobody"] : []), daemon];
  const argsFor = (port) => [...rest, "-D", "-e", "-f", join(plant.folder, "sshd_config"), "-p", `${port}`];
  const server = await startServer(first, argsFor, /Server listening/, "stderr");

  const { urls } = await plant.serve(`--forward ssh=${server.port} --allow 'ssh=admin-*'`);
  const tunnel = await plant.tunnel(urls[0], "--service ssh", "admin");
  plant.write("known", `plant ${readFileSync(join(plant.folder, "host.pub"), "utf8")}`);
  plant.write("sent", randomBytes(3_000_000));
  plant.write("batch", `put sent "${plant.folder}/there"\nget "${plant.folder}/there" back\n`);
  const copy = (route) =>
    plant.run(
      `rm -f there back; "${program("sftp")}" -q -F none -b batch -i user -o IdentitiesOnly=yes ` +
        `-o HostKeyAlias=plant -o UserKnownHostsFile=known ${route} ` +
        `${isRoot ? "nobody" : userInfo().username}@127.0.0.1 && cmp sent back`,
    );
  expect(await copy(`-P ${tunnel.port}`)).toMatchObject({ status: 0, stderr: "" });
  const through = (key) =>
    `-o ProxyCommand='itls connect ${urls[0]} --credential ${key}.json --peer gateway --service ssh --quiet'`;
  expect(await copy(through("admin"))).toMatchObject({ status: 0, stderr: "" });
  expect((await copy(through("sensor"))).status).toBe(255);
});

test("libcoap's client reaches its server, in blocks, over iDTLS and over WebSocket", async () => {
  const [plant, program] = [openPlant(), await coapServer()];
  const probe = createSocket("udp4").bind(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  startProcess(program, ["-A", "127.0.0.1", "-p", `${port}`, "-d", "4"]);
  const client = `"${program.replace(/server(?=[^/]*$)/, "client")}" -B 20`;
  await expect
    .poll(async () => (await plant.run(`${client} coap://127.0.0.1:${port}/`)).stdout, PATIENT)
    .toContain("libcoap");

  const { urls } = await plant.serve(`--forward coap=udp://${port} --udp-port 0`);
  for (const [i, url] of urls.entries()) {
    const tunnel = await plant.tunnel(url, "--service coap --listen udp://0");
    expect(tunnel.urls[0]).toMatch(/^udp:\/\/127\.0\.0\.1:/);
    plant.write("sent", randomBytes(5000));
    const resource = `coap://127.0.0.1:${tunnel.port}/firmware${i}`;
    const line = `${client} -m put -b 1024 -f sent ${resource} && ${client} -o back ${resource} && cmp sent back`;
    expect(await plant.run(line), url).toMatchObject({ status: 0 });
    expect(tunnel.output.stderr).toBe("");
  }
});
