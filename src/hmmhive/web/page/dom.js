// Build elements. Strings always become text nodes, so nothing a user wrote is ever markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return show(element, children);
}

/** `h("p.note.small", {title}, "text", child)` */
export function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = fill(document.createElement(tag), attributes, children);
  element.classList.add(...classes);
  return element;
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Replace the children. Lists are flattened; false, null and undefined are left out. */
export function show(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return element;
}

export const whole = (number) => number.toLocaleString("en-US");
export const count = (number, one, many = `${one}s`) =>
  `${whole(number)} ${number === 1 ? one : many}`;
export const percent = (fraction) => `${Math.round(100 * fraction)}%`;
export const when = (date) =>
  new Date(date).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Two significant digits, as HMMER prints them. */
export function evalue(value) {
  if (value === 0) return "0";
  const rounded = Number(value.toPrecision(2));
  return rounded >= 1e-4 && rounded < 100 ? String(rounded) : rounded.toExponential();
}

const STATES = {
  PENDING: "Waiting",
  STARTED: "Running",
  SUCCESS: "Done",
  FAILURE: "Failed",
  REVOKED: "Cancelled",
};
export const stateBadge = (state) => h(`span.badge.${state.toLowerCase()}`, {}, STATES[state]);
export const isLive = (state) => state === "PENDING" || state === "STARTED";

/** The server's messages start in lower case, as they do after a command's name. */
const sentence = (text) =>
  text.replace(/^(an?|the|th[ei]\w+|no|you|query|round|database)\b/, (word) =>
    word[0].toUpperCase() + word.slice(1));
export const problem = (text) => h("p.notice.error", { role: "alert" }, sentence(text));
export const warning = (text) => h("p.notice.warning", {}, sentence(text));

export const card = (title, ...children) =>
  h("section.card", {}, title && h("h2", {}, title), children);

export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

export const select = (attributes, choices) =>
  h("select", attributes, choices.map(([value, label]) => h("option", { value }, label)));

/** Columns are [heading, cell of a row, class]. */
export function table(columns, rows) {
  const headings = columns.map(([title, , kind]) => h("th", { class: kind, scope: "col" }, title));
  const cells = (row) => columns.map(([, cell, kind]) => h("td", { class: kind }, cell(row)));
  return h("div.scroll", {},
    h("table", {},
      h("thead", {}, h("tr", {}, headings)),
      h("tbody", {}, rows.map((row) => h("tr", {}, cells(row))))));
}

/** Its buttons stay in place across updates, so they keep the keyboard's focus. */
export function pager(go) {
  let page = 1, pages = 1;
  const button = (label, text, target) =>
    h("button", { type: "button", "aria-label": label, onclick: () => go(target()) }, text);
  const back = [button("First page", "«", () => 1), button("Previous page", "‹", () => page - 1)];
  const on = [button("Next page", "›", () => page + 1), button("Last page", "»", () => pages)];
  const label = h("span", {});
  const element = h("nav.pager", { "aria-label": "Pages" }, back, label, on);
  element.update = (...now) => {
    [page, pages] = now;
    label.textContent = `Page ${whole(page)} of ${whole(pages)}`;
    back.forEach((each) => (each.disabled = page <= 1));
    on.forEach((each) => (each.disabled = page >= pages));
    element.hidden = pages <= 1;
  };
  return element;
}

export function heading(title, ...beside) {
  document.title = `${title} · hmmhive`;
  return h("div.heading", {}, h("h1", {}, title), beside);
}

export const pause = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

export function debounced(action, seconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, 1000 * seconds);
  };
}
