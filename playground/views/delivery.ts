import type { Side } from "itls/lab";
import { LinkPicture } from "../delivery/link-picture.js";
import { cellsOf, HEADINGS, summaryOf } from "../delivery/reading-words.js";
import { DeliveryRun, type Reading } from "../delivery/run.js";
import { html } from "../ui/dom.js";
import { messageOf } from "../ui/errors.js";
import { duration } from "../ui/format.js";
import { showNote } from "../ui/notes.js";
import { button, hint, legend, panel, subtitle, table } from "../ui/parts.js";
import type { View } from "./view.js";

const TIMES = { latencyMs: 600, downMs: 1500, silenceMs: 2500 };
const READING_INTERVAL_MS = 1000;
const MAX_READINGS = 300;

const EXPLANATIONS = {
  start: "Break something, and watch what becomes of the readings that were on their way.",
  cut:
    "Both sides see the connection end. The sensor reconnects, hears how far the gateway came, and sends the " +
    "rest again.",
  client:
    "Nothing that the sensor sends arrives, and nobody is told. It gives up when a ping goes unanswered, and " +
    "keeps its readings until you stop the dropping.",
  server:
    "Readings arrive, but their acknowledgements do not. Stop the dropping, and the gateway says which it has, " +
    "so none is delivered twice. Or crash it first, so that it forgets.",
  restored: "The link works again, for the next connection. The old one has a gap, and cannot go on.",
  gracefully:
    "The gateway says exactly how far it came before it stops, so the next one gets no reading twice.",
  crash:
    "The next gateway has no record, so it gets all that was unacknowledged. What may be a repeat is marked " +
    "as redelivered, and keeps its id, by which a database can drop it.",
  finished: `The sensor has taken its ${MAX_READINGS} readings.`,
};

function fillRow(row: HTMLTableRowElement, reading: Reading): void {
  const tones = ["", reading.sends > 1 ? "resent" : "", reading.deliveries.length > 1 ? "resent" : ""];
  for (const [i, text] of cellsOf(reading).entries()) {
    const cell = row.cells[i] ?? row.appendChild(i === 0 ? html("th", { scope: "row" }) : html("td"));
    cell.className = tones[i] ?? (reading.isAcknowledged ? "held" : "");
    if (cell.textContent !== text) cell.textContent = text;
  }
}

export function deliveryView(): View {
  const picture = new LinkPicture(TIMES.latencyMs);
  const summary = html("p", { id: "delivery-summary", class: "summary" });
  const explanation = html("p", { class: "explanation", role: "status" });
  const readings = table("Readings, the newest first", HEADINGS, []);
  const body = readings.querySelector("tbody") as HTMLTableSectionElement;
  /** Undefined while the view is not shown. `run` follows once its keys are made. */
  let current: { run?: DeliveryRun; timer?: ReturnType<typeof setInterval> } | undefined;

  function draw(): void {
    const run = current?.run;
    if (run === undefined) return;
    picture.show(run);
    summary.textContent = summaryOf(run.readings);
    while (body.rows.length < run.readings.length) body.insertRow(0);
    for (const reading of run.readings)
      fillRow(body.rows[run.readings.length - reading.number] as HTMLTableRowElement, reading);
    for (const [from, toggle] of toggles) toggle.ariaPressed = String(run.link.isDropping(from));
    for (const each of restarts) each.ariaDisabled = String(run.gatewayState !== "running");
  }

  /** `act` returns what there is to say about it. */
  function action(label: string, act: (run: DeliveryRun) => keyof typeof EXPLANATIONS): HTMLButtonElement {
    const control = button(label, () => {
      if (current?.run === undefined || control.ariaDisabled === "true") return;
      explanation.textContent = EXPLANATIONS[act(current.run)];
      draw();
    });
    return control;
  }

  const cut = action("Cut the connection", ({ link }) => {
    link.cut();
    return "cut";
  });
  const dropToggle = (from: Side, label: string): [Side, HTMLButtonElement] => [
    from,
    action(label, ({ link }) => {
      link.setDropping(from, !link.isDropping(from));
      return (["client", "server"] as const).find((side) => link.isDropping(side)) ?? "restored";
    }),
  ];
  const toggles = new Map([
    dropToggle("client", "Drop readings"),
    dropToggle("server", "Drop acknowledgements"),
  ]);
  const restarts = (["gracefully", "crash"] as const).map((how) =>
    action(how === "crash" ? "Crash the gateway" : "Restart the gateway", (run) => {
      void run.restartGateway(how);
      return how;
    }),
  );

  function stop(): void {
    clearInterval(current?.timer);
    void current?.run?.stop();
    current = undefined;
  }

  async function start(): Promise<void> {
    stop();
    const own: NonNullable<typeof current> = {};
    current = own;
    body.replaceChildren();
    summary.textContent = summaryOf([]);
    explanation.textContent = EXPLANATIONS.start;
    const run = await DeliveryRun.start({
      ...TIMES,
      onChange: draw,
      onTransmission: (sent) => current === own && picture.launch(sent, run.link.carries(sent.from)),
    });
    if (current !== own) return run.stop();
    own.run = run;
    own.timer = setInterval(() => {
      run.takeReading();
      if (run.readings.length < MAX_READINGS) return;
      clearInterval(own.timer);
      explanation.textContent = EXPLANATIONS.finished;
    }, READING_INTERVAL_MS);
    draw();
  }

  const restart = (): void =>
    void start().catch((error) => showNote("emulator", `The sensor could not start. ${messageOf(error)}`));
  const results = panel(
    "Lose no reading",
    subtitle(
      `A real client and gateway in this page, ${duration(TIMES.latencyMs)} apart, and a reading each second.`,
    ),
    summary,
    picture.element,
    legend({
      data: "reading",
      resent: "sent again",
      handshake: "handshake",
      ack: "acknowledgement or ping",
      lost: "dropped",
    }),
    html("div", { class: "toolbar" }, cut, ...toggles.values(), ...restarts, button("Start again", restart)),
    explanation,
  );
  const history = panel(
    "Each reading",
    readings,
    hint(
      "The sensor sends each reading once, and the library does the rest. A reading is delivered when the gateway's " +
        "application gets it, and acknowledged when the sensor hears of that. “Marked” means that " +
        "message.redelivered was set. Timeouts are a few seconds here, and longer by default.",
    ),
  );
  return {
    element: html("div", { class: "delivery" }, results, history),
    update: () => current ?? restart(),
    leave: stop,
  };
}
