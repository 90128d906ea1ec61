import { describe, expect, test } from "vitest";
import { ATTACKS, attack, CONTENDER_IDS } from "../../ts/lab/index.js";

const secret = "shut valve 9";

/** Early data under a long-term key alone has neither forward secrecy nor a ticket to spend. */
const WEAK = ["itls-first-contact", "tls-psk-0rtt"];
/** Without a key exchange, psk_ke has no forward secrecy for later data either. */
const NOT_FORWARD_SECRET = [...WEAK, "tls-psk"];
const BREAKS = {
  replay: [],
  "replay-elsewhere": WEAK,
  flip: [],
  stranger: [],
  "stolen-key": NOT_FORWARD_SECRET,
  onlooker: ["itls-full", "itls-first-contact", "itls-ticket", "tls-psk", "tls-psk-0rtt"],
};
const STRANGER_ERRORS = {
  "tls-rsa": "certificate-untrusted",
  "tls-p256": "certificate-untrusted",
  "tls-p256-pq": "certificate-untrusted",
  "tls-psk": "authentication-failed",
  "tls-psk-0rtt": "authentication-failed",
};

describe.for(Object.keys(ATTACKS))("%s", (id) => {
  test.for(CONTENDER_IDS)("against %s", async (contender) => {
    const { broken, delivered, errors } = await attack(id, contender, { secret });
    const shouldBreak = BREAKS[id].includes(contender);
    const prize = id === "onlooker" ? "sensor-17" : secret;
    expect({ broken, delivered }).toEqual({ broken: shouldBreak, delivered: shouldBreak ? [prize] : [] });
    if (id === "stranger") {
      expect(errors[0]).toMatchObject({
        side: "server",
        code: STRANGER_ERRORS[contender] ?? "unknown-authority",
      });
    } else if (id === "flip") {
      expect(errors).not.toEqual([]);
    }
  });
});

test("an unknown attack is refused", async () => {
  await expect(attack("guess", "tls-psk")).rejects.toMatchObject({ code: "invalid-argument" });
});
