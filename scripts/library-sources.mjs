// Fetches the sources of mcl and AWS-LC if they are not in the cache, and prints their folder. CMake runs this
// when it is not told where they are.
import { main } from "./lib/report.mjs";
import { librarySources } from "./toolchain/sources.mjs";

await main(async () => console.log(await librarySources()));
