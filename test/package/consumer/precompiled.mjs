// As on a platform that compiles nothing at run time.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import * as itls from "itls/node";
import { exchange } from "./exchange.mjs";

const [core, certificates] = ["itls.wasm", "itls-certificates.wasm"].map((name) =>
  readFileSync(createRequire(import.meta.url).resolve(`itls/${name}`)),
);
const messageOf = (action) => (async () => action())().catch(({ message }) => message);
WebAssembly.compile = () => Promise.reject(new Error("Nothing may be compiled here"));

const notOurs = await messageOf(() => itls.useModule(new WebAssembly.Module(core.subarray(0, 8))));
itls.useModule(new WebAssembly.Module(Buffer.concat([core.subarray(0, -1), Buffer.from("!")])));
const otherBuild = await messageOf(() => itls.Authority.create({ domain: "plant.example" }));

itls.useModule(new WebAssembly.Module(core));
itls.useModule(new WebAssembly.Module(certificates));
await itls.Endpoint.load({ certificates: true });
console.log(JSON.stringify({ notOurs, otherBuild, data: await exchange(itls) }));
