// An entrant is a contender together with its scheme: "tls-rsa", "itls-full" or "itls-full.yuan-li".
import type { Scheme } from "itls";
import { CONTENDER_IDS, CONTENDERS, type ContenderId } from "itls/lab";

export type Entrant = ContenderId | `${ContenderId}.yuan-li`;

export const ENTRANTS: readonly Entrant[] = [
  ...CONTENDER_IDS.filter((id) => CONTENDERS[id].hasScheme).flatMap((id) => [id, `${id}.yuan-li` as const]),
  ...CONTENDER_IDS.filter((id) => !CONTENDERS[id].hasScheme),
];

export interface EntrantFacts {
  readonly contender: ContenderId;
  readonly scheme: Scheme | undefined;
  /** Such as "iTLS (sck)" or "TLS 1.3". */
  readonly family: string;
  /** Such as "first contact". */
  readonly mode: string;
}

export function factsOf(entrant: Entrant): EntrantFacts {
  const [contender, named = "sck"] = entrant.split(".") as [ContenderId, Scheme?];
  const { title, hasScheme } = CONTENDERS[contender];
  const [protocol = "", ...mode] = title.split(", ");
  return {
    contender,
    scheme: hasScheme ? named : undefined,
    family: hasScheme ? `${protocol} (${named})` : protocol,
    mode: mode.join(", "),
  };
}
