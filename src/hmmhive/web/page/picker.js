// Choose taxa by name: a combobox, with the chosen ones as chips.

import { get, latestOnly } from "./api.js";
import { chip, count, debounced, h, reporting, show } from "./dom.js";

/** A script may have given a taxon by name, or one that the database no longer has. */
export async function taxaOf(job, option) {
  const database = job.database.id;
  const named = (word) => (/^\d+$/.test(word)
    ? get(`/taxonomy/${word}`, { database }).catch(() => ({ id: Number(word), name: `taxon ${word}` }))
    : { id: word, name: word });
  return Promise.all((job[option] ?? "").split(",").map((word) => word.trim()).filter(Boolean).map(named));
}

export function taxonPicker(name, label, database, changed) {
  const [chips, messages] = [h("div.row.chips"), h("div")];
  const list = h("ul.suggestions", { id: `${name}-list`, role: "listbox", "aria-label": "Taxa", hidden: true });
  let chosen = [], offered = [], active = 0;

  function drawChips() {
    show(chips, chosen.map((taxon) => chip(taxon.name, () => {
      set(chosen.filter((each) => each !== taxon));
      input.focus();
    })));
  }

  function set(taxa) {
    chosen = taxa;
    drawChips();
    changed();
  }

  function choose({ id, name: taxonName }) {
    input.value = "";
    suggest();
    set([...chosen.filter((taxon) => taxon.id !== id), { id, name: taxonName }]);
  }

  function offer(taxa, at = 0) {
    [offered, active] = [taxa, at];
    show(list, taxa.map((taxon, i) => h("li", {
      id: `${name}-${i}`,
      role: "option",
      "aria-selected": i === active,
      onmousedown(event) {
        event.preventDefault(); // the box keeps the focus
        choose(taxon);
      },
    }, taxon.name, " ", h("small", {}, [
      taxon.rank !== "no rank" && taxon.rank,
      taxon.parent_name && `in ${taxon.parent_name}`,
      `· ${count(taxon.sequences, "sequence")}`,
    ].filter(Boolean).join(" ")))));
    list.hidden = !taxa.length;
    list.children[active]?.scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-expanded", !list.hidden);
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
  }

  const suggest = reporting(messages, latestOnly(async (isLatest) => {
    const q = input.value.trim();
    const taxa = q ? await get("/taxonomy/search", { q, database: database.value }) : [];
    if (!isLatest() || input !== document.activeElement) return;
    offer(taxa);
    show(messages, Boolean(q) && !taxa.length && h("small", {}, "No taxon of this database has that name."));
  }));

  function onkeydown(event) {
    const step = { ArrowUp: offered.length - 1, ArrowDown: 1 }[event.key];
    if (event.key === "Escape") offer([]);
    else if (step !== undefined && offered.length) offer(offered, (active + step) % offered.length);
    else if (event.key === "Enter" && offered.length) choose(offered[active]);
    else if (event.key !== "Enter" || !input.value) return;
    event.preventDefault();
  }

  const input = h("input", {
    id: name,
    role: "combobox",
    autocomplete: "off",
    maxlength: 200,
    placeholder: "Name or id",
    "aria-autocomplete": "list",
    "aria-expanded": false,
    "aria-controls": list.id,
    oninput: debounced(suggest, 0.15),
    onblur: () => offer([]),
    onkeydown,
  });

  return {
    name,
    input,
    element: h("div.field.picker", {}, h("label.label", { for: name }, label), input, list, messages, chips),
    chosen: () => chosen,
    restore(taxa) {
      chosen = taxa;
      drawChips();
    },
  };
}
