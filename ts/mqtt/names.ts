// The names that a broker sees. ACLs and stored sessions depend on them, so they never change.
import { invalidArgument } from "../errors.js";
import { nameProblem } from "../keys/name.js";
import { quote } from "../util/options.js";

export interface MqttIdentity {
  readonly name: string;
  readonly domain: string;
}

// Only letters, digits and - . _ ~ are left, so no part holds a separator, a wildcard or a bare escape.
// The digits are upper case, since Mosquitto reads %c in a pattern as the client id.
function escaped(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** `name@domain`, each part percent-encoded: one topic level, and different for any two identities. */
export function mqttUsername(identity: MqttIdentity): string {
  for (const part of ["name", "domain"] as const) {
    const problem = nameProblem(identity?.[part]);
    if (problem !== undefined) {
      throw invalidArgument(`An MQTT identity's ${part} ${problem}.`);
    }
  }
  return `${escaped(identity.name)}@${escaped(identity.domain)}`;
}

/** Throws for what no identity's username can be, since it would match nobody in silence. */
export function checkUsername(username: unknown): string {
  const part = "([\\w.~-]|%[0-9A-F]{2})+";
  if (typeof username !== "string" || !new RegExp(`^${part}@${part}$`).test(username)) {
    throw invalidArgument(
      `${quote(username)} is not an MQTT username. Write name@domain, each part percent-encoded as mqttUsername does.`,
    );
  }
  return username;
}

export function scopedClientId(username: string, clientId: string): string {
  return `${username}:${escaped(clientId)}`;
}
