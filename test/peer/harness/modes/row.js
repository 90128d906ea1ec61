// A row of the matrix has:
//   name
//   handshake            what `endpoint.handshake` must say
//   peer(config, role)   what `endpoint.peer` must be
//   tickets              how many ticket events the Endpoint has, by its role
//   hides                whether the client's name is hidden
//   isRetried            whether there is a HelloRetryRequest
//   client(), server()   by the Endpoint's role: a plan for `duel`. They are told whether it is on datagrams
//   hello                what becomes of the first ClientHello, since that decides what a changed byte in it does
//   family               rows whose other hellos are read in the same way
import { memoised } from "../../scripted/memoised.js";

export const EARLY_TEXT = "21.5 C";
export const earlyData = { data: EARLY_TEXT };
export const send = (link) => link.sendText(EARLY_TEXT);

/** Remembers one value for streams and one for datagrams. */
export const once = (make) => memoised((datagram) => Boolean(datagram), make);

export const row = ({ client, server, ...rest }) => ({
  hello: rest.name,
  family: "names",
  peer: ({ name, authority }) => ({ kind: "identity", name, generation: 0, domain: authority.domain }),
  tickets: { client: 1, server: 1 },
  isRetried: false,
  ...rest,
  client: once(client),
  server: once(server),
});
