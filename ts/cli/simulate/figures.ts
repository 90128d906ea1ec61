// The paper's figures 4 to 8, by its method.
import {
  type ContenderId,
  FIGURES,
  type FigureNumber,
  PAPER_METHOD,
  PAPER_RUNS,
  pointsIn,
  type Script,
  type SweepPoint,
  scriptFor,
  sweep,
} from "../../lab/index.js";
import { decimal, type Progress, table } from "../terminal.js";
import type { Flags } from "./flags.js";
import { describeMethod, type Report, recordAll } from "./recordings.js";

interface Point extends Omit<SweepPoint, "figure" | "unit" | "values" | "paper"> {
  readonly publishedInPaper: number | undefined;
  readonly values: readonly number[] | undefined;
}

interface RerunFigure {
  readonly figure: FigureNumber;
  readonly title: string;
  readonly xLabel: string;
  readonly unit: SweepPoint["unit"];
  readonly points: readonly Point[];
}

export interface Rerun extends Report {
  readonly figures: readonly RerunFigure[];
}

export async function rerunFigures(flags: Flags, progress: Progress): Promise<Rerun> {
  const { seeds = PAPER_RUNS, clientSlowdown, serverSlowdown } = flags;
  const numbers = flags.figure ?? (Object.keys(FIGURES).map(Number) as FigureNumber[]);
  const ids = [...new Set(numbers.flatMap((figure) => FIGURES[figure].contenders))];
  const { recordings, report } = await recordAll(ids, PAPER_METHOD, { ...flags, seeds }, progress);
  const scripts: Partial<Record<ContenderId, Script>> = {};
  for (const recording of recordings) {
    scripts[recording.contender] = await scriptFor(recording);
  }
  const figures = numbers.map((figure) => {
    const points: Point[] = [];
    for (const swept of sweep(figure, scripts, { seeds, clientSlowdown, serverSlowdown })) {
      const { figure: _figure, unit: _unit, values, paper, ...point } = swept;
      points.push({ ...point, publishedInPaper: paper, values: flags.eachSeed ? values : undefined });
      progress.show(`figure ${figure}: ${points.length} of ${pointsIn(figure)} points`);
    }
    const { title, xLabel, unit } = FIGURES[figure];
    return { figure, title, xLabel, unit, points };
  });
  return { ...report, figures };
}

function describeFigure({ figure, title, xLabel, unit, points }: RerunFigure): string[] {
  const place = {
    contender: ({ contender }: Point) => contender,
    MTU: ({ mtu }: Point) => mtu,
    [xLabel]: ({ x }: Point) => (xLabel === "" ? undefined : x),
  };
  const runs = points.flatMap((point) =>
    (point.values ?? []).map((value, i) => ({ ...point, seed: i + 1, value })),
  );
  return [
    `Figure ${figure}. ${title}: ${unit === "ms" ? "ms at the server, from ClientHello to completion" : unit}`,
    table(points, {
      ...place,
      mean: ({ mean }) => decimal(mean),
      median: ({ median }) => decimal(median),
      p95: ({ p95 }) => decimal(p95),
      unfinished: ({ unfinished }) => unfinished || undefined,
      "iTLS / this": ({ ratio }) => decimal(ratio, 2),
      "the paper's mean": ({ publishedInPaper }) => decimal(publishedInPaper, 2),
    }),
    table(runs, { ...place, seed: ({ seed }) => seed, [unit]: ({ value }) => decimal(value) }),
  ];
}

export function describeFigures(rerun: Rerun): string {
  const note = `"The paper's mean" is what it published, for its own prototype and machine. The rest is emulated here.`;
  return [`${describeMethod(rerun)}\n${note}`, ...rerun.figures.flatMap(describeFigure)]
    .filter(Boolean)
    .join("\n\n");
}
