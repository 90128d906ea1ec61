import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { mask, unmask } from "../../ts/transports/websocket/mask.js";

const KEY = Buffer.from("37fa213d", "hex");
const masked = (bytes) => Buffer.from(bytes.map((byte, at) => byte ^ KEY[at % 4]));

test("it unmasks the example of RFC 6455, section 5.7", () => {
  const bytes = Buffer.from("7f9f4d5158", "hex");
  unmask(bytes, KEY);
  expect(bytes.toString()).toBe("Hello");
});

test.each([0, 1, 255, 256, 257, 258, 259, 70_001])(
  "it masks %i bytes at each alignment, and none beside them",
  (size) => {
    for (const offset of [0, 1, 2, 3]) {
      const source = randomBytes(size);
      const output = Buffer.alloc(size + 8);
      const between = (bytes) => Buffer.concat([Buffer.alloc(offset), bytes, Buffer.alloc(8 - offset)]);
      mask(source, KEY, output, offset, size);
      expect(output.equals(between(masked(source)))).toBe(true);
      unmask(output.subarray(offset, offset + size), KEY);
      expect(output.equals(between(source))).toBe(true);
    }
  },
);
