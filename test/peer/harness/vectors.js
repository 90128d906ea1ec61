import { readFileSync } from "node:fs";
import { fromHex, toBigInt } from "../scripted/bytes.js";
import { makeAuthority } from "../scripted/curve.js";

export const VECTORS = JSON.parse(readFileSync(new URL("../../vectors/itls.json", import.meta.url), "utf8"));

export const scalarOf = (text) => toBigInt(fromHex(text));

export const PLANT = makeAuthority(scalarOf(VECTORS.authorities[0].s), "plant.example", 30 * 86_400);
export const VENDOR = makeAuthority(scalarOf(VECTORS.authorities[1].s), "vendor.example", 0);
