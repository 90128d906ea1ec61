// An entrant is a contender together with its scheme: "tls-rsa", "idtls-full" or "itls-full.yuan-li".
import type { Scheme } from "itls";
import {
  CONTENDER_IDS,
  CONTENDERS,
  type ContenderId,
  DATAGRAM_CONTENDER_IDS,
  type DatagramContenderId,
  streamContender,
} from "itls/lab";

type Id = ContenderId | DatagramContenderId;

export type Entrant = Id | `${Id}.yuan-li`;

function entrantsOf(ids: readonly Id[]): Entrant[] {
  const named = ids.filter((id) => CONTENDERS[streamContender(id)].hasScheme);
  return [
    ...named.flatMap((id) => [id, `${id}.yuan-li` as const]),
    ...ids.filter((id) => !named.includes(id)),
  ];
}

export const ENTRANTS: readonly Entrant[] = [
  ...entrantsOf(CONTENDER_IDS),
  ...entrantsOf(DATAGRAM_CONTENDER_IDS),
];

export interface EntrantFacts {
  /** On UDP, the one that it mirrors. */
  readonly contender: ContenderId;
  readonly isOnUdp: boolean;
  readonly scheme: Scheme | undefined;
  /** Such as "iTLS (sck)" or "TLS 1.3". */
  readonly family: string;
  /** Such as "first contact". */
  readonly mode: string;
}

export function factsOf(entrant: Entrant): EntrantFacts {
  const [id, named = "sck"] = entrant.split(".") as [Id, Scheme?];
  const contender = streamContender(id);
  const isOnUdp = contender !== id;
  const { title, hasScheme } = CONTENDERS[contender];
  const [protocol = "", ...mode] = (isOnUdp ? title.replace("TLS", "DTLS") : title).split(", ");
  return {
    contender,
    isOnUdp,
    scheme: hasScheme ? named : undefined,
    family: hasScheme ? `${protocol} (${named})` : protocol,
    mode: mode.join(", "),
  };
}
