import * as itls from "itls";
import { visit } from "./visit.js";

self.onmessage = ({ data }) => visit(itls, "worker", data);
