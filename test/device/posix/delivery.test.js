// The device layer's half of acknowledged delivery, against the real gateway. script.c lists the steps.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, symlinkSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { root } from "../../../scripts/lib/paths.mjs";
import { openShell } from "../../fleet/shell.js";
import {
  failure,
  gatewayKey,
  serve as serveTcp,
  startGateway,
  startManualGateway,
  startProxy,
} from "../../support/fixtures.js";
import { saved, script, urlOf } from "./programs.js";

vi.setConfig({ testTimeout: 120_000 });

/** `seen` has each message, and how it came if that was not plainly. */
async function recorder(options = {}, act = () => {}) {
  const seen = [];
  const gateway = await startGateway({ onError() {}, ...options }, async (connection) => {
    for await (const message of connection) {
      const notes = [message.early, message.redelivered && "redelivered"].filter(Boolean);
      seen.push([message.text(), ...notes].join(" "));
      await act(message, connection);
    }
  });
  return Object.assign(gateway, { seen });
}

describe("from the device", () => {
  test("a flush and a close wait for the application, and the status counts", async () => {
    const gateway = await recorder();
    const lines = await script(urlOf(gateway), ["new connect=a send=b flush status send=c close status"]);
    expect(lines).toEqual(["full none handled 2 of 2 code 0", "full none handled 3 of 3 code 0"]);
    expect(gateway.seen).toEqual(["a", "b", "c"]);
  });

  test.each([
    ["new", "ticket"],
    ["resumes new", "resumed"],
  ])("after %s, early data is counted with what follows it", async (start, mode) => {
    const gateway = await recorder();
    const lines = await script(urlOf(gateway), [start, "connect close connect=a send=b close status"]);
    expect([lines, gateway.seen]).toEqual([[`${mode} accepted handled 2 of 2 code 0`], [`a ${mode}`, "b"]]);
  });

  test("early data that was also passed to the gateway by someone else is delivered once", async () => {
    const gateway = await recorder();
    const { hostname, port } = new URL(urlOf(gateway));
    // The copy gets the first flight as it comes. The device's own connection gets it once that has been handled.
    let copy;
    let held = [];
    const proxy = await startProxy(urlOf(gateway), (chunk, direction, forward) => {
      if (copy === undefined || held === undefined || direction === "down") return forward(chunk);
      copy.write(chunk);
      held.push(() => forward(chunk));
    });
    async function startCopying() {
      copy = connect(port, hostname).on("error", () => {});
      await once(copy.resume(), "connect");
      vi.waitUntil(() => gateway.seen.length > 0, 60_000).then(() => {
        for (const release of held) release();
        held = undefined;
        copy.destroy();
      });
    }
    const lines = await script(proxy.url, [
      "new connect close",
      startCopying,
      "connect=a send=b close status",
    ]);
    expect([lines, gateway.seen]).toEqual([["full declined handled 2 of 2 code 0"], ["a ticket", "b"]]);
  });

  test("early data that a restarted gateway declines goes again, marked as in doubt", async () => {
    const first = await recorder();
    const port = Number(new URL(urlOf(first)).port);
    let second;
    async function restart() {
      await first.close();
      second = await recorder({ tcp: { port } });
    }
    const lines = await script(urlOf(first), ["new connect close", restart, "connect=a close status"]);
    expect([lines, second.seen]).toEqual([["full declined handled 1 of 1 code 0"], ["a redelivered"]]);
  });

  test("a message on which the handler fails is not counted, and can be sent again", async () => {
    const gateway = await recorder({}, (message) => {
      if (message.text() === "bad") throw new Error("The database is down");
    });
    const steps = ["new connect=a flush send=bad close status connect=again close status"];
    expect(await script(urlOf(gateway), steps)).toEqual([
      expect.stringMatching(/^close: (PEER_ALERT|CONNECTION_LOST)$/),
      "full none handled 1 of 2 code 0",
      "ticket accepted handled 1 of 1 code 0",
    ]);
  });

  test("a gateway that closes without reading everything is no receipt", async () => {
    const gateway = await startGateway({ onError() {} }, async (connection) => {
      await connection.receive();
      await connection.close({ code: 4001 });
    });
    expect(await script(urlOf(gateway), ["new connect=a flush receive send=b close status"])).toEqual([
      "receive: CLOSED",
      "close: UNDELIVERED",
      "full none handled 1 of 2 code 4001",
    ]);
  });

  test("more than a window of messages arrives whole, in a heap that stays small", async () => {
    const gateway = await recorder();
    const [status, heap] = await script(urlOf(gateway), [
      "new connect send-kilobytes=5000 close status heap",
    ]);
    expect([status, gateway.seen.length]).toEqual(["full none handled 5000 of 5000 code 0", 5000]);
    expect(Number(heap)).toBeLessThan(20_000);
  });

  test("a close's code reaches the gateway", async () => {
    const gateway = await startManualGateway();
    const lines = script(urlOf(gateway), ["new connect close=4002"]);
    expect([await (await gateway.next()).closed, await lines]).toMatchObject([{ code: 4002 }, []]);
  });
});

describe("to the device", () => {
  test("a message is acknowledged when the device asks for the next, and a request is answered", async () => {
    const events = [];
    const gateway = await startGateway({}, async (connection) => {
      await connection.send("one");
      await connection.flush();
      events.push("acknowledged");
      events.push((await connection.request(Buffer.from("open"))).text());
      await connection.flush();
    });
    const note = () => events.push("held");
    const lines = await script(urlOf(gateway), ["new connect receive", note, "receive reply=opened close"]);
    expect(lines).toEqual(["text one", "request binary open"]);
    expect(events).toEqual(["held", "acknowledged", "opened"]);
  });

  test("what the device did not read is undelivered", async () => {
    const gateway = await startManualGateway({ onError() {} });
    const lines = script(urlOf(gateway), ["new connect receive close"]);
    const connection = await gateway.next();
    await Promise.all([connection.send("read"), connection.send("unread")]);
    const { undelivered } = await failure(connection.flush());
    expect([undelivered.map(({ data }) => data), await lines]).toEqual([["unread"], ["text read"]]);
  });

  test("a reply of the largest size may carry an acknowledgement, and one byte more is refused", async () => {
    const gateway = await recorder({}, (message, connection) => connection.send("x".repeat(message.text())));
    const lines = await script(urlOf(gateway), ["new connect=1 send=4096 receive receive send=4097 receive"]);
    const sizes = lines.map((line) => line.replace(/x+$/, (text) => text.length));
    expect(sizes).toEqual(["text 1", "text 4096", "receive: MESSAGE_TOO_LARGE"]);
  });

  test("a gateway that stops says so, and all that it handled is counted", async () => {
    const gateway = await recorder();
    const stop = () => void gateway.close();
    const lines = await script(urlOf(gateway), ["new connect=a flush", stop, "receive close status"]);
    expect(lines).toEqual(["receive: CLOSED", "full none handled 1 of 1 code 1001"]);
  });
});

describe.each(["tcp", "udp"])("over %s", (scheme) => {
  test("a device that waits answers pings", async () => {
    let answers = 0;
    const tap = (direction) => {
      answers += direction === "received";
    };
    const liveness = { intervalMs: 20, timeoutMs: 60_000 };
    const gateway = await startManualGateway({ [scheme]: { port: 0 }, liveness, tap });
    const lines = script(urlOf(gateway, scheme), ["new connect receive close"]);
    const connection = await gateway.next();
    const before = answers;
    await vi.waitUntil(() => answers > before + 10, 60_000);
    await connection.send("awake");
    expect(await lines).toEqual(["text awake"]);
  });

  test("an allocation that fails at any point is named, and nothing leaks", async () => {
    const options = { [scheme]: { port: 0 }, puzzles: false };
    const gateway = await recorder(options, (message) => message.reply("x".repeat(300)));
    const steps = Array.from(
      { length: 90 },
      (_, count) => `fail-allocation=-1 connect close fail-allocation=${count} connect=a receive close`,
    );
    const lines = await script(urlOf(gateway, scheme), ["resumes idempotent new", ...steps]);
    const faults = new Set(lines.map((line) => /: (\w+)$/.exec(line)?.[1] ?? "none"));
    expect(lines.slice(-3), "the last failures come after the last allocation").toEqual(
      Array(3).fill(expect.stringMatching(/^text/)),
    );
    expect([...faults].sort()).toEqual(["OUT_OF_MEMORY", "none"]);
  });
});

test("a gateway that has vanished is found by a ping", async () => {
  let isCut = false;
  const proxy = await startProxy(urlOf(await recorder()), (chunk, _, forward) => isCut || forward(chunk));
  const cut = () => {
    isCut = true;
  };
  const lines = await script(proxy.url, [
    "new connect=a flush",
    cut,
    "hurry send=b receive=999999 close status",
  ]);
  expect(lines).toEqual([
    "receive: CONNECTION_LOST",
    "close: CONNECTION_LOST",
    "full none handled 1 of 2 code 0",
  ]);
});

test("on datagrams nothing is acknowledged, and only an idempotent message goes early", async () => {
  const gateway = await recorder({ udp: { port: 0 } }, (message) => message.reply("ok"));
  const again = "receive close connect=b receive close idempotent connect=c receive close";
  const lines = await script(urlOf(gateway, "udp"), ["new connect=a flush", again]);
  expect(lines).toEqual(["flush: NOT_ACKNOWLEDGED", "text ok", "text ok", "text ok"]);
  expect(gateway.seen).toEqual(["a", "b", "c ticket"]);
});

test("a gateway of version 0.1 acknowledges nothing, and a declined message is not repeated", async ({
  skip,
}) => {
  const tarball = join(root, "../shared/released/itls-0.1.0.tgz");
  skip(!existsSync(tarball), "the package is not in ../shared/released");
  const shell = openShell();
  execFileSync("tar", ["xzf", tarball], { cwd: shell.folder });
  symlinkSync(join(root, "node_modules"), join(shell.folder, "node_modules"));
  const key = saved(gatewayKey.export());
  const serve = async () =>
    urlOf(
      await shell.start(`node package/dist/cli.js serve --json --port 0 --tcp-port 0 --credential "${key}"`),
    );
  const [first, second] = [await serve(), await serve()];
  // The second gateway does not know the first one's ticket.
  let target = first;
  const port = await serveTcp(
    createServer((near) => {
      const { hostname, port } = new URL(target);
      near.pipe(connect(port, hostname).on("error", () => near.destroy())).pipe(near);
    }),
  );
  const move = () => {
    target = second;
  };
  const steps = [
    "unhide new connect=a flush receive close connect=b receive close status",
    move,
    "connect=c",
  ];
  expect(await script(`tcp://127.0.0.1:${port}`, steps)).toEqual([
    "flush: NOT_ACKNOWLEDGED",
    "text a",
    "text b",
    "ticket accepted handled 0 of 1 code 0",
    "connect: UNDELIVERED",
  ]);
});
