// A hit's domains, each with its alignment wrapped to the width at hand.

import { evalue, h, percent, show } from "./dom.js";

const GROUPS = {
  hydrophobic: "AILMFWVC", positive: "KR", negative: "DE", polar: "NQST",
  aromatic: "HY", glycine: "G", proline: "P",
};
const GROUP_OF = Object.fromEntries(
  Object.entries(GROUPS).flatMap(([group, letters]) => [...letters].map((each) => [each, group])));
const MARGIN_COLUMNS = 21; // the label and the two coordinates

const residues = (text) => text.replace(/[-.]/g, "").length;

/** Residues are coloured by chemistry where the match line calls them identical or similar. */
function coloured(letters, matches) {
  return [...letters].map((letter, i) => {
    const group = matches[i] !== " " && GROUP_OF[letter.toUpperCase()];
    return group ? h(`span.${group}`, {}, letter) : letter;
  });
}

function shaded(posteriors) {
  const level = (symbol) => (symbol === "*" ? 3 : symbol >= "8" ? 2 : symbol >= "5" ? 1 : 0);
  return [...posteriors].map((symbol) =>
    symbol === "." ? symbol : h(`span.posterior${level(symbol)}`, {}, symbol));
}

function blocks(display, width, scan) {
  const next = { model: display.hmmfrom, aseq: display.sqfrom };
  const line = (label, content, from = "", to = "") => h("div", {},
    h("span.margin", {}, `${label.padEnd(7)}${String(from).padStart(6)} `),
    content,
    h("span.margin", {}, ` ${to}`));
  const all = [];
  for (let start = 0; start < display.n; start += width) {
    const cut = (name) => display[name].slice(start, start + width);
    const side = (label, name) => {
      const from = next[name];
      next[name] += residues(cut(name));
      const ends = next[name] > from ? [from, next[name] - 1] : ["-", "-"];
      return line(label, coloured(cut(name), cut("mline")), ...ends);
    };
    all.push(h("div.block", {},
      side(scan ? "Family" : "Query", "model"),
      line("", cut("mline")),
      side(scan ? "Query" : "Target", "aseq"),
      line("PP", shaded(cut("ppline")))));
  }
  return all;
}

function facts(domain, scan) {
  const { hmmfrom, hmmto, m, sqfrom, sqto, l, ...shown } = domain.alignment_display;
  const pairs = [
    [scan ? "Family" : "Query", `${hmmfrom}–${hmmto} of ${m}`],
    [scan ? "Query" : "Target", `${sqfrom}–${sqto} of ${l}`],
    ["Envelope", `${domain.ienv}–${domain.jenv}`],
    ["Score", domain.bitscore.toFixed(1)],
    ["Bias", (domain.dombias / Math.LN2).toFixed(1)],
    ["Independent E", evalue(domain.ievalue)],
    ["Conditional E", evalue(domain.cevalue)],
    ["Identity", percent(shown.column_identity)],
    ["Similarity", percent(shown.column_similarity)],
  ];
  return h("dl.facts", {}, pairs.map(([term, value]) =>
    h("div", {}, h("dt", {}, term), h("dd", {}, value))));
}

function columnsThatFit(container) {
  const probe = h("div.block", {}, h("span", {}, "M".repeat(10)));
  container.append(probe);
  const fit = probe.clientWidth / (probe.firstChild.getBoundingClientRect().width / 10);
  probe.remove();
  return Math.max(10, 10 * Math.floor((fit - MARGIN_COLUMNS) / 10));
}

/** `wanted` counts reported domains from 0. Returns that one's section. */
export function alignments(container, hit, domains, scan, wanted) {
  const reported = domains.filter((domain) => domain.is_reported);
  const shown = reported.length ? reported : [domains[hit.best_domain]];
  const title = (domain, i) => h("h3", {},
    reported.length
      ? `Domain ${i + 1} of ${shown.length}`
      : "No domain passes the reporting threshold. The best one:",
    !domain.is_included && h("span.badge", {}, "not included"),
    domain.outcompeted && h("span.badge", {}, "overlaps a better domain"));
  const sections = shown.map((_, i) =>
    h("section", { tabindex: -1, class: i === wanted && shown.length > 1 && "wanted" }));
  const draw = () => shown.forEach((domain, i) => show(sections[i],
    title(domain, i), facts(domain, scan), blocks(domain.alignment_display, width, scan)));
  let width = columnsThatFit(container);
  draw();
  show(container, sections,
    h("small", {}, "PP is the posterior probability of each aligned residue, in tenths; * is over 0.95. ",
      "Identity and similarity are shares of all columns, gaps included."));
  new ResizeObserver(() => requestAnimationFrame(() => {
    if (container.clientWidth && width !== (width = columnsThatFit(container))) draw();
  })).observe(container);
  return sections[wanted];
}
