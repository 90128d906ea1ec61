// With no bundler and no import map. It is its own worker.
import * as itls from "../node_modules/itls/dist/index.js";
import { visit } from "./visit.js";

if (typeof document === "undefined") {
  self.onmessage = ({ data }) => visit(itls, "worker", data);
} else {
  visit(itls, "page", location.search);
  new Worker(import.meta.url, { type: "module" }).postMessage(location.search);
}
