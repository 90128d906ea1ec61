// The split of Gerasymchuk's "TLS for Internet of Things", section 3.4, and the work that is timed for it alone.
import { loadedCertificates, loadedEngine } from "../../engine/load.js";
import { ItlsError } from "../../errors.js";
import { LAB_KEYS } from "../keys.js";
import { seededBytes } from "../random.js";
import { bySide, otherSide, type Side } from "../sides.js";
import type { Handshake } from "./handshakes.js";
import { certificateInputs } from "./kit.js";
import { tidy } from "./stopwatch.js";
import { type Trial, trialOf } from "./trial.js";

/** In milliseconds. The four parts add up to the total. */
export interface Split {
  readonly totalMs: number;
  readonly overheadMs: number;
  readonly authenticationMs: number;
  readonly forwardSecrecyMs: number;
  readonly restMs: number;
}

/** The parts are timed apart from the whole, so noise can make them too large. Each gets what is left, in turn. */
export function splitOf(total: number, overhead: number, secrecy: number, authentication: number): Split {
  let left = total;
  const take = (ms: number): number => {
    const taken = Math.min(left, Math.max(0, ms));
    left -= taken;
    return tidy(taken);
  };
  const [overheadMs, forwardSecrecyMs] = [take(overhead), take(secrecy)];
  const authenticationMs = take(authentication);
  return { totalMs: tidy(total), overheadMs, authenticationMs, forwardSecrecyMs, restMs: take(left) };
}

/** Each side's Diffie-Hellman in G1, which no handshake does without pairings as well. */
export function agreementTrial(): Trial {
  const engine = loadedEngine();
  const [random, seed] = [seededBytes(1), new Uint8Array(48)];
  const agree = (): void =>
    engine.call((c) => {
      const probe = c as typeof c & { itls_probe_agreement(seed: number, size: number): number };
      engine.check(probe.itls_probe_agreement(...engine.pass(seed)));
    });
  return trialOf("Diffie-Hellman in G1", (timed) => {
    random(seed);
    bySide((side) => timed(side, agree));
  });
}

/** What a CertificateVerify signs: 64 spaces, a label and a hash. */
const SIGNED_SIZE = 130;

/** One side's signature, and the other's check of it and of its chain. */
export function signatureTrial({ key, isMutual }: NonNullable<Handshake["certificates"]>) {
  const module = loadedCertificates();
  const inputs = certificateInputs(key);
  const roots = module.roots(inputs.ca);
  const signers = {
    client: module.signer(inputs.clientCert, inputs.clientCertKey),
    server: module.signer(inputs.gatewayCert, inputs.gatewayCertKey),
  };
  const content = new Uint8Array(SIGNED_SIZE);
  const provers: Side[] = isMutual ? ["server", "client"] : ["server"];
  const trial = trialOf(`${key} signatures`, (timed) => {
    for (const side of provers) {
      const { chain, schemes } = signers[side];
      const scheme = schemes[0] as number;
      const signature = timed(side, () => signers[side].sign(scheme, content));
      const host = side === "server" ? { host: inputs.servername } : {};
      const check = { purpose: side, ...host, nowSeconds: LAB_KEYS.timeMs / 1000 };
      const holds = (): boolean =>
        "info" in module.verifyChain(chain, roots, check) &&
        module.verifySignature(chain[0] as Uint8Array, scheme, content, signature);
      if (!timed(otherSide(side), holds)) {
        throw new ItlsError("internal", `The lab's ${key} certificate did not verify.`);
      }
    }
  });
  return { ...trial, release: () => bySide((side) => signers[side].release()) };
}
