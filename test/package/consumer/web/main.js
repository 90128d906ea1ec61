import * as itls from "itls";
import { visit } from "./visit.js";

visit(itls, "page", location.search);
new Worker(new URL("./worker.js", import.meta.url), { type: "module" }).postMessage(location.search);
