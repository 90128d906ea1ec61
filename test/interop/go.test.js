// Every case with Go is in this file, so that its program is built once.
import { describe } from "vitest";
import { describeClient } from "./cases/client.js";
import { describeGateway } from "./cases/gateway.js";
import { describePostQuantum } from "./cases/post-quantum.js";
import { useGo } from "./peers/go.js";

const go = useGo();

describeClient(go, { abortsOnEarlyData: true });
describeGateway(go);
describe.runIf(go.hasMlKem)("from Go 1.24 on", () => describePostQuantum(go));
