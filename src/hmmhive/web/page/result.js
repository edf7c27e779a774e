// One query's result: its views above the table of hits, and the downloads.

import { addressView, jobLink } from "./address.js";
import { get } from "./api.js";
import { architectureGroups, queryDomains } from "./architectures.js";
import { moveFocus } from "./controls.js";
import { card, count, h, show, warning, whole } from "./dom.js";
import { domainTable } from "./domains.js";
import { downloadsMenu } from "./downloads.js";
import { architectureFigure, depthFigure, histogramFigure, legend } from "./figures.js";
import { hitTable, PAGE_SIZES } from "./hits.js";
import { lostHits } from "./rounds.js";
import { hitTicks } from "./ticks.js";
import { taxonTree } from "./tree.js";
import { LABELS } from "./words.js";

// `clade` and `group` are what the page calls the chosen `taxon` and `architecture`.
const VIEW = {
  tab: ["overview", "taxonomy", "architectures"],
  filter: "",
  only: ["", "included", "gained", "dropped"],
  taxon: "",
  clade: "",
  architecture: "",
  group: "",
  profiles: "",
  sort: ["rank", "name", "description", "species", "score", "domains"],
  order: ["asc", "desc"],
  page: 1,
  size: PAGE_SIZES,
  open: "",
};
const SUBSETS = { included: "included", gained: "newly_included", dropped: "no_longer_included" };

/** For hits, and for domains. */
function inclusionRules(job) {
  if (job.threshold === "evalue") return [`E-value ≤ ${job.incE}`, `conditional E-value ≤ ${job.incdomE}`];
  if (job.threshold === "bitscore") return [job.incT, job.incdomT].map((bits) => `score ≥ ${bits} bits`);
  return Array(2).fill(`the profile’s own ${LABELS[job.threshold].toLowerCase()}`);
}

function aboutInclusion(job) {
  const [hits, domains] = inclusionRules(job);
  return h("p.about", {},
    h("strong", {}, "Included"), ` hits are strong enough to be taken for true relatives: ${hits}`,
    hits !== domains && `, and for their domains ${domains}`,
    ". The rest are shown for you to judge.",
    job.algo !== "hmmscan" && " Alignments and FASTA files hold included or ticked hits.",
    job.iteration > 1 && " Gained, dropped and lost compare with the included hits of the round before.");
}

/** Each panel is made when it is first opened. */
function tabs(view, panels) {
  const made = new Map();
  const holder = h("div", { id: "panel", role: panels.length > 1 && "tabpanel" });
  const buttons = panels.map(([tab, title]) =>
    h("button", { role: "tab", "aria-controls": "panel", onclick: () => view.change({ tab }) }, title));
  function follow() {
    const [tab, title, make] = panels.find(([name]) => name === view.tab) ?? panels[0];
    if (!made.has(tab)) holder.append(made.set(tab, make()).get(tab));
    for (const [name, panel] of made) panel.hidden = name !== tab;
    panels.forEach(([name], i) => buttons[i].setAttribute("aria-selected", name === tab));
    holder.setAttribute("aria-label", title);
  }
  view.watch(["tab"], follow);
  follow();
  const onkeydown = (event) => moveFocus(event, buttons, "ArrowLeft", "ArrowRight");
  return [panels.length > 1 && h("div.tabs", { role: "tablist", onkeydown }, buttons), holder];
}

function figures(job, overview, reveal) {
  const scan = job.algo === "hmmscan";
  const figure = (title, key, drawing) =>
    h("section.card", {}, h("div.row.spread", {}, h("h2", {}, title), key), drawing);
  return h("div.figures", {},
    scan
      ? figure("Domain architecture", null, architectureFigure(overview.domains, job.query_length, reveal))
      : figure("Where hits fall on the query", legend(), depthFigure(overview.depth)),
    figure("Hits by E-value", scan && legend(), histogramFigure(overview.histogram)));
}

export async function resultView(container, job, { mayChange, actions, messages }) {
  const [overview, databases] = await Promise.all([get(`/result/${job.id}/overview`), get("/search/databases")]);
  const scan = job.algo === "hmmscan";
  const profiles = scan ? [] : databases.filter((database) => database.type === "hmm");
  const view = addressView(VIEW, jobLink(job.id));
  const filters = () => ({
    filter: view.filter,
    only: SUBSETS[view.only],
    taxon: view.taxon,
    architecture: view.architecture,
    profiles: view.architecture && view.profiles,
  });
  const ticks = hitTicks(job, overview, view, filters, mayChange);
  const hits = hitTable(job, overview, view, filters, ticks, inclusionRules(job)[0]);
  const [searched, capped] = [h("small"), h("div")];
  hits.onstats = (stats) => {
    const targets = scan ? count(stats.nmodels, "profile") : count(stats.nseqs, "sequence");
    show(searched, `${targets} searched in ${stats.elapsed.toFixed(2)} s`);
    show(capped, stats.capped && warning(`Only the best ${count(stats.nhits, "hit")} were kept, as asked.`));
  };

  function scopes() {
    const order = { sort: view.sort, order: view.order };
    const ticked = ticks.size() > 0 && [`The ${count(ticks.size(), "hit")} ticked`, { ranks: ticks.ranges(), ...order }];
    return [
      ticks.areChanged() && ticked,
      Object.values(filters()).some(Boolean) && [`The ${count(hits.passing, "hit")} shown`, { ...filters(), ...order }],
      [`All ${count(job.number_of_hits, "hit")}`, order],
      !ticks.areChanged() && ticked,
    ].filter(Boolean);
  }

  const panels = [
    ["overview", "Overview", () => figures(job, overview, hits.reveal)],
    overview.has_species && ["taxonomy", "Taxonomy", () => taxonTree(job, view, filters)],
    profiles.length > 0 && ["architectures", "Architectures", () => architectureGroups(job, view, filters, profiles)],
  ].filter(Boolean);
  const noHits = () => card(null, h("p.empty", {},
    h("strong", {}, "No hits."), " Looser thresholds or another database may find distant relatives.",
    h("br"), searched));
  show(container,
    capped,
    overview.round && lostHits(overview.round),
    profiles.length > 0 && job.input_type === "sequence" && queryDomains(job, view, profiles),
    job.number_of_hits === 0 ? noHits() : [
      tabs(view, panels),
      overview.domains.length > 0 && domainTable(overview.domains, hits.reveal),
      h("section.card", {},
        h("div.row.spread", {},
          h("h2", {}, `${count(job.number_of_hits, "hit")}, ${whole(job.number_of_included)} included`),
          searched),
        aboutInclusion(job),
        hits.element),
    ]);
  hits.start().then(hits.showOpen);
  show(actions, await downloadsMenu(job.id, "Download", scopes, messages));
}
