// The Cortex-M4 firmware under QEMU, with its modem's UART bridged to a real gateway.
import { describe, expect, onTestFinished, test } from "vitest";
import { createOpener, MemoryStore } from "../../dist/node.js";
import { SENSOR_FIRMWARE, startSensor, symbolsOf } from "../../scripts/device/board.mjs";
import { countInstructions } from "../../scripts/device/count.mjs";
import { exported, makeKeys, startEchoGateway } from "../../scripts/device/scene.mjs";
import { DEVICES } from "../../ts/lab/index.js";

const { authority, gatewayKey, sensorKey } = await makeKeys();
const symbols = await symbolsOf(SENSOR_FIRMWARE);

/** Each wipe leaves the frame of its memset, and perhaps that of an interrupt. */
const WIPE_FRAMES = 256;

async function start(gatewayOptions = {}, credential = sensorKey, answer = undefined) {
  const gateway = await startEchoGateway({ credential: gatewayKey, ...gatewayOptions }, answer);
  const sensor = await startSensor(credential);
  onTestFinished(() => Promise.all([sensor.stop(), gateway.close({ timeoutMs: 200 })]));
  sensor.modem.url = gateway.url;

  /** Every command is also held to the stack that the linker script gives it. */
  async function ask(command) {
    const result = await sensor.ask(command);
    expect(result.stack).toBeLessThan(symbols.stack_end - symbols.stack_start - 512);
    return result;
  }

  async function succeed(command) {
    const result = await ask(command);
    expect(result.fault).toBeUndefined();
    expect(result.residue, "the stack was used below what is wiped").toBeLessThan(WIPE_FRAMES);
    return result;
  }

  return { gateway, modem: sensor.modem, ask, succeed };
}

describe("the sensor", { timeout: 120_000 }, () => {
  test.each([
    ["tickets", "ticket"],
    ["resumes", "resumed"],
  ])("with %s makes a full handshake, and then sends in the first flight", async (command, mode) => {
    const { gateway, ask, succeed } = await start();
    await ask(`${command} gateway`);
    for (const text of ["21.5 C", "21.6 C", "21.7 C"]) {
      expect((await succeed(`send ${text}`)).reply).toBe(text);
    }
    expect(gateway.seen).toEqual([
      { from: "sensor-17", mode: "full", early: false, text: "21.5 C" },
      { from: "sensor-17", mode, early: mode, text: "21.6 C" },
      { from: "sensor-17", mode, early: mode, text: "21.7 C" },
    ]);
  });

  test("seals a one-pass message that the gateway opens", async () => {
    const { modem, succeed } = await start();
    const opener = createOpener({ credential: gatewayKey, store: new MemoryStore() });
    onTestFinished(() => opener.close());
    await opener.acceptEarlierMessages();
    await succeed(`post gateway ${Math.floor(Date.now() / 1000)} 21.5 C`);
    expect(await opener.open(modem.packets[0])).toMatchObject({
      data: "21.5 C",
      peer: { name: "sensor-17" },
    });
  });

  test("refuses a gateway of another name, and gives it nothing", async () => {
    const { gateway, ask } = await start({
      credential: await authority.issue("impostor", { role: "server" }),
    });
    await ask("tickets gateway");
    expect(await ask("send secret")).toMatchObject({ fault: "WRONG_SERVER_NAME", reply: undefined });
    expect(gateway.seen).toEqual([]);
  });

  test("has no clock, and is led from its first key to the gateway's epoch", async () => {
    const old = await authority.issue("sensor-17", {
      validFor: "365d",
      now: () => Date.now() - 100 * 86_400_000,
    });
    const { ask, succeed } = await start({}, await exported(old));
    await ask("tickets gateway");
    expect((await succeed("send 21.5 C")).reply).toBe("21.5 C");
  });

  test("solves a puzzle, and takes the largest reply that its console can ask for", async () => {
    const { ask, succeed } = await start({ puzzles: { threshold: 0, difficulty: 8 } });
    await ask("tickets gateway");
    expect((await succeed(`send ${"x".repeat(250)}`)).reply).toHaveLength(250);
  });

  test("refuses a reply that is larger than it allows, and then connects again", async () => {
    const { ask, succeed } = await start({ onError() {} }, sensorKey, (text) =>
      text === "large" ? "x".repeat(100_000) : text,
    );
    await ask("tickets gateway");
    expect((await ask("send large")).fault).toBe("MESSAGE_TOO_LARGE");
    expect((await succeed("send small")).reply).toBe("small");
  });

  test("needs no more heap after many connections than after a few", async () => {
    const { ask, succeed } = await start();
    await ask("resumes gateway");
    const heaps = [];
    for (let i = 0; i < 20; i++) heaps.push((await succeed("send 21.5 C")).heap);
    expect(heaps.at(-1)).toBe(heaps[5]);
  });

  test("names what is wrong, and goes on", async () => {
    const { gateway, ask } = await start();
    expect((await ask("send too early")).fault).toBe("MISUSE");
    expect((await ask("post gateway noon 21.5 C")).fault).toBe("MISUSE");
    expect((await ask("post gateway 4000000000 21.5 C")).fault).toBe("KEYS_EXPIRED");
    expect((await ask(`send ${"x".repeat(300)}`)).fault).toBe("MESSAGE_TOO_LARGE");
    await ask("tickets gateway");
    await gateway.close();
    expect((await ask("send nobody listens")).fault).toBe("UNREACHABLE");
    const blank = await start({}, Buffer.alloc(1024, 0xff));
    expect((await blank.ask("tickets gateway")).fault).toBe("BAD_CREDENTIAL");
  });

  test("runs about as many instructions as the lab's preset says", async () => {
    const counted = await countInstructions();
    for (const [kind, millions] of Object.entries(DEVICES["cortex-m4"].instructions)) {
      const ratio = counted[kind].instructions / (millions * 1e6);
      expect(Math.abs(Math.log2(ratio)), `${kind} differs by a factor of ${ratio}`).toBeLessThan(0.5);
    }
  });
});

test("the linker script holds it to 192 kB of flash and 64 kB of RAM", () => {
  expect(symbols.credential_end - symbols.flash_start).toBeLessThanOrEqual(192_000);
  expect(symbols.heap_end - symbols.stack_start).toBeLessThanOrEqual(64_000);
});

test("it carries no code for a server, datagrams, AES or ML-KEM", () => {
  expect(symbols).toHaveProperty("itls_device_connect");
  const unwanted = /server_reply|DTLS_RECORDS|aes_nohw|mlk_|mlkem|ml_kem|keccak/i;
  expect(Object.keys(symbols).filter((name) => unwanted.test(name))).toEqual([]);
});
