// Which HTTP requests a gateway takes, for WebSocket and WebTransport alike.
import { invalidArgument } from "../errors.js";
import { listOf, quote } from "../util/options.js";

export interface RequestOptions {
  /** The only path to serve. Default: any. */
  path?: string | undefined;
  /** The origins of the only pages that may connect. Default: any. Clients that send no Origin are not affected. */
  origins?: string | readonly string[] | undefined;
}

export interface RequestRules {
  readonly path: string | undefined;
  /** `target` may have a query. */
  isOnPath(target: string | undefined): boolean;
  allowsOrigin(origin: string | undefined): boolean;
}

function originOf(text: string): string {
  const origin = URL.canParse(text) ? new URL(text).origin : "null";
  if (!/^[a-z][a-z\d+.-]*:\/\/[^*]+$/i.test(text)) {
    throw invalidArgument(`Each of origins looks like "https://dashboard.example", unlike ${quote(text)}.`);
  }
  // A scheme such as an app's own has no standard form.
  return origin === "null" ? text : origin;
}

function pathOf(text: string): string {
  if (typeof text !== "string" || !/^\/(?!\/)[^?#]*$/.test(text)) {
    throw invalidArgument(`path starts with one "/" and has no query, unlike ${quote(text)}.`);
  }
  return new URL(text, "ws://host").pathname;
}

export function requestRules(options: RequestOptions): RequestRules {
  const path = options.path === undefined ? undefined : pathOf(options.path);
  const origins = options.origins === undefined ? undefined : listOf(options.origins).map(originOf);
  return {
    path,
    isOnPath: (target) => path === undefined || target?.split("?")[0] === path,
    allowsOrigin: (origin) => origin === undefined || origins?.includes(origin) !== false,
  };
}
