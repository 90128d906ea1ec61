// The web site: the page's files, the itls module, the playground, and the page's credential.
import { readFile } from "node:fs/promises";
import { issueCredential } from "./login.js";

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

/** Tells the playground's Live view how to reach this gateway. */
const PLAYGROUND_SITE = {
  demo: {
    dashboard: "/",
    credential: "/credential",
    gateway: "/gateway",
    carriers: "/carriers.json",
    peer: "gateway",
    request: "subscribe",
  },
};

const HEADERS = {
  "Content-Security-Policy":
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; " +
    // WebTransport has a port of its own.
    "connect-src 'self' https://127.0.0.1:*; " +
    "base-uri 'self'; form-action 'self'; frame-ancestors 'self'",
  "Cache-Control": "no-store",
  "X-Content-Type-Options": "nosniff",
};

const refusal = (status, body) => ({ status, type: "text/plain", body });

async function readSiteFile(path) {
  if (path === "/playground") return { ...refusal(308, "Moved."), headers: { Location: "/playground/" } };
  if (path === "/playground/site.json")
    return { type: "application/json", body: JSON.stringify(PLAYGROUND_SITE) };
  const [, folder, name, extension] = FILE_PATH.exec(path.endsWith("/") ? `${path}index.html` : path) ?? [];
  const body = name && (await readFile(new URL(name, FOLDERS[folder])).catch(() => undefined));
  return body ? { type: TYPES[extension], body } : refusal(404, "There is no such file.");
}

/** A request listener that answers only at `origins`. */
export function createSite(authority, origins, webTransportUrl = () => undefined) {
  async function answer({ method, url, headers }) {
    const origin = `http://${headers.host}`;
    const [path] = url.split("?");
    // Another site can point its own DNS name at this address. Its requests then carry that name.
    if (!origins.includes(origin)) return refusal(403, `Open ${origins[0]} instead.`);
    if (path === "/carriers.json") {
      return { type: "application/json", body: JSON.stringify({ webTransport: webTransportUrl() }) };
    }
    if (path !== "/credential") return readSiteFile(path);
    if (method !== "POST" || headers.origin !== origin) {
      return refusal(403, "Only the demo's pages may ask for a credential.");
    }
    const { file, cookie } = await issueCredential(authority, headers.cookie);
    return { type: "application/json", body: file, headers: { "Set-Cookie": cookie } };
  }

  return async (request, response) => {
    const reply = await answer(request).catch((error) => {
      console.error(error);
      return refusal(500, "The request failed.");
    });
    const { status = 200, type, body, headers } = reply;
    response.writeHead(status, { ...HEADERS, ...headers, "Content-Type": `${type}; charset=utf-8` });
    response.end(body);
  };
}
