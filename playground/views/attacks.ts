import { ATTACKS, type AttackId, CONTENDER_IDS, CONTENDERS, type ContenderId, type Outcome } from "itls/lab";
import type { Settings } from "../settings/settings.js";
import type { SettingsStore } from "../settings/store.js";
import { group, options, textBox } from "../ui/controls.js";
import { html, setChildren } from "../ui/dom.js";
import { wordsFor } from "../ui/errors.js";
import { button, hint, panel, subtitle, table, withSidebar } from "../ui/parts.js";
import { LabWorker } from "../worker/lab-worker.js";
import { ATTACK_NAMES, verdictOn } from "./attack-words.js";
import { followSettings } from "./follow.js";
import { nameControls } from "./scenario-controls.js";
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
    ...outcome.delivered.map((text) =>
      html("li", {}, attack === "onlooker" ? "Read: " : "Delivered: ", html("q", {}, text)),
    ),
    ...outcome.errors.map((error) =>
      html("li", {}, `The ${error.side} stopped with `, html("code", {}, error.code), `: ${wordsFor(error)}`),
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
    nameControls(store),
  ];
}

export function attacksView(store: SettingsStore): View {
  const worker = new LabWorker();
  const trials = CONTENDER_IDS.flatMap((contender) =>
    ATTACK_IDS.map((attack) => {
      const trial: Trial = { attack, contender, cell: button("…", () => choose(trial)) };
      return trial;
    }),
  );
  const detail = html("div", { id: "attack-detail", "aria-live": "polite" });
  const losses = html("div", { id: "losses", class: "reports" });
  let selected: Trial | undefined;
  let current: Settings | undefined;

  function select(trial: Trial | undefined): void {
    selected = trial;
    for (const each of trials) each.cell.ariaPressed = String(each === trial);
    setChildren(
      detail,
      trial?.outcome ? report(trial, trial.outcome) : hint("Choose a result to see what happened."),
    );
  }

  function choose(trial: Trial): void {
    select(trial);
    detail.scrollIntoView({ block: "nearest" });
  }

  function settle(trial: Trial, outcome: Outcome | undefined): void {
    const verdict = outcome?.broken ? "broken" : "held";
    trial.outcome = outcome;
    trial.cell.className = outcome ? `verdict ${verdict}` : "verdict";
    trial.cell.textContent = outcome ? { broken: "✕ Broken", held: "✓ Held" }[verdict] : "…";
    if (trial === selected) select(trial);
  }

  async function runAll(settings: Settings): Promise<void> {
    const { scheme, secret, bit, client, server } = settings;
    const given = { scheme, secret, clientName: client, serverName: server };
    current = settings;
    losses.replaceChildren();
    for (const trial of trials) settle(trial, undefined);
    for (const trial of trials) {
      const { attack, contender } = trial;
      const outcome = await worker.run("attack", [
        attack,
        contender,
        attack === "flip" ? { ...given, bit } : given,
      ]);
      if (settings !== current) return;
      settle(trial, outcome);
    }
    setChildren(
      losses,
      ...trials.map((trial) => trial.outcome?.broken && report(trial, { ...trial.outcome, errors: [] })),
    );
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
    subtitle(
      "Each attack is carried out on real endpoints, here and now. The first four modes are the paper's, which do not hide the name as iTLS does by default.",
    ),
    html("div", { class: "matrix" }, table("Outcomes", ["Mode", ...headings], rows)),
    detail,
    hint("“Held” means that this attack failed. It is not a proof that every attack would."),
  );
  select(undefined);
  return {
    element: withSidebar([matrix, panel("Where a mode loses, and why", losses)], controlsOf(store)),
    update: followSettings(matrix, runAll),
  };
}
