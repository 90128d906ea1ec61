// The login form, the bar that says who is logged in, and the notice above both.
import { element, show } from "./text.js";

const REASONS = {
  none: "",
  unknown: "The web server no longer knows your login, as happens when it restarts. Please log in again.",
  expired: "Your login has expired after twelve hours. Please log in again.",
  "logged-out": "You have logged out.",
  revoking:
    "You have logged out, and your keys are erased here. The gateway has not yet confirmed that it refuses them, " +
    "so this page keeps asking.",
};

function showPage(login, notice) {
  document.body.dataset.login = login;
  show({ notice });
}

export function showLoggedIn({ name, domain, expiresAt }) {
  show({ name: `${name} of ${domain}`, expiry: expiresAt.toLocaleTimeString([], { timeStyle: "short" }) });
  showPage("in", "");
}

export function showLoggedOut(reason) {
  show({ name: "" });
  showPage("out", REASONS[reason]);
}

export function showServerFailure() {
  showPage("unknown", "The web server cannot be reached. This page keeps trying.");
}

export function showFailed() {
  showPage("failed", "This page and the gateway could not agree on a connection, so there are no readings.");
}

export function onLogIn(listener) {
  element("login").addEventListener("submit", async (event) => {
    event.preventDefault();
    try {
      await listener(element("user").value);
      show({ "login-problem": "" });
    } catch (error) {
      show({ "login-problem": `You are not logged in. ${error.message}` });
    }
  });
}

export function onLogOut(listener) {
  element("logout").addEventListener("click", listener);
}

export function onRetry(listener) {
  element("retry").addEventListener("click", listener);
}
