// Imports every entry, and prints what that did. Then it makes one call, to show that it would have noticed.
import { createHook } from "node:async_hooks";

// Node compiles its own HTTP parser when this is first imported, on some versions.
await import("node:http");

const compiled = [];
for (const name of ["compile", "compileStreaming", "instantiate", "instantiateStreaming", "Module"]) {
  const note =
    (original) =>
    (...args) => {
      compiled.push(name);
      return original(...args);
    };
  WebAssembly[name] = new Proxy(WebAssembly[name], {
    apply: note(Reflect.apply),
    construct: note(Reflect.construct),
  });
}

// Reading the modules' files makes promises and file requests. Anything else is a timer, a socket or the like.
const started = [];
const hook = createHook({
  init(_id, type) {
    if (!/^(PROMISE|FSREQ|FILEHANDLE|TickObject|Microtask)/.test(type)) started.push(type);
  },
});
const globals = new Set(Reflect.ownKeys(globalThis));
const processEvents = new Set(process.eventNames());

hook.enable();
const { Authority } = await import("itls");
await import("itls/node");
await import("./node_modules/itls/dist/index.js");
hook.disable();

// By now, a load that the import had begun without waiting for it would have come to an end.
process.once("beforeExit", async () => {
  const atImport = {
    compiled: [...compiled],
    started,
    newGlobals: Reflect.ownKeys(globalThis)
      .filter((key) => !globals.has(key))
      .map(String),
    newProcessEvents: process
      .eventNames()
      .filter((name) => !processEvents.has(name))
      .map(String),
  };
  // From here, only a timer or the like makes Node wait for the compiler again.
  await new Promise((resolve) => setTimeout(resolve));
  await Authority.create({ domain: "plant.example" });
  console.log(JSON.stringify({ atImport, compiledAtFirstCall: compiled }));
});
