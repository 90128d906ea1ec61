// The web site: the page's files, the itls module, and the page's credential.
import { readFile } from "node:fs/promises";
import { issueCredential } from "./login.js";

const PAGE = new URL("page/", import.meta.url);
const DIST = new URL(".", import.meta.resolve("itls"));

// Each part of a path is a plain word, so that no request can leave its folder.
const FILE_PATH = /^\/(itls\/)?((?:[\w-]+\/)*[\w-]+\.(html|css|js|svg))$/;
const TYPES = { html: "text/html", css: "text/css", js: "text/javascript", svg: "image/svg+xml" };

const HEADERS = {
  "Content-Security-Policy":
    "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; " +
    "base-uri 'self'; form-action 'self'; frame-ancestors 'self'",
  "Cache-Control": "no-store",
  "X-Content-Type-Options": "nosniff",
};

const refusal = (status, body) => ({ status, type: "text/plain", body });

async function readSiteFile(path) {
  const [, inDist, name, extension] = FILE_PATH.exec(path === "/" ? "/index.html" : path) ?? [];
  const body = name && (await readFile(new URL(name, inDist ? DIST : PAGE)).catch(() => undefined));
  return body ? { type: TYPES[extension], body } : refusal(404, "There is no such file.");
}

/** A request listener that answers only at `origins`. */
export function createSite(authority, origins) {
  async function answer({ method, url, headers }) {
    const origin = `http://${headers.host}`;
    const [path] = url.split("?");
    // Another site can point its own DNS name at this address. Its requests then carry that name.
    if (!origins.includes(origin)) return refusal(403, `Open ${origins[0]} instead.`);
    if (path !== "/credential") return readSiteFile(path);
    if (method !== "POST" || headers.origin !== origin) {
      return refusal(403, "Only the dashboard page may ask for a credential.");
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
