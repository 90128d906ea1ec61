import { expect, test } from "vitest";
import { quote } from "../../ts/util/options.js";

test("no control character of a name reaches a terminal through a message", () => {
  expect(quote("a\u001b\u007f\u009b\u00e9")).toBe('"a\\u001b\\u007f\\u009b\u00e9"');
});
