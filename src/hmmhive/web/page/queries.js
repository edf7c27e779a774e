// The table of a job's queries, to filter by what they hit.

import { addressView, jobLink } from "./address.js";
import { get, latestOnly } from "./api.js";
import { filterBox, pager, rangeShown, viewSelect } from "./controls.js";
import {
  card, count, evalue, h, isLive, redraw, reporting, stateBadge, table, tool, whole,
} from "./dom.js";
import { downloadsMenu } from "./downloads.js";

const PER_PAGE = 100;
const OUTCOMES = [
  ["", "All queries"],
  ["included", "With an included hit"],
  ["none_included", "Without an included hit"],
  ["no_hits", "Without any hit"],
  ["unfinished", "Not done"],
];

function columns(scan, cancel) {
  const link = ({ id, query_name }) => h("a", { href: jobLink(id), "data-key": id }, query_name);
  const state = ({ id, query_name, status }) => [
    stateBadge(status),
    cancel && isLive(status)
      && tool("Stop", () => cancel(id), { "aria-label": `Stop ${query_name}`, "data-key": `stop ${id}` }),
  ];
  const found = (query) => query.error ?? (query.number_of_hits === 0 ? "no hit" : query.best_hit);
  const domains = (query) => (query.number_of_hits
    ? query.architecture?.replace(/ x(?=\d+(,|$))/g, " ×") || "none included"
    : found(query));
  const number = (name) => (query) => query[name] !== null && whole(query[name]);
  return [
    ["Query", link, "name"],
    ["Length", number("query_length"), "number wide"],
    ["Status", state, "state"],
    ["Hits", number("number_of_hits"), "number"],
    ["Included", number("number_of_included"), "number wide"],
    scan ? ["Domains", domains, "name"] : ["Best hit", found, "name wide"],
    ["Best E-value", (query) => query.best_hit !== null && evalue(query.best_evalue), "number wide"],
  ];
}

function familyChoices(queries, chosen) {
  const counts = new Map(chosen ? [[chosen, 0]] : []);
  for (const name of queries.flatMap((query) => Object.keys(query.families))) {
    counts.set(name, (counts.get(name) ?? 0) + 1);
  }
  const commonFirst = [...counts].sort(([a, m], [b, n]) => n - m || a.localeCompare(b));
  return [["", "Any domain"], ...commonFirst.map(([name, n]) => [name, `${name} (${whole(n)})`])];
}

export function queriesTable(job, cancel, messages) {
  const scan = job.algo === "hmmscan";
  const view = addressView({ filter: "", family: "", outcome: OUTCOMES.map(([value]) => value), page: 1 });
  const [rows, range, pages] = [h("div"), h("small"), pager(view)];
  const families = viewSelect(view, "family", "Domain that queries have", []);
  const filters = () => ({ query_filter: view.filter, family: view.family, outcome: view.outcome || null });
  const isFiltered = () => Object.values(filters()).some(Boolean);
  let all = [], passing = [];

  function draw() {
    const last = Math.max(1, Math.ceil(passing.length / PER_PAGE));
    if (view.page > last) return view.change({ page: last }, { minor: true });
    const first = (view.page - 1) * PER_PAGE, shown = passing.slice(first, first + PER_PAGE);
    pages.update(last);
    range.textContent = rangeShown(first, shown.length, passing.length);
    redraw(rows, shown, () => (shown.length
      ? table(columns(scan, cancel), shown)
      : h("p.empty", {}, "No query matches the filter.")));
    redraw(families, familyChoices(all, view.family), (choices) =>
      choices.map(([value, label]) => h("option", { value }, label)));
    families.value = view.family;
  }

  const filter = latestOnly(async (isLatest) => {
    const found = isFiltered() ? await get(`/result/${job.id}`, filters()) : all;
    if (!isLatest()) return;
    passing = found;
    draw();
  });
  view.watch(["filter", "family", "outcome"], reporting(messages, filter));
  view.watch(["page"], draw);

  function downloads() {
    const done = all.filter((query) => query.status === "SUCCESS").length;
    const queries = (number) => count(number, "query", "queries");
    const scopes = () => [
      isFiltered() && [`The ${queries(passing.length)} shown`, { ...filters(), finished_only: true }],
      [done < all.length ? `The ${queries(done)} done` : `All ${queries(done)}`, { finished_only: true }],
    ].filter(Boolean);
    const title = done < all.length ? "Download finished" : "Download";
    return done > 0 && downloadsMenu(job.id, title, scopes, messages);
  }

  const toolbar = h("div.toolbar", {},
    filterBox(view, "Filter by query or by what it hit"),
    viewSelect(view, "outcome", "Queries to show", OUTCOMES),
    scan && families, range, pages.above);
  return {
    element: card("Queries", toolbar, rows, pages.below),
    downloads,
    async refresh() {
      all = await get(`/result/${job.id}`);
      await filter();
    },
  };
}
