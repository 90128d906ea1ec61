import { RedisStore } from "../stores/redis.js";

export async function openStore(url: string): Promise<RedisStore> {
  return new RedisStore(url);
}
