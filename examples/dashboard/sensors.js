// Simulated sensors. The readings are made up; the connections are real.
import { setTimeout } from "node:timers/promises";
import { connect, createClient } from "itls";

const SENSORS = [
  { name: "sensor-11", label: "Boiler water", unit: "°C", mean: 78, swing: 3, run: stayConnected },
  { name: "sensor-12", label: "Line pressure", unit: "kPa", mean: 410, swing: 14, run: stayConnected },
  { name: "sensor-13", label: "Pump flow", unit: "L/min", mean: 52, swing: 6, run: stayConnected },
  { name: "sensor-17", label: "Cold store", unit: "°C", mean: 4, swing: 1, run: wakeAndSleep },
  { name: "sensor-18", label: "Tank level", unit: "%", mean: 64, swing: 8, run: wakeAndSleep },
  { name: "sensor-19", label: "Air humidity", unit: "%", mean: 45, swing: 5, run: wakeAndSleep },
];

/** A sensor on mains power keeps one client, which reconnects and sends again what was not acknowledged. */
async function stayConnected(url, credential, readings, signal) {
  const client = createClient(url, { credential, peer: "gateway", signal });
  for await (const reading of readings(1000)) await client.send(reading);
}

/** A sensor on a battery connects for each reading. From the second, a ticket puts it in the first flight. */
async function wakeAndSleep(url, credential, readings, signal) {
  for await (const data of readings(2000)) {
    try {
      const connection = await connect(url, { credential, peer: "gateway", earlyData: { data }, signal });
      // This resolves once the gateway has acknowledged the reading.
      await connection.close();
    } catch (error) {
      // It goes back to sleep, and its next reading takes the place of this one.
      if (!error.retryable && error.undelivered === undefined) throw error;
    }
  }
}

/** A random walk that is drawn back to its mean. */
async function* simulate({ label, unit, mean, swing }, intervalMs, signal) {
  for (let value = mean; ; ) {
    value += (mean - value) / 10 + (Math.random() - 0.5) * swing;
    yield JSON.stringify({ label, value, unit, takenAt: Date.now() });
    await setTimeout(intervalMs * (0.75 + Math.random() / 2), undefined, { signal });
  }
}

export async function startSensors(authority, url) {
  const stopping = new AbortController();
  const { signal } = stopping;
  const running = [];
  for (const sensor of SENSORS) {
    const credential = await authority.issue(sensor.name);
    const readings = (intervalMs) => simulate(sensor, intervalMs, signal);
    const finished = sensor.run(url, credential, readings, signal).catch((error) => {
      if (!signal.aborted) console.error(`${sensor.name} has stopped: ${error.message}`);
    });
    running.push(finished);
  }
  return {
    async stop() {
      stopping.abort();
      await Promise.all(running);
    },
  };
}
