// Runs a firmware on QEMU's mps2-an386, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { root } from "../lib/paths.mjs";
import { run } from "../lib/process.mjs";
import { cortexMEmulator } from "../toolchain/arm.mjs";
import { Modem } from "./modem.mjs";

export const SENSOR_FIRMWARE = join(root, "build/device/sensor-cortex-m4.elf");

// With `-icount shift=0` each instruction takes 1 ns of the board's time, and its clock runs at 25 MHz.
export const INSTRUCTIONS_PER_CYCLE = 40;

/** The addresses of a firmware's symbols, by name. */
export async function symbolsOf(firmware) {
  const lines = (await run("arm-none-eabi-nm", [firmware])).matchAll(/^(\w+) \w (\w+)$/gm);
  return Object.fromEntries([...lines].map(([, address, name]) => [name, Number.parseInt(address, 16)]));
}

/** Gives { nextLine, write, modem, stop }. `credential` is what `itls export` writes, for the flash. */
export async function startBoard(firmware, credential = new Uint8Array(1)) {
  const folder = mkdtempSync(join(tmpdir(), "itls-board-"));
  writeFileSync(join(folder, "credential.bin"), credential, { mode: 0o600 });
  const { credential_start: page } = await symbolsOf(firmware);
  const options = [
    ["-machine", "mps2-an386", "-display", "none", "-monitor", "none", "-nic", "none"],
    ["-semihosting", "-icount", "shift=0"],
    ["-kernel", firmware, "-device", `loader,file=credential.bin,addr=${page},force-raw=on`],
    // Node makes each extra pipe a pair of sockets.
    ["-serial", "stdio", "-chardev", "socket,id=modem,fd=3", "-serial", "chardev:modem"],
  ];
  const qemu = spawn(await cortexMEmulator(), options.flat(), { cwd: folder, stdio: Array(4).fill("pipe") });
  let complaints = "";
  qemu.stderr.on("data", (text) => {
    complaints += text;
  });
  for (const pipe of [qemu.stdin, qemu.stdio[3]]) pipe.on("error", () => {});
  const kill = () => qemu.kill("SIGKILL");
  process.once("exit", kill);
  const closed = once(qemu, "close").finally(() => {
    process.off("exit", kill);
    rmSync(folder, { recursive: true });
  });
  const lines = createInterface({ input: qemu.stdout })[Symbol.asyncIterator]();
  return {
    modem: new Modem(qemu.stdio[3]),
    write: (text) => qemu.stdin.write(text),
    async nextLine() {
      const { value, done } = await lines.next();
      if (done) throw new Error(`QEMU has ended. ${complaints}`);
      return value;
    },
    stop() {
      kill();
      qemu.stdio[3].destroy();
      return closed;
    },
  };
}

/** Resolves to the lines that a test's firmware prints, if its main returns 0. */
export async function runToEnd(firmware) {
  const board = await startBoard(firmware);
  try {
    const lines = [];
    while (!lines.at(-1)?.startsWith("halted: ")) lines.push(await board.nextLine());
    if (lines.at(-1) !== "halted: done") throw new Error(lines.join("\n"));
    return lines.slice(0, -1);
  } finally {
    await board.stop();
  }
}

/** The numbers that a line gives as name=value. */
export function fieldsOf(line) {
  return Object.fromEntries(
    [...line.matchAll(/(\w+)=(\d+)/g)].map(([, name, value]) => [name, Number(value)]),
  );
}

/** Reads one command's answer: { fault, reply, instructions }, and the firmware's footprint in bytes. */
async function answerOf(board) {
  let line = await board.nextLine();
  const reply = /^reply (.*)/.exec(line)?.[1];
  if (reply !== undefined) line = await board.nextLine();
  const [, fault, fields] = /^(?:ok|failed (\w+)) (.*)/.exec(line) ?? [];
  if (fields === undefined) throw new Error(`The firmware said: ${line}`);
  const { cycles, ...bytes } = fieldsOf(fields);
  const ram = bytes.statics + bytes.heap + bytes.stack;
  return { fault, reply, instructions: cycles * INSTRUCTIONS_PER_CYCLE, ...bytes, ram };
}

/** Gives { boot, ask, modem, stop }. wasm/ports/cortex-m/sensor.c lists the commands that `ask` takes. */
export async function startSensor(credential) {
  const board = await startBoard(SENSOR_FIRMWARE, credential);
  const boot = await answerOf(board).catch((error) => board.stop().then(() => Promise.reject(error)));
  function ask(command) {
    board.write(`${command}\n`);
    return answerOf(board);
  }
  return { boot, ask, modem: board.modem, stop: board.stop };
}
