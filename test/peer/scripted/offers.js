// What the client's hellos offer. An offer has:
//   share, extensions    its identity_share, if any, and its other extensions
//   hidden               its hidden_share, and `seal(hello)` for that
//   psk                  for pre_shared_key
//   earlyKey()           the input to the Early Secret, if it sends early data
//   settle(extensions)   from the ServerHello's: { secret, usesEarlySecret, isRefused? }
import { EMPTY, join } from "./bytes.js";
import { ACCEPTED_SIGNATURES } from "./certificates.js";
import { clientKey, epochAt, publicServer } from "./curve.js";
import { HYBRID, keyShare, sharedWith, X25519 } from "./groups.js";
import {
  hiddenContactKey,
  hiddenIdentity,
  hiddenSecret,
  REFUSAL,
  roomFor,
  seal,
  sealingKeys,
} from "./hidden.js";
import { PSK_DHE_KE } from "./psk.js";
import { clientAgreement, SCHEMES } from "./schemes.js";

const claimOf = ({ scheme, authority }, epoch, name) => ({
  scheme: SCHEMES[scheme].id,
  authorityId: authority.id,
  epoch,
  name,
});

const resumption = ({ kinds }, claim) =>
  kinds && { resumption: { kinds, claim }, psk_key_exchange_modes: [PSK_DHE_KE] };

const withX25519 = ({ secret }) => ({ supported_groups: [X25519], key_share: [keyShare(X25519, secret)] });

const settleAsTls = (config) => (extensions) => ({
  secret: sharedWith(extensions.key_share, config.secret),
  usesEarlySecret: extensions.pre_shared_key !== undefined,
});

function serverOf({ authority, server, time }, epoch) {
  const usual = server.authority === authority ? epoch : epochAt(server.authority, time);
  return [server.authority, server.epoch ?? usual, server.name];
}

function agreementFor(config, epoch, x) {
  const { authority, name } = config;
  const publicKey = publicServer(...serverOf(config, epoch));
  return (
    config.agreement ??
    clientAgreement(SCHEMES[config.scheme], clientKey(authority, epoch, name), publicKey, x)
  );
}

function names(config, epoch, x, early) {
  const agreement = agreementFor(config, epoch, x);
  const ticketShare = early?.ticket?.extensions.identity_share.keyExchange;
  const earlyExtensions = early && {
    early_data: EMPTY,
    early_key: { time: early.time, ticket: early.ticket?.ticket ?? EMPTY },
  };
  return {
    share: { ...claimOf(config, epoch, config.name), keyExchange: agreement.keyExchange },
    extensions: { ...earlyExtensions, ...resumption(config) },
    earlyKey: () =>
      ticketShare === undefined ? agreement.contactKey() : agreement.sharedSecret(ticketShare),
    settle: ({ identity_share: { keyExchange, earlyKey } }) => ({
      secret: agreement.sharedSecret(keyExchange),
      usesEarlySecret: earlyKey === 1,
    }),
  };
}

// The same offer, with its share sealed.
function hiddenNames(config, epoch, x, early) {
  const { share, extensions, earlyKey } = names(config, epoch, x, early);
  const [client, server] = [[config.authority, epoch, config.name], serverOf(config, epoch)];
  const keys = sealingKeys(x, share.keyExchange, server);
  const plaintext = config.plaintext ?? hiddenIdentity(...client);
  const masked = early && { early_key: { ...extensions.early_key, time: (early.time ^ keys.mask) >>> 0 } };
  return {
    hidden: {
      share: { ...share, authorityId: server[0].id, epoch: server[1], sealed: roomFor(plaintext) },
      seal: (hello) => seal(keys, plaintext, hello),
    },
    extensions: { ...extensions, ...masked },
    earlyKey: () => (early.ticket === undefined ? hiddenContactKey(keys, earlyKey()) : earlyKey()),
    settle: ({ hidden_share: { keyExchange, status } }) => ({
      secret: hiddenSecret(
        status,
        agreementFor(config, epoch, x).sharedSecret(keyExchange),
        keys,
        client,
        server,
      ),
      usesEarlySecret: status === 1,
      isRefused: status === REFUSAL,
    }),
  };
}

function byName(config, ...rest) {
  const offer = (config.hides ? hiddenNames : names)(config, ...rest);
  if (!config.postQuantum) {
    return offer;
  }
  const hybrid = { supported_groups: [HYBRID], key_share: [keyShare(HYBRID, config.secret)] };
  return {
    ...offer,
    extensions: { ...offer.extensions, ...hybrid },
    settle(extensions) {
      const settled = offer.settle(extensions);
      return {
        ...settled,
        secret: join(settled.secret, sharedWith(extensions.key_share, config.secret) ?? EMPTY),
      };
    },
  };
}

function resumingClaim(config, epoch) {
  const [authority, shown] = config.hides ? serverOf(config, epoch) : [config.authority, epoch];
  return claimOf({ ...config, authority }, shown, "");
}

function preSharedKey(config, psk, epoch, early) {
  const { modes = [PSK_DHE_KE] } = psk;
  return {
    psk,
    extensions: {
      ...resumption(config, config.kinds && resumingClaim(config, epoch)),
      psk_key_exchange_modes: modes,
      ...(modes.includes(PSK_DHE_KE) && withX25519(config)),
      ...(early && { early_data: EMPTY }),
    },
    earlyKey: () => psk.key,
    settle: settleAsTls(config),
  };
}

const certificates = (config, groups) => ({
  extensions: {
    server_name: [{ type: 0, host: join("localhost") }],
    supported_groups: config.certificates.groups,
    signature_algorithms: ACCEPTED_SIGNATURES,
    key_share: groups.map((group) => keyShare(group, config.secret)),
  },
  settle: settleAsTls(config),
});

export function firstOffer(config) {
  const { epoch, early, psk } = config;
  if (config.certificates !== undefined) {
    return certificates(config, config.certificates.shares ?? []);
  }
  if (config.fetch !== undefined) {
    return { extensions: resumption(config, claimOf(config, epoch, config.name)) };
  }
  return psk ? preSharedKey(config, psk, epoch, early) : byName(config, epoch, config.scalars[0], early);
}

/** `asked` is the retry's extensions. */
export function secondOffer(config, first, asked) {
  // A retry for a hidden name gives the server's epoch, which is the client's only under one authority.
  const keepsEpoch = config.hides && config.server.authority !== config.authority;
  const epoch = (keepsEpoch ? undefined : asked.identity_share?.epoch) ?? config.epoch;
  if (config.certificates !== undefined) {
    return asked.key_share === undefined ? first : certificates(config, [asked.key_share]);
  }
  if (config.fetch !== undefined && asked.resumption?.state.equals(config.fetch.state)) {
    return preSharedKey(config, config.fetch.psk, epoch);
  }
  if (first.psk !== undefined && asked.identity_share === undefined) {
    return preSharedKey(config, first.psk, epoch);
  }
  // RFC 8446, section 4.1.2: what the retry does not ask about stays as it was.
  const offer = byName(config, epoch, config.scalars[1]);
  return {
    ...offer,
    extensions: { ...offer.extensions, ...(first.psk && !config.postQuantum && withX25519(config)) },
  };
}
