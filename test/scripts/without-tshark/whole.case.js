import { tshark } from "../../../scripts/toolchain/interop.mjs";

await tshark();
