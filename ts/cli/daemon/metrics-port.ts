import { createServer } from "node:http";
import type { GatewayMetrics } from "../../fleet/metrics.js";
import { startListening, stopListening, urlOfServer } from "../../transports/port.js";
import type { Address } from "../arguments.js";

export interface MetricsPort {
  readonly url: string;
  readonly observe: GatewayMetrics["observe"];
  close(): Promise<void>;
}

export async function serveMetrics({ host, port }: Address): Promise<MetricsPort> {
  const metrics = new (await import("../../fleet/metrics.js")).GatewayMetrics();
  const server = createServer(async (request, response) => {
    const isFound = request.url?.split("?")[0] === "/metrics";
    response.writeHead(isFound ? 200 : 404, { "Content-Type": metrics.contentType });
    response.end(isFound ? await metrics.text() : "Only /metrics is served here.\n");
  });
  await startListening(server, host, port);
  return {
    url: urlOfServer("http", server, "/metrics") as string,
    observe: metrics.observe,
    close() {
      const stopped = stopListening(server);
      server.closeAllConnections();
      return stopped;
    },
  };
}
