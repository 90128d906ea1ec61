import { beforeAll, describe, expect, test } from "vitest";
import { tshark } from "../../../scripts/toolchain/interop.mjs";

test("in a test", tshark);

describe("in a hook", () => {
  beforeAll(tshark);
  test("is not reached", () => expect.unreachable());
});

test("a pass stays one", () => expect(tshark.name).toBe("tshark"));
test("and so does a failure", () => expect.unreachable());
