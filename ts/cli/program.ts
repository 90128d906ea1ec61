import { Command, CommanderError } from "commander";
import { ItlsError } from "../errors.js";
import { addAdvise } from "./commands/advise.js";
import { addAuthority } from "./commands/authority.js";
import { addConnect } from "./commands/connect.js";
import { addCost } from "./commands/cost.js";
import { addEnrol } from "./commands/enrol.js";
import { addExport } from "./commands/export.js";
import { addInspect } from "./commands/inspect.js";
import { addIssue } from "./commands/issue.js";
import { addList } from "./commands/list.js";
import { addLog } from "./commands/log.js";
import { addRenew } from "./commands/renew.js";
import { addReplace } from "./commands/replace.js";
import { addRevoke } from "./commands/revoke.js";
import { addRotate } from "./commands/rotate.js";
import { addServe } from "./commands/serve.js";
import { addService } from "./commands/service.js";
import { addSimulate } from "./commands/simulate.js";
import { addToken } from "./commands/token.js";
import { addTunnel } from "./commands/tunnel.js";
import { type Terminal, withFlagNames } from "./terminal.js";

/** In the order of the help. */
const COMMANDS = [
  addAuthority,
  addIssue,
  addList,
  addInspect,
  addExport,
  addRevoke,
  addReplace,
  addRotate,
  addLog,
  addToken,
  addService,
  addEnrol,
  addRenew,
  addServe,
  addConnect,
  addTunnel,
  addSimulate,
  addCost,
  addAdvise,
];
const FAILURE = 1;
const BAD_USAGE = 2;

/** Returns the exit status. */
export async function runProgram(args: string[], version: string, terminal: Terminal): Promise<number> {
  const program = new Command("itls")
    .description("TLS 1.3 between named ends, without certificates")
    .version(version)
    .exitOverride()
    .configureOutput({
      writeOut: (text) => terminal.stdout.write(text),
      writeErr: (text) => terminal.stderr.write(text),
    })
    .addHelpText("after", "\nExit status: 0 on success, 1 on a failure, 2 for a bad argument.");
  for (const add of COMMANDS) {
    add(program, terminal);
  }
  try {
    await program.parseAsync(args, { from: "user" });
    return 0;
  } catch (error) {
    if (error instanceof CommanderError) {
      return error.exitCode === 0 ? 0 : BAD_USAGE;
    }
    if (!(error instanceof ItlsError)) {
      throw error;
    }
    terminal.stderr.write(`error: ${withFlagNames(error.message)}\n`);
    return error.code === "invalid-argument" ? BAD_USAGE : FAILURE;
  }
}
