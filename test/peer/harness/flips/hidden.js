// What becomes of a flip in a ClientHello that has a sealed name.
import { isRetried } from "../faults.js";
import { fieldOf } from "./rules.js";

// The server then asks for its own, and the hello that it opens is the second.
const ASKS_AGAIN = /\.hidden_share\.(authorityId|epoch)$/;

/**
 * The whole hello is the additional data. So a flip that would show only when the keys differ, under a name in the
 * clear, keeps the hello from opening. One that is answered with a retry is never opened.
 */
export function outcomeIfSealed(at, inClear) {
  // A hello that is longer than what came is waited for, and is not opened either.
  const isInside = at.path.startsWith("message.") && at.path !== "message.length";
  if (!isInside || fieldOf(at, /\.sealed$/) === undefined || isRetried(at.scene)) {
    return inClear;
  }
  const opensLater = ASKS_AGAIN.test(at.path) && at.scene.item.name === "ClientHello";
  const unopened = (outcome) => (["bad_record_mac", "stall"].includes(outcome) ? "decrypt_error" : outcome);
  // A neighbouring epoch is not accepted at the vectors' time, so a flip there is retried too.
  return opensLater ? inClear : [inClear].flat().map(unopened);
}
