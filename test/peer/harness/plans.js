// Short ways to say what the peer does wrong. Each returns a plan for `duel`.
import { signOff } from "./duel.js";

/** Changes the fields of one message. */
export const editing = (name, edit) => ({ peer: { edit: { [name]: edit } } });

/** On datagrams: what `plan` does to a message is done to a copy, which someone else sends ahead of it. */
export const forging = (plan) => ({ peer: { forge: plan.peer.edit } });

export const withFields = (name, fields) => editing(name, (message) => Object.assign(message, fields));

/** An undefined value removes the extension. A pre_shared_key that was there stays last. */
export const withExtensions = (name, more) =>
  editing(name, (message) => {
    const { pre_shared_key: last, ...others } = message.extensions;
    message.extensions = { ...others, ...more };
    if (last !== undefined && !("pre_shared_key" in more)) {
      message.extensions.pre_shared_key = last;
    }
  });

export const doubling = (name, extension) =>
  editing(name, (message) => {
    const more = { [`${extension} again`]: message.extensions[extension] };
    withExtensions(name, more).peer.edit[name](message);
  });

export const withShare = (name, fields) =>
  editing(name, ({ extensions }) =>
    Object.assign(extensions.identity_share ?? extensions.hidden_share, fields),
  );

export const withClaim = (name, fields) =>
  editing(name, ({ extensions }) => Object.assign(extensions.resumption.claim, fields));

/** Sends `make(item, link)` in place of one message. */
export const replacing = (name, make) => ({
  peer: { tamper: (item, link) => (item.name === name ? make(item, link) : undefined) },
});

/** Sends this after the handshake and nothing before it, and then signs off with "ping". */
export const saying = (say) => ({
  peer: {
    greet: undefined,
    *talk(link) {
      yield* say(link) ?? [];
      signOff(link);
    },
  },
});

/** Merges plans, and options given as plans. */
export const all = (...plans) => ({
  ...Object.assign({}, ...plans),
  endpoint: Object.assign({}, ...plans.map(({ endpoint }) => endpoint)),
  peer: Object.assign({}, ...plans.map(({ peer }) => peer)),
});

/** Changes members of one object in the peer's config for this mode, by the Endpoint's role. */
export const varying = (mode, role, key, change) => ({
  peer: { [key]: { ...mode[role]().peer[key], ...change } },
});

/** What an honest peer gets delivered in a mode without early data, by the Endpoint's role. */
export const SERVED = { client: { delivered: ["hello", "ping"] }, server: { delivered: ["ping"] } };
