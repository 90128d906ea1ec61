// One card for each sensor. What a sensor sends is only ever shown as text.
import { element, setText } from "./text.js";

const TREND_LENGTH = 40;
/** The slowest sensor reports every 2.5 s. */
const STALE_MS = 5000;
const ARRIVALS = {
  "early-data": "0-RTT early data",
  "after-handshake": "after a handshake",
  "open-connection": "open connection",
};

const list = element("sensors");
const template = element("sensor");
const sensors = new Map();
/** How far the gateway's clock is ahead of this page's. */
let clockOffsetMs = 0;

function addSensor(name) {
  const card = template.content.firstElementChild.cloneNode(true);
  card.dataset.sender = name;
  list.insertBefore(card, [...list.children].find((other) => other.dataset.sender > name) ?? null);
  sensors.set(name, { card, values: new Map() });
}

/** Points in a box of 100 by 30, with the newest at the right edge. */
function trendPoints(values) {
  const low = Math.min(...values);
  const range = Math.max(...values) - low || 1;
  const step = 100 / Math.max(values.length - 1, 1);
  return values.map((value, i) => `${i * step},${30 - (30 * (value - low)) / range}`).join(" ");
}

function describeAge(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  if (seconds < 120) return `${seconds} s ago`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min ago` : `${Math.floor(seconds / 3600)} h ago`;
}

function showAge({ card, values }) {
  const ageMs = Date.now() + clockOffsetMs - Math.max(...values.keys());
  setText(card.querySelector(".age"), describeAge(ageMs));
  card.classList.toggle("stale", ageMs >= STALE_MS);
}

/** A reading may come twice or late, since the history overlaps what is sent again after a reconnect. */
export function showReading({ sender, label, value, unit, takenAt, arrival }) {
  if (!sensors.has(sender)) addSensor(sender);
  const sensor = sensors.get(sender);
  const { card } = sensor;
  const byTime = [...sensor.values.set(takenAt, value)].sort(([a], [b]) => a - b).slice(-TREND_LENGTH);
  sensor.values = new Map(byTime);
  card.querySelector("polyline").setAttribute("points", trendPoints([...sensor.values.values()]));
  if (takenAt < byTime.at(-1)[0]) return;

  const texts = { sender, label, unit, value: value.toFixed(1), arrival: ARRIVALS[arrival] };
  for (const [part, text] of Object.entries(texts)) setText(card.querySelector(`.${part}`), text);
  card.dataset.arrival = arrival;
  showAge(sensor);
}

export function showHistory({ now, readings }) {
  clockOffsetMs = now - Date.now();
  for (const reading of readings) showReading(reading);
}

export function clear() {
  sensors.clear();
  list.replaceChildren();
}

setInterval(() => sensors.forEach(showAge), 500);
