// The web site: the page's files, the itls module, the playground, and logins.
import { readFile } from "node:fs/promises";
import { text } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";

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

// No invisible characters, except the zero-width joiner and non-joiner, which Persian, Indic scripts and emoji need.
const USER = /^(?=.*\P{C})(?:\P{C}|\p{Join_Control}){1,40}$/u;
const REVOCATION_WAIT_MS = 2000;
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

/** The login's cookie, and whether the page has marked it as logged out. page/server.js sets that mark. */
function cookiesFor(origin) {
  // Cookies are shared by all ports of a host, so the names have the port in them.
  const name = `itls-demo-${new URL(origin).port}`;
  const scope = "SameSite=Strict; Path=/";
  return {
    read(header = "") {
      const cookies = new Map(header.split("; ").map((pair) => pair.split("=")));
      return { cookie: cookies.get(name), isMarkedLoggedOut: cookies.has(`${name}-logout`) };
    },
    set: (cookie) => ({
      "Set-Cookie": [`${name}=${cookie}; HttpOnly; ${scope}`, `${name}-logout=; Max-Age=0; ${scope}`],
    }),
  };
}

/** A request listener that answers only at `origins`. */
export function createSite({ logins, origins, findGateway }) {
  const cookies = cookiesFor(origins[0]);

  async function credentialFor(cookie, headers) {
    const state = logins.stateOf(cookie);
    const reply =
      state === "active" ? { type: "application/json", body: await logins.issue(cookie) } : nothing();
    return { ...reply, headers: { ...headers, "Login-State": state } };
  }

  /** The browser is about to lose its old cookie, and with it the means to log that login out. */
  function replaceLogin(cookie, user) {
    logins.logOut(cookie);
    return logins.logIn(user);
  }

  const actions = {
    async "/login"(cookie, request) {
      const body = request.headers["content-length"] <= MAX_BODY_SIZE ? await text(request) : "";
      const user = body.trim().normalize();
      if (!USER.test(user)) return refusal(400, "Give a name of 1 to 40 visible characters.");
      return nothing(cookies.set(replaceLogin(cookie, user)));
    },
    async "/logout"(cookie) {
      const isRevoked = await Promise.race([logins.logOut(cookie), setTimeout(REVOCATION_WAIT_MS, false)]);
      return isRevoked
        ? nothing()
        : refusal(503, "The login has ended, and its revocation awaits the gateway.");
    },
    "/credential": (cookie) => credentialFor(cookie),
    // The playground has no login form, so its visitor is logged in as a guest.
    "/playground/credential"(cookie) {
      if (logins.stateOf(cookie) === "active") return credentialFor(cookie);
      const guest = replaceLogin(cookie, "guest");
      return credentialFor(guest, cookies.set(guest));
    },
  };

  async function answer(request) {
    const { method, url, headers } = request;
    const origin = `http://${headers.host}`;
    const [path] = url.split("?");
    // Another site can point its own DNS name at this address. Its requests then carry that name.
    if (!origins.includes(origin)) return refusal(403, `Open ${origins[0]} instead.`);
    const { cookie, isMarkedLoggedOut } = cookies.read(headers.cookie);
    if (isMarkedLoggedOut) logins.logOut(cookie);
    if (path === "/carriers.json") return json(findGateway());
    if (path === "/playground/site.json") return json(PLAYGROUND_SITE);
    if (!Object.hasOwn(actions, path)) return readSiteFile(path);
    if (method !== "POST" || headers.origin !== origin) {
      return refusal(403, "Only the demo's pages may log in or out, or ask for a credential.");
    }
    return actions[path](cookie, request);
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
