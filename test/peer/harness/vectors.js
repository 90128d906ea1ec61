import { readFileSync } from "node:fs";
import { fromHex, toBigInt } from "../scripted/bytes.js";
import { makeAuthority } from "../scripted/curve.js";

const read = (name) => JSON.parse(readFileSync(new URL(`../../vectors/${name}`, import.meta.url), "utf8"));

export const VECTORS = read("itls.json");
export const HIDDEN_VECTORS = read("itls-hidden.json");

export const scalarOf = (text) => toBigInt(fromHex(text));

export const PLANT = makeAuthority(scalarOf(VECTORS.authorities[0].s), "plant.example", 30 * 86_400);
export const VENDOR = makeAuthority(scalarOf(VECTORS.authorities[1].s), "vendor.example", 0);
