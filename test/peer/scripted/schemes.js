// Key agreement: section 3 of the protocol, and the first-contact keys of section 5.
// Each function takes its side's private key and the other side's public values.
import { join } from "./bytes.js";
import { decode, encode, P1, P2, pairing, plus, times } from "./curve.js";

const sck = {
  id: 1,
  serverShare: (y) => encode(times(y, P1)),
  clientK: ({ c2 }, { ppub1, S }, x, Y) => pairing([times(x, ppub1), S], [Y, c2]),
  serverK: ({ sk }, { ppub1, C2 }, y, X) => pairing([X, sk], [times(y, ppub1), C2]),
  clientContact: ({ c1 }, { ppub1, S }, x) => join(pairing([times(x, ppub1), S]), pairing([c1, S])),
  serverContact: ({ sk }, { C1 }, X) => join(pairing([X, sk]), pairing([C1, sk])),
};

const yuanLi = {
  id: 2,
  serverShare: (y) => join(encode(times(y, P1)), encode(times(y, P2))),
  clientK: ({ c1 }, { ppub1, S }, x, _Y, Y2) => pairing([plus(times(x, ppub1), c1), plus(Y2, S)]),
  serverK: ({ sk }, { ppub2, C1 }, y, X) => pairing([plus(X, C1), plus(times(y, ppub2), sk)]),
  clientContact: ({ c1 }, { S }) => pairing([c1, S]),
  serverContact: ({ sk }, { C1 }) => pairing([C1, sk]),
};

export const SCHEMES = { sck, "yuan-li": yuanLi };

/** All that the client script needs from its private key. A forger supplies its own. */
export function clientAgreement(scheme, key, server, x) {
  return {
    keyExchange: encode(times(x, P1)),
    contactKey: () => scheme.clientContact(key, server, x),
    sharedSecret(share) {
      const Y = decode(share.subarray(0, 48));
      const Y2 = scheme === yuanLi ? decode(share.subarray(48)) : undefined;
      if (Y2 !== undefined && !pairing([Y, P2]).equals(pairing([P1, Y2]))) {
        throw new Error("Y and Y2 are not made from one scalar.");
      }
      return join(encode(times(x, Y)), scheme.clientK(key, server, x, Y, Y2));
    },
  };
}

/** All that the server script needs from its private key. A forger supplies its own. */
export function serverAgreement(scheme, key, client, y) {
  return {
    keyExchange: scheme.serverShare(y),
    contactKey: (share) => scheme.serverContact(key, client, decode(share)),
    sharedSecret: (share) =>
      join(encode(times(y, decode(share))), scheme.serverK(key, client, y, decode(share))),
  };
}
