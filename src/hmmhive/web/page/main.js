// Choose the view from the address. Each is a page load of its own.

import { ROOT } from "./address.js";
import { post } from "./api.js";
import { card, field, h, heading, problem, show } from "./dom.js";
import { historyView } from "./history.js";
import { jobView } from "./job.js";
import { searchView } from "./search.js";
import { statusView } from "./status.js";

const main = document.querySelector("main");
main.before(h("p.notice.warning.offline", { role: "status", hidden: true },
  "The server cannot be reached. Trying again; jobs survive a restart."));
document.querySelector(".skip").addEventListener("click", (event) => {
  event.preventDefault(); // the address's fragment is in use
  main.focus();
});

function tokenView() {
  const token = h("input", { type: "password", required: true, autocomplete: "current-password" });
  const message = h("div", {});
  async function signIn(event) {
    event.preventDefault();
    try {
      await post("/session", { token: token.value.trim() });
      location.reload();
    } catch (error) {
      show(message, problem(error.message));
    }
  }
  show(main, h("div.narrow", {},
    heading("Sign in"),
    card(null, h("form.stack", { onsubmit: signIn },
      field("Access token", token, "Whoever runs this server can give it to you."),
      message,
      h("button.primary", {}, "Continue")))));
  token.focus();
}

function view() {
  const [first, second] = location.pathname.slice(ROOT.length).split("/").filter(Boolean);
  if (first === "results") return second ? jobView(main, second) : historyView(main);
  return first === "status" ? statusView(main) : searchView(main, first);
}

for (const link of document.querySelectorAll(".top nav a")) {
  if (link.pathname === location.pathname) link.setAttribute("aria-current", "page");
}

try {
  await view();
} catch (error) {
  if (error.status === 401) tokenView();
  else {
    show(main, h("div.narrow", {},
      heading(error.status === 404 ? "Not found" : "Something went wrong"),
      problem(error.message),
      h("a.button", { href: ROOT }, "New search")));
    if (error.status === undefined) throw error;
  }
}
