// Imports each entry that the package declares.
import { createRequire } from "node:module";
import { RedisStore } from "itls/redis";

const { exports } = createRequire(import.meta.url)("itls/package.json");
const empty = [];
for (const entry of Object.keys(exports).filter((path) => !/\.\w+$/.test(path))) {
  if (Object.keys(await import(`itls${entry.slice(1)}`)).length === 0) empty.push(entry);
}
const redis = await new RedisStore("redis://127.0.0.1:1").peek("key").catch(({ message }) => message);
console.log(JSON.stringify({ empty, redis }));
