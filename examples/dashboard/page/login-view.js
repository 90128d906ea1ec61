// The login form, and the bar that says who is logged in.
const element = (id) => document.getElementById(id);

function showPage(login) {
  document.body.dataset.login = login;
}

export function showLoggedIn({ name, domain, expiresAt }) {
  element("name").textContent = `${name} of ${domain}`;
  element("expiry").textContent = expiresAt.toLocaleTimeString([], { timeStyle: "short" });
  showPage("in");
}

export function showLoggedOut() {
  element("name").textContent = "";
  showPage("out");
}

export function showFailed() {
  showPage("failed");
}

async function attempt(action, describe) {
  element("login-problem").textContent = "";
  try {
    await action();
    return true;
  } catch (error) {
    element("login-problem").textContent = describe(error.message);
    return false;
  }
}

export function onLogIn(listener) {
  element("login").addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(
      () => listener(element("user").value),
      (why) => `The login failed: ${why}`,
    );
  });
}

export function onLogOut(listener) {
  for (const id of ["logout", "logout-again"]) {
    element(id).addEventListener("click", async () => {
      const isDone = await attempt(
        listener,
        (why) => `The keys are erased here, but the login is not revoked: ${why}`,
      );
      element("logout-again").hidden = isDone;
    });
  }
}
