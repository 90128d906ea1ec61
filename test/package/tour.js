/** What consumer/tour.cjs resolves to when all is well. */
export const WHOLE_TOUR = Object.fromEntries(
  "webSocket tcp udp httpServer webSocketClass toDuplex fileStore certificateModule metrics mqttGateway"
    .split(" ")
    .map((part) => [part, "ok"]),
);
