// Build elements. Strings always become text nodes, so nothing a user wrote is ever markup.

import { inFormWords } from "./words.js";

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

/**
 * Replace the children. Lists are flattened; false, null and undefined are left out.
 * The keyboard's focus stays where it was, or goes to the control with the same `data-key`.
 */
export function show(element, ...children) {
  const focused = element.contains(document.activeElement) && document.activeElement;
  element.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  if (focused) {
    const twin = element.querySelector(`[data-key="${CSS.escape(focused.dataset.key)}"]`);
    const heir = focused.isConnected ? focused : twin ?? Object.assign(element, { tabIndex: -1 });
    heir.focus({ preventScroll: true });
  }
  return element;
}

/** As `show`, but only when `data` differs from last time, so that selected text stays. */
export function redraw(element, data, draw) {
  if (element.drawn !== (element.drawn = JSON.stringify(data))) show(element, draw(data));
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

export const problem = (text) => h("p.notice.error", { role: "alert" }, inFormWords(text));
export const warning = (text) => h("p.notice.warning", {}, inFormWords(text));

/** An action whose failure is shown in `messages`. */
export const reporting = (messages, action) => async (...given) => {
  show(messages);
  try {
    return await action(...given);
  } catch (error) {
    if (error.status === undefined) throw error;
    show(messages, problem(error.message));
  }
};

export const tool = (label, onclick, attributes) =>
  h("button.quiet", { type: "button", onclick, ...attributes }, label);

export const chip = (label, remove) => h("span.chip", {}, h("span", {}, label),
  h("button", { type: "button", "aria-label": `Remove ${label}`, onclick: remove }, "×"));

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

export function heading(title, ...beside) {
  document.title = `${title} · hmmhive`;
  return h("div.heading", {}, h("h1", {}, title), beside);
}

export const pause = (seconds) => new Promise((wake) => setTimeout(wake, 1000 * seconds));

export function debounced(action, seconds) {
  let timer;
  const cancel = () => clearTimeout(timer);
  function soon() {
    cancel();
    timer = setTimeout(action, 1000 * seconds);
  }
  return Object.assign(soon, { cancel });
}
