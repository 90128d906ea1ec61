export * as itls from "itls";
export * as fleet from "itls/fleet";
export * as mqttGateway from "itls/mqtt/gateway";
export * as node from "itls/node";
