// Words for the attacks. Which of them are shown depends on what really happened.
import { type AttackId, CONTENDERS, type ContenderId, type Outcome } from "itls/lab";

export const ATTACK_NAMES: Record<AttackId, string> = {
  replay: "Replay",
  "replay-elsewhere": "Replay elsewhere",
  flip: "Flip a bit",
  stranger: "Stranger's key",
  "stolen-key": "Steal the key later",
  onlooker: "Name the device",
};

const WHY_BROKEN: Partial<Record<`${ContenderId} ${AttackId}`, string>> = {
  "itls-first-contact replay-elsewhere":
    "The early key needs nothing fresh from the gateway, so only its record of what it has seen stops a replay. " +
    "A second gateway with its own record acts on the request again. Gateways with one key must share one store.",
  "itls-first-contact stolen-key":
    "The early key comes from the gateway's long-term key and bytes that anyone can record, so the first " +
    "request has no forward secrecy. What follows the handshake has. A ticket avoids this.",
  "tls-psk-0rtt replay-elsewhere":
    "Early data is protected by the pre-shared key alone. Any server that holds the key, and has not seen this " +
    "hello, acts on the request again.",
  "tls-psk-0rtt stolen-key":
    "The early key comes from the pre-shared key and the hello, so whoever gets the key can read recorded requests.",
  "tls-psk stolen-key":
    "This mode, psk_ke, has no Diffie-Hellman. Every key comes from the pre-shared key and the two hellos, so " +
    "whoever gets the key can read the whole recording.",
};

const WHY_HELD: Record<AttackId, string> = {
  replay: "The gateway delivered nothing a second time.",
  "replay-elsewhere": "The second gateway delivered nothing.",
  flip: "No altered request was delivered.",
  stranger: "The gateway delivered nothing from the stranger.",
  "stolen-key": "The thief's copy of the gateway could not read the recorded request.",
  onlooker: "The client's name is nowhere in the recording.",
};

function verdictOnOnlooker(contender: ContenderId, isNamed: boolean): string {
  if (contender === "itls-resumed" && !isNamed) {
    return "A resumed hello names only the state that it resumes. The full handshake before it may show the name.";
  }
  const isItls = CONTENDERS[contender].hasScheme;
  if (isNamed) {
    return isItls
      ? "The hello has the client's name in the clear, so anyone on the path can follow the device. iTLS hides it " +
          "by default, and this mode is run as the paper has it."
      : "The hello names the pre-shared key in the clear, and each device has its own.";
  }
  const how = isItls
    ? "The hello has it encrypted to the gateway's name."
    : "TLS encrypts the client's certificate.";
  return `${WHY_HELD.onlooker} ${how}`;
}

export function verdictOn(attack: AttackId, contender: ContenderId, { broken, delivered }: Outcome): string {
  if (attack === "onlooker") return verdictOnOnlooker(contender, broken);
  if (broken) return WHY_BROKEN[`${contender} ${attack}`] ?? "The attacker got what it wanted.";
  return delivered.length > 0
    ? "The request arrived unaltered: TLS ignores that bit, or it did not touch the request."
    : WHY_HELD[attack];
}
