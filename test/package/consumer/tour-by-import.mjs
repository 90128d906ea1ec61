import * as itls from "itls";
import * as fleet from "itls/fleet";
import * as mqttGateway from "itls/mqtt/gateway";
import * as node from "itls/node";
import tour from "./tour.cjs";

tour({ itls, node, fleet, mqttGateway }).then((results) => console.log(JSON.stringify(results)));
