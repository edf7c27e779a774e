// Domain architectures: the query's own, and the hits grouped by theirs. Both come from scans
// that the server starts when it is asked.

import { get, latestOnly, poll } from "./api.js";
import { viewSelect } from "./controls.js";
import { card, count, evalue, h, redraw, reporting, show, tool, whole } from "./dom.js";
import { colourOf, placed } from "./figures.js";

const GROUPS_AT_ONCE = 20;

/** Such as `fn3 ×7, Pkinase`. */
function inShort(regions) {
  const runs = [];
  for (const { text } of regions) {
    if (runs.at(-1)?.[0] === text) runs.at(-1)[1]++;
    else runs.push([text, 1]);
  }
  return runs.map(([name, copies]) => (copies > 1 ? `${name} ×${copies}` : name)).join(", ") || "No domain";
}

/** A protein at its share of `scale` residues, with a line under what the query matched. */
function drawing({ length, regions, hits = [] }, scale) {
  const domain = ({ text, start, end, metadata: { accession, description, score } }) =>
    h(`span.region.${colourOf(text)}`, {
      title: `${text} (${accession}), ${start}–${end}, E-value ${evalue(score)}. ${description}`,
      style: placed(start, end, length),
    }, text);
  const label = regions.map(({ text, start, end }) => `${text} ${start}–${end}`).join(", ");
  return h("span.protein",
    { role: "img", "aria-label": label || "no domain", style: { width: `${(100 * length) / scale}%` } },
    regions.map(domain),
    hits.map(({ tstart, tend }) => h("span.match", { style: placed(tstart, tend, length) })));
}

const chosen = (view, profiles) => profiles.find(({ id }) => id === view.profiles) ?? profiles[0];

export function queryDomains(job, view, profiles) {
  const [content, source] = [h("div"), h("small")];
  const load = reporting(content, latestOnly((isLatest) => poll(async () => {
    const { id, name } = chosen(view, profiles);
    show(source, `Scanning with ${name}…`);
    const { annotations } = await get(`/architecture/${job.id}/annotations`, { profiles: id, wait: 5 });
    if (!isLatest() || !annotations) return !isLatest();
    const [own] = annotations;
    show(source, own.regions.length ? `${inShort(own.regions)}, by ${name}` : `None found in ${name}`);
    return show(content, drawing(own, own.length));
  })));
  view.watch(["profiles"], load);
  load();
  return h("section.card.own", {},
    h("div.row.spread", {}, h("h2", {}, "Domains of the query"), source), content);
}

export function architectureGroups(job, view, filters, profiles) {
  const [list, messages, progress] = [h("div.groups.bounded"), h("div"), h("small", { role: "status" })];
  let limit = GROUPS_AT_ONCE, groups = [], total = 0;

  function row({ count: hits, architecture }, scale) {
    const { accessions, graphics, sequence_accession: example } = architecture;
    const isChosen = accessions === view.architecture, names = inShort(graphics.regions);
    const onclick = () =>
      view.change({ architecture: isChosen ? "" : accessions, group: isChosen ? "" : names, page: 1 });
    return h("button.choose", { "aria-pressed": isChosen, "data-key": accessions, onclick },
      h("strong.number", {}, whole(hits)),
      h("span.name", {}, names, h("small", {}, `${count(graphics.length, "residue")} in ${example}`)),
      h("span", {}, drawing(graphics, scale)));
  }

  function more() {
    limit *= 5;
    load();
  }

  const draw = () => redraw(list, [groups, total, view.architecture], () => {
    const scale = Math.max(...groups.map((group) => group.architecture.graphics.length));
    return [
      groups.map((group) => row(group, scale)),
      total > groups.length && tool(`${whole(total - groups.length)} more…`, more, { "data-key": "more" }),
    ];
  });

  const load = reporting(messages, latestOnly((isLatest) => {
    let wait = 0;
    return poll(async () => {
      const reply = await get(`/architecture/${job.id}`, {
        ...filters(),
        architecture: "",
        profiles: chosen(view, profiles).id,
        page_size: Math.min(limit, 10_000),
        all_hits: true,
        partial: true,
        wait,
      });
      if (!isLatest()) return true;
      [groups, total, wait] = [reply.architectures, reply.group_count, 1];
      const done = reply.status === "SUCCESS";
      show(progress, done
        ? count(total, "architecture")
        : `Scanned ${whole(reply.scanned)} of ${count(reply.total, "hit")}…`);
      draw();
      return done || view.tab !== "architectures"; // the server stops when nobody asks
    });
  }));
  view.watch(["filter", "only", "taxon", "profiles", "tab"], () => view.tab === "architectures" && load());
  view.watch(["architecture"], draw);
  load();
  const choices = profiles.map(({ id, name }, i) => [i ? id : "", name]);
  return card(null,
    h("div.toolbar", {},
      h("p.about", {}, "Hits by their order of domains. A line marks what the query matched. Choose a group to see only its hits below."),
      progress,
      profiles.length > 1 && viewSelect(view, "profiles", "Profiles to scan with", choices)),
    messages, list);
}
