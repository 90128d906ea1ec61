// Every case with Go is in this file, so that its program is built once.
import { describeClient } from "./cases/client.js";
import { describeGateway } from "./cases/gateway.js";
import { useGo } from "./peers/go.js";

const go = useGo();

describeClient(go, { abortsOnEarlyData: true });
describeGateway(go);
