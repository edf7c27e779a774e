// The table of hits. The server sorts, filters and pages, so its size does not matter here.

import { alignments } from "./alignment.js";
import { get } from "./api.js";
import { debounced, evalue, h, pager, problem, select, show, whole } from "./dom.js";
import { track } from "./figures.js";
import { hitChoice } from "./rounds.js";

export function hitTable(job, inclusionRule) {
  const scan = job.algo === "hmmscan";
  const choice = job.algo === "jackhmmer" && hitChoice(job);
  const view = { page: 1, page_size: 50, sort: "rank", order: "asc", filter: "", only: "" };
  const [body, message, range] = [h("tbody"), h("div"), h("small", { role: "status" })];
  let latest = 0;

  // Heading, key to sort by, first order, class.
  const columns = [
    choice && ["Use"],
    [scan ? "Family" : "Target", "name", "asc"],
    ["Description", "description", "asc", "wide"],
    ["On the query", null, null, "wide"],
    ["Domains", "domains", "desc", "number wide"],
    ["Score", "score", "desc", "number"],
    ["E-value", "rank", "asc", "number"],
  ].filter(Boolean);
  const headings = columns.map(([title, sort, first, kind]) => {
    const reversed = () => (view.order === "asc" ? "desc" : "asc");
    const onclick = () => change({ sort, order: view.sort === sort ? reversed() : first });
    return h("th", { class: kind, scope: "col" }, sort ? h("button", { onclick }, title) : title);
  });
  const spanning = (kind, ...content) =>
    h(`tr.${kind}`, {}, h("td", { colspan: columns.length }, content));

  function row(hit) {
    const { identifier, description } = hit.metadata;
    const opener = h("button.opener", { "aria-expanded": false, onclick: toggle }, identifier);
    const element = h(hit.is_included ? "tr.hit" : "tr.hit.below", { "data-index": hit.index },
      choice && h("td.tick", {}, choice.checkbox(hit)),
      h("td.name", {}, opener,
        hit.is_new && job.iteration > 1 && h("span.badge.success", {}, "new"),
        hit.is_dropped && h("span.badge.failure", {}, "dropped"),
        h("small.compact", {}, description)),
      h("td.description.wide", { title: description }, h("span", {}, description)),
      h("td.wide", {}, track(hit.query_spans, job.query_length)),
      h("td.number.wide", {}, hit.nreported),
      h("td.number", {}, hit.score.toFixed(1)),
      h("td.number", {}, evalue(hit.evalue)));
    let details;
    async function toggle() {
      opener.setAttribute("aria-expanded", !details);
      if (details) return (details = details.remove());
      const content = h("div.alignments", {}, "Loading…");
      element.after((details = spanning("details", content)));
      await get(`/result/${job.id}/domains`, { index: hit.index }).then(
        ({ domains }) => alignments(content, hit, domains, scan),
        (error) => show(content, problem(error.message)));
    }
    return element;
  }

  /** The threshold is a line only in rank order; in any order, hits below it are greyed. */
  function rows(hits) {
    const inRankOrder = view.sort === "rank" && view.order === "asc";
    const firstBelow = inRankOrder && hits.find((hit) => !hit.is_included);
    const line = spanning("threshold", `Inclusion threshold: ${inclusionRule}. The hits below miss it.`);
    if (!hits.length) return spanning("none", h("p.empty", {}, "No hit matches the filter."));
    return hits.map((hit) => [hit === firstBelow && line, row(hit)]);
  }

  async function load() {
    const mine = ++latest;
    const { result, page_count, hit_count } = await get(`/result/${job.id}`, view);
    if (mine !== latest) return result.stats;
    const first = (view.page - 1) * view.page_size;
    const last = first + result.hits.length;
    range.textContent = hit_count ? `${whole(first + 1)}–${whole(last)} of ${whole(hit_count)}` : "";
    columns.forEach(([, sort], i) => {
      if (sort === view.sort) headings[i].setAttribute("aria-sort", `${view.order}ending`);
      else headings[i].removeAttribute("aria-sort");
    });
    pages.update(view.page, page_count);
    show(body, rows(result.hits));
    show(message);
    return result.stats;
  }

  function change(changes) {
    Object.assign(view, { page: 1 }, changes);
    return load().catch((error) => show(message, problem(error.message)));
  }

  /** Open the hit of this rank, wherever the table stands. */
  async function reveal(index) {
    filter.value = only.value = "";
    const page = Math.floor(index / view.page_size) + 1;
    await change({ page, sort: "rank", order: "asc", filter: "", only: "" });
    const opener = body.querySelector(`[data-index="${index}"] .opener`);
    opener?.focus();
    opener?.click();
  }

  const pages = pager((page) => change({ page }));
  const filter = h("input", {
    type: "search",
    placeholder: "Filter by name or description",
    "aria-label": "Filter by name or description",
    maxlength: 200,
    oninput: debounced(() => change({ filter: filter.value }), 0.15),
  });
  const only = select({ "aria-label": "Hits to show", onchange: () => change({ only: only.value }) }, [
    ["", "All hits"],
    ["included", "Included hits"],
    ...(job.iteration > 1 ? [["gained", "Gained hits"], ["dropped", "Dropped hits"]] : []),
  ]);
  const size = select(
    { "aria-label": "Hits on a page", onchange: () => change({ page_size: Number(size.value) }) },
    [50, 250, 1000].map((number) => [number, `${whole(number)} a page`]));
  if (choice) choice.onreset = () => change({ page: view.page });

  const element = h("div", {},
    choice && choice.element,
    h("div.toolbar", {}, filter, only, size, range, pages),
    message,
    h("table.hits", {}, h("thead", {}, h("tr", {}, headings)), body));
  return { element, load, reveal };
}
