import { expect, test } from "vitest";
import { certificatesIn, partsOf } from "../../ts/engine/certificates-pem.js";

const PEM = "\n-----BEGIN CERTIFICATE-----\nAQID\n-----END CERTIFICATE-----\n";
const after = (...bytes) => Buffer.concat([Buffer.from(bytes), Buffer.from(PEM)]);

test.each(
  Object.entries({
    "UTF-16": Buffer.from(`\ufeff${PEM}`, "utf16le"),
    "big-endian UTF-16": Buffer.from(`\ufeff${PEM}`, "utf16le").swap16(),
    "ASCII after a zero byte": after(0),
  }),
)("PEM is read from %s", (_, bytes) => {
  expect(certificatesIn(partsOf(bytes, "ca"), "ca")).toEqual([Uint8Array.of(1, 2, 3)]);
});
