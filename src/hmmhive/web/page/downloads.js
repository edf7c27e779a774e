// The menu of downloads. Files are fetched by script, so that a failure can say why.

import { ApiError, apiLink, get, send } from "./api.js";
import { moveFocus } from "./controls.js";
import { h, reporting, show } from "./dom.js";

async function save(id, order) {
  const response = await send("POST", `/download/${id}`, { body: order });
  const file = await response.blob().catch(() => {
    throw new ApiError(0, "The download broke off, and nothing was saved. Try again.");
  });
  const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
  const href = URL.createObjectURL(file);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** `scopes()` lists what can be downloaded now, the likeliest first: a label, and its filters. */
export async function downloadsMenu(id, title, scopes, messages) {
  const formats = await get(`/download/${id}`);
  const [choices, links] = [h("fieldset.scopes"), h("div.formats")];
  const summary = h("summary.button.primary", {}, title);
  const menu = h("details.menu", {}, summary, h("div", {}, choices, links));

  function close() {
    menu.open = false;
    summary.focus();
  }

  const fetchFile = reporting(messages, async (name, order) => {
    show(messages, h("p.notice", { role: "status" }, `Fetching the ${name} file…`));
    await save(id, order);
    show(messages);
  });

  function offer(filters) {
    const query = { ...filters, compress: false };
    show(links, formats.map(({ format, name, description }) => h("a", {
      href: apiLink(`/download/${id}/${format}`, query),
      onclick(event) {
        event.preventDefault();
        close();
        fetchFile(name, { ...query, format, taxon: query.taxon ? [query.taxon] : [] });
      },
    }, h("strong", {}, name), h("small", {}, description))));
  }

  summary.addEventListener("click", () => {
    const now = scopes();
    show(choices, now.map(([label, filters], i) => h("label.check", {},
      h("input", { type: "radio", name: "scope", checked: !i, onchange: () => offer(filters) }),
      label)));
    offer(now[0][1]);
  });
  menu.addEventListener("keydown", (event) => {
    if (event.key === "Escape") close();
    else if (menu.open && event.target.type !== "radio") moveFocus(event, [...links.children]);
  });
  document.addEventListener("click", ({ target }) => (menu.open &&= menu.contains(target)));
  document.addEventListener("keyup", ({ target }) => (menu.open &&= menu.contains(target)));
  return menu;
}
