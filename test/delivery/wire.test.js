import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { decodeFrame, encodeFrame } from "../../ts/delivery/frames.js";

const vectors = JSON.parse(readFileSync(new URL("../vectors/delivery.json", import.meta.url), "utf8"));
const bytesOf = (hex) => new Uint8Array(Buffer.from(hex, "hex"));

test.each(vectors.valid)("$hex is $frame.type", ({ hex, frame }) => {
  const expected = frame.bytes === undefined ? frame : { ...frame, bytes: bytesOf(frame.bytes) };
  expect(decodeFrame(bytesOf(hex))).toEqual(expected);
  expect(encodeFrame(expected)).toEqual(bytesOf(hex));
});

test.each(vectors.malformed)("it is an error if $why", ({ hex }) => {
  expect(() => decodeFrame(bytesOf(hex))).toThrow(expect.objectContaining({ code: "protocol-error" }));
});

test("a control message that it does not know is left to others", () => {
  expect(decodeFrame(bytesOf("3f0102"))).toBeUndefined();
});
