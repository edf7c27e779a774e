// One query's result: the figures above the table of hits, and the downloads.

import { get } from "./api.js";
import { card, count, h, show, warning, whole } from "./dom.js";
import { architectureFigure, depthFigure, histogramFigure, legend } from "./figures.js";
import { hitTable } from "./hits.js";

export async function downloadsMenu(id, incomplete = false) {
  const query = `compress=false&finished_only=${incomplete}`;
  const links = (await get(`/download/${id}`)).map(({ format, name, description }) =>
    h("a", { href: `/api/v1/download/${id}/${format}?${query}`, download: true },
      h("strong", {}, name), h("small", {}, description)));
  const summary = h("summary.button.primary", {}, incomplete ? "Download finished" : "Download");
  const menu = h("details.menu", {}, summary, h("div", {}, links));
  document.addEventListener("click", ({ target }) => {
    if (!summary.contains(target)) menu.open = false;
  });
  menu.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    menu.open = false;
    summary.focus();
  });
  return menu;
}

function inclusionRule(job) {
  if (job.threshold === "evalue") return `E-value ≤ ${job.incE}`;
  return job.threshold === "bitscore" ? `score ≥ ${job.incT} bits` : `${job.threshold} cutoffs`;
}

function lostHits(names, total) {
  const more = total > names.length && ` and ${whole(total - names.length)} more`;
  return h("details.notice.warning", {},
    h("summary", {}, `${count(total, "hit")} of the round before ${total > 1 ? "are" : "is"} lost`),
    h("p.name", {}, names.join(", "), more));
}

export async function resultView(container, job) {
  const hits = hitTable(job, inclusionRule(job));
  const [stats, overview] = await Promise.all([hits.load(), get(`/result/${job.id}/overview`)]);
  const scan = job.algo === "hmmscan";
  const searched = scan ? count(stats.nmodels, "profile") : count(stats.nseqs, "sequence");
  const lost = stats.nlost > 0 && lostHits(overview.lost, stats.nlost);
  if (!stats.nhits) {
    const advice = "Looser thresholds or another database may find distant relatives.";
    return show(container, lost, card(null, h("p.empty", {},
      h("strong", {}, `No hits among ${searched}.`), h("br"), advice)));
  }
  const figure = (title, key, drawing) =>
    h("section.card", {}, h("div.row.spread", {}, h("h2", {}, title), key), drawing);
  const onQuery = scan
    ? figure("Domain architecture", null,
      architectureFigure(overview.architecture, job.query_length, hits.reveal))
    : figure("Where hits fall on the query", legend(), depthFigure(overview.depth));
  show(container,
    stats.capped && warning(`Only the best ${count(stats.nhits, "hit")} were kept, as asked.`),
    lost,
    h("div.figures", {}, onQuery,
      figure("Hits by E-value", scan && legend(), histogramFigure(overview.histogram))),
    h("section.card", {},
      h("div.row.spread", {},
        h("h2", {}, `${count(stats.nhits, "hit")}, ${whole(stats.nincluded)} included`),
        h("small", {}, `${searched} searched in ${stats.elapsed.toFixed(2)} s`)),
      hits.element));
}
