// The table of hits. The server sorts, filters and pages, so its size does not matter here.

import { fromRanges } from "./address.js";
import { alignments } from "./alignment.js";
import { get, latestOnly } from "./api.js";
import { filterBox, pager, rangeShown, viewSelect } from "./controls.js";
import { chip, evalue, h, reporting, show, whole } from "./dom.js";
import { track } from "./figures.js";

export const PAGE_SIZES = [50, 250, 1000];
export const FILTERS = ["filter", "only", "taxon", "architecture", "profiles"];
export const UNFILTERED = { filter: "", only: "", taxon: "", clade: "", architecture: "", group: "" };
const MOST_OPEN = 20;

/** `view.open` lists ranks, each perhaps with the number of a domain: `3,7.2`. */
function opened(view) {
  const entries = [...view.open.matchAll(/(\d+)(?:\.(\d+))?/g)];
  return new Map(entries.map(([, rank, domain]) => [Number(rank), domain && Number(domain)]));
}

function opening(view, rank, isOpen, domain) {
  const open = opened(view);
  open.delete(rank);
  if (isOpen) open.set(rank, domain);
  const entries = [...open].map((entry) => entry.filter((n) => n !== undefined).join("."));
  return { open: entries.slice(-MOST_OPEN).join(",") };
}

function roundBadges(job, marks) {
  const kinds = job.iteration > 1
    ? [["gained", "success", "new"], ["dropped", "failure", "dropped"], ["left_out", "plain", "left out before"]]
    : [];
  const sets = kinds.map(([name]) => fromRanges(marks[name], job.number_of_hits));
  return (hit) => kinds.map(([, kind, text], i) =>
    sets[i].has(hit.index) && h(`span.badge.${kind}`, {}, text));
}

export function hitTable(job, overview, view, filters, ticks, inclusionRule) {
  const scan = job.algo === "hmmscan";
  const [body, chips, messages] = [h("tbody"), h("div.row.chips"), h("div")];
  const [range, pages] = [h("small", { role: "status" }), pager(view)];
  const badges = roundBadges(job, overview.round);
  const rows = new Map(); // by rank: the hit, its row, and its alignments if it is open
  const table = { passing: 0 };

  // Heading, key to sort by, first order, class.
  const columns = [
    [job.algo === "jackhmmer" ? "Use" : "Tick"],
    [scan ? "Family" : "Target", "name", "asc"],
    ["Description", "description", "asc", "wide"],
    overview.has_species && ["Species", "species", "asc", "wide"],
    ["On the query", null, null, "wide"],
    ["Domains", "domains", "desc", "number wide"],
    ["Score", "score", "desc", "number"],
    ["E-value", "rank", "asc", "number"],
  ].filter(Boolean);
  const headings = columns.map(([title, sort, first, kind]) => {
    const reversed = () => (view.order === "asc" ? "desc" : "asc");
    const onclick = () => view.change({ sort, order: view.sort === sort ? reversed() : first, page: 1 });
    return h("th", { class: kind, scope: "col" }, sort ? h("button", { onclick }, title) : title);
  });
  const spanning = (kind, ...content) =>
    h(`tr.${kind}`, {}, h("td", { colspan: columns.length }, content));

  function row(hit) {
    const { index, metadata: { identifier, description, species } } = hit;
    const onclick = () => view.change(opening(view, index, !opened(view).has(index)), { minor: true });
    const element = h(hit.is_included ? "tr.hit" : "tr.hit.below", {},
      h("td.tick", {}, ticks.checkbox(hit)),
      h("td.name", {},
        h("button.opener", { "aria-expanded": false, "data-key": `open ${index}`, onclick }, identifier),
        badges(hit),
        h("small.compact", {}, description)),
      h("td.description.wide", { title: description }, h("span", {}, description)),
      overview.has_species && h("td.species.wide", { title: species }, h("span", {}, species)),
      h("td.wide", {}, track(hit, job.query_length)),
      h("td.number.wide", {}, hit.nreported),
      h("td.number", {}, hit.score.toFixed(1)),
      h("td.number", {}, evalue(hit.evalue)));
    rows.set(index, { hit, element });
    return element;
  }

  /** The threshold is a line only in rank order; in any order, hits below it are greyed. */
  function drawRows(hits) {
    const inRankOrder = view.sort === "rank" && view.order === "asc";
    const firstBelow = inRankOrder && hits.find((hit) => !hit.is_included);
    const line = spanning("threshold", `Inclusion threshold: ${inclusionRule}. The hits below miss it.`);
    rows.clear();
    show(body, hits.length
      ? hits.map((hit) => [hit === firstBelow && line, row(hit)])
      : spanning("none", h("p.empty", {}, "No hit matches the filter.")));
  }

  function openRow(entry, domain) {
    const content = h("div.alignments", {}, "Loading…");
    entry.element.after((entry.details = spanning("details", h("p", {}, entry.hit.metadata.description), content)));
    entry.domain = domain;
    entry.drawn = reporting(content, async () => {
      const { domains } = await get(`/result/${job.id}/domains`, { index: entry.hit.index });
      return content.isConnected && alignments(content, entry.hit, domains, scan, domain);
    })();
  }

  function followOpen() {
    const open = opened(view);
    for (const [rank, entry] of rows) {
      entry.element.querySelector(".opener").setAttribute("aria-expanded", open.has(rank));
      if (!open.has(rank) || open.get(rank) !== entry.domain) entry.details = entry.details?.remove();
      if (open.has(rank) && !entry.details) openRow(entry, open.get(rank));
    }
    return Promise.all([...rows.values()].map((entry) => entry.drawn));
  }

  /** While architectures are still being found, hits keep arriving. */
  table.load = latestOnly(async (isLatest) => {
    const { page, sort, order, size: page_size } = view;
    for (let status, drawn, wait = 0; status !== "SUCCESS" && isLatest(); wait = 1) {
      const query = { ...filters(), page, page_size, sort, order, partial: true, wait };
      const reply = await get(`/result/${job.id}`, query);
      if (!isLatest()) return;
      ({ status, hit_count: table.passing } = reply);
      const last = Math.max(reply.page_count, 1), { hits, stats } = reply.result;
      if (page > last && status === "SUCCESS") return view.change({ page: last }, { minor: true });
      range.textContent = rangeShown((page - 1) * page_size, hits.length, table.passing)
        + (status === "SUCCESS" ? "" : " so far");
      pages.update(last);
      table.onstats(stats);
      if (drawn !== (drawn = String(hits.map((hit) => hit.index)))) drawRows(hits);
      await followOpen();
    }
  });

  /** Go to the hit that was opened last, or to that domain of it. */
  table.showOpen = async () => {
    const entry = rows.get([...opened(view).keys()].at(-1));
    if (!entry) return;
    const section = await entry.drawn;
    (section || entry.element.querySelector(".opener")).focus({ preventScroll: true });
    (section || entry.element).scrollIntoView({ block: section ? "center" : "start" });
  };

  /** Open a hit, or one domain of it, wherever the table stands. */
  table.reveal = async (rank, domain) => {
    const page = Math.floor(rank / view.size) + 1;
    const place = rows.has(rank) ? {} : { ...UNFILTERED, sort: "rank", order: "asc", page };
    await view.change({ ...place, ...opening(view, rank, true, domain) });
    await table.showOpen();
  };

  function followView() {
    columns.forEach(([, sort], i) => {
      if (sort === view.sort) headings[i].setAttribute("aria-sort", `${view.order}ending`);
      else headings[i].removeAttribute("aria-sort");
    });
    show(chips, [["taxon", "clade"], ["architecture", "group"]].map(([name, label]) =>
      Boolean(view[name])
        && chip(view[label] || view[name], () => view.change({ [name]: "", [label]: "", page: 1 }))));
    return table.load();
  }
  table.start = reporting(messages, followView);
  view.watch([...FILTERS, "page", "size", "sort", "order"], table.start);
  view.watch(["open"], followOpen);

  table.element = h("div", {},
    ticks.element,
    h("div.toolbar", {},
      filterBox(view, "Filter by name or description"),
      viewSelect(view, "only", "Hits to show", [
        ["", "All hits"],
        ["included", "Included hits"],
        ...(job.iteration > 1 ? [["gained", "Gained hits"], ["dropped", "Dropped hits"]] : []),
      ]),
      viewSelect(view, "size", "Hits on a page", PAGE_SIZES.map((n) => [n, `${whole(n)} a page`])),
      range, pages.above),
    chips, messages,
    h("table.hits", {}, h("thead", {}, h("tr", {}, headings)), body),
    pages.below);
  return table;
}
