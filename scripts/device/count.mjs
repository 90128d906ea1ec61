import { ScriptError } from "../lib/report.mjs";
import { startSensor } from "./board.mjs";
import { makeKeys, startEchoGateway } from "./scene.mjs";

const READING = "x".repeat(28);
const SEND = `send ${READING}`;
const POST = `post gateway ${Math.floor(Date.now() / 1000)} ${READING}`;

/** A step is a command. If its result is wanted, a name for that follows, and the mode that it must have. */
const BOOTS = [
  {
    steps: [
      ["tickets gateway", "load"],
      [SEND, "first", "full"],
      [SEND, "ticket", "ticket"],
      ["unhide"],
      [SEND],
      [SEND, "clear ticket", "ticket"],
    ],
  },
  {
    options: { tickets: false },
    steps: [["tickets gateway"], [SEND], [SEND, "full", "full"], ["unhide"], [SEND, "clear full", "full"]],
  },
  { steps: [["resumes gateway"], [SEND], [SEND, "resumed", "resumed"]] },
  { steps: [[POST], [POST, "one-pass"]] },
];

/** Runs each kind of work on the emulated sensor, and gives its answers by name. */
export async function countInstructions() {
  const { gatewayKey, sensorKey } = await makeKeys();
  const answers = {};
  for (const { options, steps } of BOOTS) {
    const gateway = await startEchoGateway({ credential: gatewayKey, ...options });
    const sensor = await startSensor(sensorKey);
    try {
      sensor.modem.url = gateway.url;
      answers.boot = sensor.boot;
      for (const [command, name, mode] of steps) {
        const answer = await sensor.ask(command);
        if (answer.fault) throw new ScriptError(`"${command}" failed on the sensor: ${answer.fault}`);
        if (mode && gateway.seen.at(-1).mode !== mode) throw new ScriptError(`"${name}" had another mode.`);
        if (name) answers[name] = answer;
      }
    } finally {
      await Promise.all([sensor.stop(), gateway.close({ timeoutMs: 200 })]);
    }
  }
  return answers;
}
