export type { ReloadOptions } from "../gateway/identity.js";
export type { Observation } from "../gateway/observation.js";
export type { Predecessor, RotateOptions } from "../keys/authority.js";
export type { CredentialSource } from "../keys/keyring.js";
export type { Revocation } from "../keys/revocation.js";
export type { RevocationPage, RevocationSource } from "../keys/revocation-feed.js";
export type { EnrolOptions } from "./enrol.js";
export type { RenewOptions } from "./renew.js";
export type { Renewer, RenewerOptions } from "./renewer.js";
