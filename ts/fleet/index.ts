// The entry point itls/fleet, for Node: the authority's side of a fleet, and a gateway's metrics.
export {
  type ReadAuthorityOptions,
  readAuthorityFile,
  type WriteAuthorityOptions,
  writeAuthorityFile,
} from "./authority-file.js";
export { FleetLog, type FleetLogOptions } from "./log.js";
export type { LogEntry, LogEvent } from "./log-entry.js";
export { GatewayMetrics } from "./metrics.js";
export { type RecordOptions, recordCredentials } from "./records.js";
export { type SecretFileOptions, writeSecretFile } from "./secret-file.js";
export { AuthorityService, type ServiceOptions } from "./service.js";
export { createTokens, type EnrolmentToken, type TokenOptions } from "./tokens.js";
