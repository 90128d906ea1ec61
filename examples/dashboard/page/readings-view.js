// One card for each sensor. What a sensor sends is only ever shown as text.
const TREND_LENGTH = 40;
const ARRIVALS = {
  "early-data": "0-RTT early data",
  "after-handshake": "after a handshake",
  "open-connection": "open connection",
};

const list = document.getElementById("sensors");
const template = document.getElementById("sensor");
const sensors = new Map();

function addSensor(name) {
  const card = template.content.firstElementChild.cloneNode(true);
  card.dataset.sender = name;
  list.insertBefore(card, [...list.children].find((other) => other.dataset.sender > name) ?? null);
  sensors.set(name, { card, values: [] });
}

/** Points in a box of 100 by 30, with the newest at the right edge. */
function trendPoints(values) {
  const low = Math.min(...values);
  const range = Math.max(...values) - low || 1;
  const step = 100 / Math.max(values.length - 1, 1);
  return values.map((value, i) => `${i * step},${30 - (30 * (value - low)) / range}`).join(" ");
}

function showReading({ sender, label, value, unit, arrival }) {
  if (!sensors.has(sender)) addSensor(sender);
  const { card, values } = sensors.get(sender);
  if (values.push(value) > TREND_LENGTH) values.shift();

  const texts = { sender, label, unit, value: value.toFixed(1), arrival: ARRIVALS[arrival] };
  for (const [part, text] of Object.entries(texts)) card.querySelector(`.${part}`).textContent = text;
  card.querySelector("polyline").setAttribute("points", trendPoints(values));
  card.dataset.arrival = arrival;
}

export function showReadings(readings, { replace }) {
  if (replace) {
    sensors.clear();
    list.replaceChildren();
  }
  for (const reading of readings) showReading(reading);
}
