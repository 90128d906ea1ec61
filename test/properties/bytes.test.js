import fc from "fast-check";
import { expect } from "vitest";
import { decodeControl, encodeClose, shortenClose } from "../../ts/endpoint/control.js";
import { certificatesIn, partsOf } from "../../ts/engine/certificates-pem.js";
import { fromBase64Url, toBase64Url } from "../../ts/util/bytes.js";
import { ByteQueue, Queue } from "../../ts/util/queue.js";
import { attempt, bytes, edited, edits, property, unicode } from "./support.js";

const history = (...actions) => fc.array(fc.oneof(...actions), { maxLength: 60, size: "max" });

property(
  "a Queue behaves as an array",
  300,
  [history(fc.nat(), fc.nat(), fc.constantFrom("shift", "shift", "drain"))],
  (actions) => {
    const [queue, model] = [new Queue(), []];
    for (const action of actions) {
      if (action === "shift") expect(queue.shift()).toBe(model.shift());
      else if (action === "drain") expect(queue.drain()).toEqual(model.splice(0));
      else for (const each of [queue, model]) each.push(action);
      expect([queue.length, queue.first]).toEqual([model.length, model[0]]);
    }
  },
);

property(
  "a ByteQueue gives back its bytes in order, in any portions",
  200,
  [history(bytes(9), fc.nat(20))],
  (actions) => {
    const [queue, model] = [new ByteQueue(), []];
    for (const action of actions) {
      if (typeof action === "number") {
        expect([...(queue.take(action) ?? [])]).toEqual(model.splice(0, action));
      } else {
        queue.push(action);
        model.push(...action);
      }
      expect(queue.size).toBe(model.length);
    }
  },
);

property("base64url agrees with Node's", 100, [fc.oneof(bytes(8), bytes(9000))], (data) => {
  expect(toBase64Url(data)).toBe(Buffer.from(data).toString("base64url"));
  expect(Buffer.from(data).equals(fromBase64Url(toBase64Url(data)))).toBe(true);
});

property(
  "only the base64url alphabet is decoded",
  500,
  [fc.string({ unit: fc.constantFrom(..."aQ-_+/= \né") })],
  (text) => {
    expect(fromBase64Url(text) !== undefined).toBe(!/[+/= \né]/.test(text) && text.length % 4 !== 1);
  },
);

property(
  "a close that is cut to fit keeps its code and whole characters",
  500,
  [fc.nat(0xffff), unicode(20), fc.integer({ min: 3, max: 60 })],
  (code, reason, most) => {
    const whole = encodeClose({ code, reason });
    const control = shortenClose(whole, most);
    const decoded = decodeControl(control);
    expect(decoded).toEqual({ type: "close", code, reason: reason.slice(0, decoded.reason.length) });
    expect(control.length).toBeLessThanOrEqual(most);
    expect(control.length).toBeGreaterThanOrEqual(whole.length <= most ? whole.length : most - 3);
  },
);

function armoured(der, width, newline) {
  const lines = Buffer.from(der)
    .toString("base64")
    .match(new RegExp(`.{1,${width}}`, "g"));
  return ["a remark", "-----BEGIN CERTIFICATE-----", ...lines, "-----END CERTIFICATE-----", ""].join(newline);
}

property(
  "PEM is read however it is wrapped, and when damaged gives its own error",
  300,
  [
    fc.array(bytes(80, 1), { minLength: 1, maxLength: 3 }),
    fc.integer({ min: 1, max: 80 }),
    fc.constantFrom("\n", "\r\n", "\n\t  "),
    edits,
  ],
  async (ders, width, newline, changes) => {
    const text = ders.map((der) => armoured(der, width, newline)).join("");
    const read = (pem) => certificatesIn(partsOf(pem, "cert"), "cert");
    expect(read(Buffer.from(text))).toEqual(ders);
    await attempt(() => read(edited(text, changes)), "invalid-certificate");
  },
);
