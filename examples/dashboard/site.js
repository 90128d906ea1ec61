// The web site: the page's files, the itls module, the playground, and logins.
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { Logins } from "./login.js";

const FOLDERS = {
  "": new URL("page/", import.meta.url),
  "itls/": new URL(".", import.meta.resolve("itls")),
  "playground/": new URL("../../playground/dist/", import.meta.url),
};

// Each part of a path is a plain word, so that no request can leave its folder.
const FILE_PATH = /^\/(itls\/|playground\/|)((?:[\w-]+\/)*[\w-]+\.(html|css|js|svg|txt))$/;
const TYPES = {
  html: "text/html",
  css: "text/css",
  js: "text/javascript",
  svg: "image/svg+xml",
  txt: "text/plain",
};

const COOKIE = "HttpOnly; SameSite=Strict; Path=/";
const USER = /^[^\p{C}]{1,40}$/u;
const MAX_BODY_SIZE = 1024;

function headersFor(url) {
  // The dashboard's gateway has ports of its own. The playground connects to any gateway that its visitor names.
  const gateways = url.startsWith("/playground/")
    ? "ws: wss: https:"
    : "ws://127.0.0.1:* https://127.0.0.1:*";
  return {
    "Content-Security-Policy":
      `default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; connect-src 'self' ${gateways}; ` +
      "base-uri 'self'; form-action 'self'; frame-ancestors 'self'",
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
  };
}

const refusal = (status, body) => ({ status, type: "text/plain", body });
const json = (value) => ({ type: "application/json", body: JSON.stringify(value) });
const nothing = (headers) => ({ status: 204, type: "text/plain", headers });

/** Tells the playground's Live view how to reach the gateway. */
const PLAYGROUND_SITE = {
  demo: {
    dashboard: "/",
    credential: "/playground/credential",
    carriers: "/carriers.json",
    request: "subscribe",
  },
};

async function readSiteFile(path) {
  if (path === "/playground") return { ...refusal(308, "Moved."), headers: { Location: "/playground/" } };
  const [, folder, name, extension] = FILE_PATH.exec(path.endsWith("/") ? `${path}index.html` : path) ?? [];
  const body = name && (await readFile(new URL(name, FOLDERS[folder])).catch(() => undefined));
  return body ? { type: TYPES[extension], body } : refusal(404, "There is no such file.");
}

/** A request listener that answers only at `origins`. `users` is their authority. */
export function createSite({ users, origins, findGateway }) {
  const logins = new Logins(users, findGateway);
  const setCookie = (cookie) => ({ "Set-Cookie": `itls-demo=${cookie}; ${COOKIE}` });
  const credentialFor = async (cookie) => ({ type: "application/json", body: await logins.issue(cookie) });

  const actions = {
    async "/login"(cookie, request) {
      const user = request.headers["content-length"] <= MAX_BODY_SIZE ? (await text(request)).trim() : "";
      if (!USER.test(user)) return refusal(400, "Give a name of 1 to 40 characters.");
      // The browser is about to lose the old cookie, and with it the means to log that login out.
      await logins.logOut(cookie);
      return nothing(setCookie(logins.logIn(user)));
    },
    async "/logout"(cookie) {
      await logins.logOut(cookie);
      return nothing();
    },
    "/credential": (cookie) => (logins.has(cookie) ? credentialFor(cookie) : nothing()),
    // The playground has no login form, so its visitor is logged in as a guest.
    async "/playground/credential"(cookie) {
      if (logins.has(cookie)) return credentialFor(cookie);
      await logins.logOut(cookie);
      const guest = logins.logIn("guest");
      return { ...(await credentialFor(guest)), headers: setCookie(guest) };
    },
  };

  async function answer(request) {
    const { method, url, headers } = request;
    const origin = `http://${headers.host}`;
    const [path] = url.split("?");
    // Another site can point its own DNS name at this address. Its requests then carry that name.
    if (!origins.includes(origin)) return refusal(403, `Open ${origins[0]} instead.`);
    if (findGateway() === undefined) return refusal(503, "The demo is starting.");
    if (path === "/carriers.json") return json(findGateway());
    if (path === "/playground/site.json") return json(PLAYGROUND_SITE);
    if (!Object.hasOwn(actions, path)) return readSiteFile(path);
    if (method !== "POST" || headers.origin !== origin) {
      return refusal(403, "Only the demo's pages may log in or out, or ask for a credential.");
    }
    return actions[path](/(?:^|; )itls-demo=([\w-]+)/.exec(headers.cookie ?? "")?.[1], request);
  }

  return async (request, response) => {
    const reply = await answer(request).catch((error) => {
      console.error(error);
      return refusal(500, "The request failed.");
    });
    const { status = 200, type, body, headers } = reply;
    response.writeHead(status, {
      ...headersFor(request.url),
      ...headers,
      "Content-Type": `${type}; charset=utf-8`,
    });
    response.end(body);
  };
}
