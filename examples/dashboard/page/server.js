// What the page asks of the web server.
const TIMEOUT_MS = 10_000;
const RETRY_MS = 1000;
// Cookies are shared by all ports of a host, so the name has the port in it.
const LOGOUT_COOKIE = `itls-demo-${location.port}-logout=1`;

/** Throws an error whose message is for the user. */
async function ask(path, { signal = new AbortController().signal, ...options }) {
  let response;
  let text;
  try {
    const limit = AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]);
    response = await fetch(path, { ...options, signal: limit });
    text = await response.text();
  } catch (cause) {
    throw new Error("The web server cannot be reached.", { cause });
  }
  if (!response.ok) throw new Error(text);
  return { text, headers: response.headers };
}

/** Repeats `attempt` until it succeeds, or the signal aborts. */
export async function keepTrying(attempt, signal, onFailure) {
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      signal.throwIfAborted();
      onFailure(error);
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      signal.throwIfAborted();
    }
  }
}

export async function fetchGateway(signal) {
  const { peer, webTransport, webSocket } = JSON.parse((await ask("/carriers.json", { signal })).text);
  return { peer, urls: [webTransport, webSocket].filter(Boolean) };
}

/** The login's state, and a credential file if that is "active". */
export async function fetchCredential(signal) {
  const { text, headers } = await ask("/credential", { method: "POST", signal });
  return { state: headers.get("Login-State"), file: text };
}

export const logIn = (user) => ask("/login", { method: "POST", body: user });

/**
 * Needs no network, so it cannot fail. The cookie outlasts a reload, and the server ends the login at the first
 * request that has it. The next login removes it.
 */
export function markLoggedOut() {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is asynchronous, and a tab may close first
  document.cookie = `${LOGOUT_COOKIE}; SameSite=Strict; Path=/`;
}

export const isMarkedLoggedOut = () => document.cookie.split("; ").includes(LOGOUT_COOKIE);

/** Resolves if the gateway has revoked the login's keys. */
export const confirmLogout = (signal) => ask("/logout", { method: "POST", signal });
