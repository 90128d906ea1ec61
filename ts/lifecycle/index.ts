export type { Predecessor, RotateOptions } from "../keys/authority.js";
export type { CredentialSource } from "../keys/keyring.js";
export type { Revocation } from "../keys/revocation.js";
export type { RevocationPage, RevocationSource } from "../keys/revocation-feed.js";
