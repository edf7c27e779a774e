// Controls of the tables: paging, and those that stand for a value in the address.

import { debounced, h, select, whole } from "./dom.js";

/** Its buttons are never disabled outright, which would take the keyboard's focus from them. */
function stepper(label, text, go) {
  const button = h("button", {
    type: "button",
    "aria-label": label,
    onclick: () => button.target && go(button.target),
  }, text);
  button.aim = (target, page) => {
    button.target = target !== page && target;
    button.setAttribute("aria-disabled", !button.target);
  };
  return button;
}

/** `above` goes over a table and `below` under it. `update` gives them the number of pages. */
export function pager(view) {
  let pages = 1;
  const go = (page) => view.change({ page });
  const goUp = async (page) => {
    await go(page);
    above.scrollIntoView({ block: "nearest" });
    number.focus({ preventScroll: true });
  };
  const [first, previous, next, last, earlier, later] = [
    stepper("First page", "«", go), stepper("Previous page", "‹", go),
    stepper("Next page", "›", go), stepper("Last page", "»", go),
    stepper(null, "‹ Earlier rows", goUp), stepper(null, "Later rows ›", goUp),
  ];
  function goToTyped() {
    const page = Math.min(Number(number.value.replace(/\D/g, "")), pages) || view.page;
    number.value = page;
    if (page !== view.page) go(page);
  }
  const number = h("input", {
    inputmode: "numeric",
    "aria-label": "Page number",
    onchange: goToTyped,
    onkeydown: ({ key }) => key === "Enter" && goToTyped(),
  });
  const total = h("span", {});
  const above = h("nav.pager", { "aria-label": "Pages", hidden: true }, first, previous, number, total, next, last);
  const below = h("div.pager.below", { hidden: true }, earlier, later);

  function update(count) {
    const { page } = view;
    pages = Math.max(count, 1);
    number.value = page;
    number.size = String(pages).length;
    total.textContent = `of ${whole(pages)}`;
    first.aim(1, page);
    last.aim(pages, page);
    for (const button of [previous, earlier]) button.aim(Math.max(page - 1, 1), page);
    for (const button of [next, later]) button.aim(Math.min(page + 1, pages), page);
    above.hidden = below.hidden = pages === 1;
  }
  return { above, below, update };
}

export function rangeShown(first, shown, total) {
  return total ? `${whole(first + 1)}–${whole(first + shown)} of ${whole(total)}` : "";
}

export function viewSelect(view, name, label, choices) {
  const element = select({ "aria-label": label }, choices);
  const follow = () => (element.value = view[name]);
  element.addEventListener("change", () => {
    const value = typeof view[name] === "number" ? Number(element.value) : element.value;
    view.change({ [name]: value, page: 1 });
  });
  view.watch([name], follow);
  follow();
  return element;
}

export function filterBox(view, label) {
  let typing = false; // all that is typed in one go is one step for Back
  function apply() {
    if (element.value === view.filter) return;
    view.change({ filter: element.value, page: 1 }, { minor: typing });
    typing = true;
  }
  const element = h("input", {
    type: "search",
    value: view.filter,
    maxlength: 5000,
    placeholder: "Filter: words, \"a phrase\", or a, list",
    "aria-label": label,
    oninput: debounced(apply, 0.15),
    onblur: () => (typing = false),
    onpaste(event) {
      const lines = event.clipboardData.getData("text").split(/[\r\n\t]+/).filter(Boolean);
      if (lines.length < 2) return;
      event.preventDefault(); // a column from a spreadsheet becomes a list
      element.setRangeText(lines.join(", "), element.selectionStart, element.selectionEnd, "end");
      apply();
    },
  });
  view.watch(["filter"], () => {
    if (element.value !== view.filter) element.value = view.filter;
  });
  return element;
}

/** Arrow keys move the focus among `items`, round and round. */
export function moveFocus(event, items, back = "ArrowUp", forth = "ArrowDown") {
  const step = { [back]: -1, [forth]: 1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const now = items.indexOf(document.activeElement);
  items.at(now < 0 ? Math.min(step, 0) : (now + step) % items.length)?.focus();
}
