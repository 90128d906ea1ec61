import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Observation } from "../gateway/observation.js";
import { checkOptions } from "../util/options.js";

const SECONDS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];

/**
 * Prometheus metrics for any number of gateways (docs/fleet.md#metrics). No label holds anything that a peer
 * chooses.
 */
export class GatewayMetrics {
  readonly registry: Registry;
  /** Pass it as a gateway's `observe`. */
  readonly observe: (observation: Observation) => void;

  /** `registry` is prom-client's, for an application that has metrics of its own. */
  constructor(options: { registry?: Registry | undefined } = {}) {
    checkOptions(options, ["registry"], "GatewayMetrics");
    this.registry = options.registry ?? new Registry();
    const named = (name: string, help: string, ...labelNames: string[]) => ({
      name: `itls_${name}`,
      help,
      labelNames,
      registers: [this.registry],
    });
    const handshakes = new Counter(named("handshakes_total", "Clients let in.", "mode"));
    const earlyData = new Counter(named("early_data_total", "First flights with data.", "result", "reason"));
    const refusals = new Counter(named("handshake_failures_total", "Clients that were not let in.", "code"));
    const closes = new Counter(named("connections_closed_total", "Connections that have ended.", "code"));
    const puzzles = new Counter(named("puzzles_total", "Puzzles demanded."));
    const busy = new Counter(named("busy_total", "Hellos that came while too many were waiting."));
    const storeFailures = new Counter(named("store_failures_total", "Store operations that failed."));
    const open = new Gauge(named("connections", "Open connections."));
    const handshakeTime = new Histogram({
      ...named(
        "handshake_duration_seconds",
        "From the carrier's opening until the client is let in.",
        "mode",
      ),
      buckets: SECONDS,
    });
    const storeTime = new Histogram({
      ...named("store_duration_seconds", "Of store operations."),
      buckets: SECONDS,
    });
    this.observe = (event) => {
      switch (event.type) {
        case "handshake": {
          const { mode, earlyData: result, earlyDataReason: reason = "none" } = event.handshake;
          open.inc();
          handshakes.inc({ mode });
          handshakeTime.observe({ mode }, event.durationMs / 1000);
          return result === "none" ? undefined : earlyData.inc({ result, reason });
        }
        case "refusal":
          return refusals.inc({ code: event.error.code });
        case "close":
          open.dec();
          return closes.inc({ code: event.error?.code ?? "none" });
        case "puzzle":
          return puzzles.inc();
        case "busy":
          return busy.inc();
        case "store":
          storeFailures.inc(Number(event.failed));
          return storeTime.observe(event.durationMs / 1000);
      }
    };
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  /** The body with which to answer a scrape. Send `contentType` with it. */
  text(): Promise<string> {
    return this.registry.metrics();
  }
}
