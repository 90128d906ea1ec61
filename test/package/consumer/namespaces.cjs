module.exports = {
  itls: require("itls"),
  node: require("itls/node"),
  fleet: require("itls/fleet"),
  mqttGateway: require("itls/mqtt/gateway"),
};
