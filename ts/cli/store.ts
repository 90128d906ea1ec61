import { Option } from "commander";
import { RedisStore } from "../stores/redis.js";

export function storeOption(purpose: string): Option {
  return new Option("--store <url>", `redis://host:port, ${purpose}`).env("ITLS_STORE");
}

/** Fails now if the redis package is missing. A server that is down may yet come up. */
export async function openStore(url: string): Promise<RedisStore> {
  const store = new RedisStore(url);
  await store.peek("probe").catch((error) => {
    if (error.code === "unsupported") {
      throw error;
    }
  });
  return store;
}
