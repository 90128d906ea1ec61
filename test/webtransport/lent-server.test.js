// This folder runs on a Node that has `shouldUpgradeCallback`.
import "../transports/lent-server.test.js";
