// A variant is a contender together with its scheme: "tls-rsa", "idtls-full" or "itls-full.yuan-li".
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

export type Variant = Id | `${Id}.yuan-li`;

function variantsOf(ids: readonly Id[]): Variant[] {
  const named = ids.filter((id) => CONTENDERS[streamContender(id)].hasScheme);
  return [
    ...named.flatMap((id) => [id, `${id}.yuan-li` as const]),
    ...ids.filter((id) => !named.includes(id)),
  ];
}

export const VARIANTS: readonly Variant[] = [
  ...variantsOf(CONTENDER_IDS),
  ...variantsOf(DATAGRAM_CONTENDER_IDS),
];

/** Contenders that belong side by side. TLS encrypts the client's certificate, so by default iTLS hides its name. */
export const COMPARISONS = {
  "Default options": ["itls-hidden-ticket", "itls-hidden", "tls-p256", "tls-rsa"],
  "Post-quantum": ["itls-pq", "tls-p256-pq"],
  "The paper's": ["itls-full", "tls-psk", "tls-p256", "tls-rsa"],
} as const satisfies Record<string, readonly Variant[]>;

export interface VariantFacts {
  /** On UDP, the one that it mirrors. */
  readonly contender: ContenderId;
  readonly isOnUdp: boolean;
  readonly scheme: Scheme | undefined;
  /** Such as "iDTLS" or "TLS 1.3". */
  readonly protocol: string;
  /** Such as "iTLS (sck)" or "TLS 1.3". */
  readonly family: string;
  /** Such as "first contact". */
  readonly mode: string;
}

export function factsOf(variant: Variant): VariantFacts {
  const [id, named = "sck"] = variant.split(".") as [Id, Scheme?];
  const contender = streamContender(id);
  const isOnUdp = contender !== id;
  const { title, hasScheme } = CONTENDERS[contender];
  const [protocol = "", ...mode] = (isOnUdp ? title.replace("TLS", "DTLS") : title).split(", ");
  return {
    contender,
    isOnUdp,
    scheme: hasScheme ? named : undefined,
    protocol,
    family: hasScheme ? `${protocol} (${named})` : protocol,
    mode: mode.join(", "),
  };
}
