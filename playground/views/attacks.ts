import { ATTACKS, type AttackId, CONTENDER_IDS, CONTENDERS, type ContenderId, type Outcome } from "itls/lab";
import type { Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { group, options, textBox } from "../ui/controls.js";
import { html, setChildren } from "../ui/dom.js";
import { messageOf } from "../ui/format.js";
import { showNote } from "../ui/notes.js";
import { button, hint, panel, table, withSidebar } from "../ui/parts.js";
import type { LabWorker } from "../worker/lab-worker.js";
import { ATTACK_NAMES, verdictOn } from "./attack-words.js";
import type { View } from "./view.js";

const ATTACK_IDS = Object.keys(ATTACKS) as AttackId[];

interface Trial {
  readonly attack: AttackId;
  readonly contender: ContenderId;
  readonly cell: HTMLButtonElement;
  outcome?: Outcome | undefined;
}

function report({ attack, contender }: Trial, outcome: Outcome): HTMLElement {
  const seen = [
    ...outcome.delivered.map((text) => html("li", {}, "Delivered: ", html("q", {}, text))),
    ...outcome.errors.map(({ side, code, message }) =>
      html("li", {}, `The ${side} stopped with `, html("code", {}, code), `: ${message}`),
    ),
  ];
  return html(
    "article",
    { class: outcome.broken ? "report broken" : "report held" },
    html("h3", {}, `${CONTENDERS[contender].title}: ${ATTACK_NAMES[attack].toLowerCase()}`),
    html("p", {}, verdictOn(attack, contender, outcome)),
    seen.length > 0 && html("ul", { class: "hint" }, ...seen),
  );
}

function controlsOf(store: SettingsStore): HTMLElement[] {
  const schemes = options(store, "scheme", [
    ["sck", "sck"],
    ["yuan-li", "yuan-li"],
  ]);
  return [
    textBox(store, "secret", "The client's secret request"),
    textBox(store, "bit", "The bit to flip", "the last"),
    hint("Bits count from 0 at the start of the client's first flight, and wrap round at its end."),
    group("iTLS scheme", schemes),
  ];
}

export function attacksView(store: SettingsStore, worker: LabWorker): View {
  const trials = CONTENDER_IDS.flatMap((contender) =>
    ATTACK_IDS.map((attack) => {
      const trial: Trial = { attack, contender, cell: button("…", () => select(trial)) };
      return trial;
    }),
  );
  const detail = html("div", { id: "attack-detail", "aria-live": "polite" });
  const losses = html("div", { id: "losses", class: "reports" });
  let selected: Trial | undefined;
  let currentKey = "";

  function select(trial: Trial | undefined): void {
    selected = trial;
    for (const each of trials) each.cell.ariaPressed = String(each === trial);
    setChildren(
      detail,
      trial?.outcome ? report(trial, trial.outcome) : hint("Choose a result to see what happened."),
    );
  }

  function settle(trial: Trial, outcome: Outcome | undefined): void {
    const verdict = outcome?.broken ? "broken" : "held";
    trial.outcome = outcome;
    trial.cell.className = outcome ? `verdict ${verdict}` : "verdict";
    trial.cell.textContent = outcome ? { broken: "✕ Broken", held: "✓ Held" }[verdict] : "…";
    if (trial === selected) select(trial);
  }

  async function update({ scheme, secret, bit, client, server }: Settings): Promise<void> {
    const given = { scheme, secret, clientName: client, serverName: server };
    const key = JSON.stringify([given, bit]);
    if (key === currentKey) return;
    currentKey = key;
    matrix.ariaBusy = "true";
    losses.replaceChildren();
    for (const trial of trials) settle(trial, undefined);
    for (const trial of trials) {
      const { attack, contender } = trial;
      const outcome = await worker.run("attack", [
        attack,
        contender,
        attack === "flip" ? { ...given, bit } : given,
      ]);
      if (key !== currentKey) return;
      settle(trial, outcome);
    }
    setChildren(
      losses,
      ...trials.map((trial) => trial.outcome?.broken && report(trial, { ...trial.outcome, errors: [] })),
    );
    matrix.ariaBusy = "false";
  }

  const headings = ATTACK_IDS.map((id) =>
    html("span", {}, ATTACK_NAMES[id], " ", html("small", {}, ATTACKS[id])),
  );
  const rows = CONTENDER_IDS.map((id) => [
    CONTENDERS[id].title,
    ...trials.filter(({ contender }) => contender === id).map(({ cell }) => cell),
  ]);
  const matrix = panel(
    "Try to break it",
    html("p", { class: "subtitle" }, "Each attack is carried out on real endpoints, here and now."),
    html("div", { class: "matrix" }, table("Outcomes", ["Mode", ...headings], rows)),
    detail,
    hint("“Held” means that this attack failed. It is not a proof that every attack would."),
  );
  select(undefined);
  return {
    element: withSidebar([matrix, panel("Where a mode loses, and why", losses)], controlsOf(store)),
    update: (settings) =>
      update(settings).catch((error) => showNote(`An attack could not run: ${messageOf(error)}`)),
  };
}
