// An operator's authority, made with the command, with the service and gateways that a test starts on its files.
import { readFileSync } from "node:fs";
import { onTestFinished } from "vitest";
import { AuthorityService, FleetLog, readAuthorityFile } from "../../ts/fleet/index.js";
import { ItlsCredential } from "../../ts/node.js";
import { itlsJson, plant } from "../cli/operator.js";
import { dial, startGateway } from "../support/fixtures.js";

export const PATIENT = { timeout: 20_000 };

/** "admitted", or the code of the refusal. */
export async function visit(url, credential, options) {
  try {
    const connection = await dial(url, { credential, ...options });
    await connection.send("ping");
    await connection.receive();
    await connection.close();
    return "admitted";
  } catch (error) {
    return error.code;
  }
}

export function openLog(path, options) {
  const log = new FleetLog(path, options);
  onTestFinished(() => log.close());
  return log;
}

export async function startService(authority, log, options) {
  const service = await AuthorityService.start({ authority, log, port: 0, onError() {}, ...options });
  onTestFinished(() => service.close());
  return service;
}

/** It has issued "gateway", "sensor-17" and "sensor-18". Each service and gateway has its own FleetLog, as a process does. */
export async function openSite() {
  const operator = await plant();
  const { at, file, issue, made } = operator;
  await itlsJson(issue("gateway", "--role", "both", "--valid-for", "30d"));
  await itlsJson(issue("sensor-17", "sensor-18", "--valid-for", "30d", "--threads", "1"));
  const key = (name, folder = "keys") => ItlsCredential.import(readFileSync(at(folder, `${name}.json`)));
  const warnings = [];
  const onWarning = ({ code, message }) => code === "revocations-stale" && warnings.push(message);
  return {
    ...operator,
    path: made.log,
    key,
    warnings,
    good: await key("sensor-17"),
    stolen: await key("sensor-18"),
    service: async () => startService(await readAuthorityFile(file), openLog(made.log), { onWarning }),
    gateway: async (path = made.log) =>
      startGateway({ credential: await key("gateway"), revocations: openLog(path), onWarning }),
  };
}
