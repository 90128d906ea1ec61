import { describeClient } from "./cases/client.js";
import { describeGateway } from "./cases/gateway.js";
import { nodeTls } from "./peers/node-tls.js";

describeClient(nodeTls);
describeGateway(nodeTls);
