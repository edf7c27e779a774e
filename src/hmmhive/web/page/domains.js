// A scan's domains in the order of the query: first those of its architecture, then the others.

import { card, count, evalue, h, table, tool, whole } from "./dom.js";
import { wins } from "./figures.js";

function verdict({ included, outcompeted }) {
  if (!included) return h("span.badge.below", {}, "not included");
  return outcompeted ? h("span.badge", {}, "overlapped") : h("span.badge.success", {}, "included");
}

export function domainTable(domains, reveal) {
  const opener = ({ name, start, end, index, number }) =>
    tool(name, () => reveal(index, number), { "aria-label": `${name} at ${start}–${end}` });
  const element = table([
    ["Family", opener, "name"],
    ["Accession", (domain) => domain.accession, "wide"],
    ["Description", (domain) => domain.description, "wide"],
    ["Envelope", ({ start, end }) => `${start}–${end}`, "number"],
    ["Aligned", (domain) => `${domain.sequence_from}–${domain.sequence_to}`, "number wide"],
    ["In the family", (d) => `${d.profile_from}–${d.profile_to} of ${d.profile_length}`, "number wide"],
    ["Score", (domain) => domain.score.toFixed(1), "number wide"],
    ["E-value", (domain) => evalue(domain.ievalue), "number"],
    ["Verdict", verdict],
  ], domains.toSorted((a, b) => wins(b) - wins(a)));
  element.classList.add("domains", "bounded");
  const included = domains.filter((domain) => domain.included).length;
  return card(`${count(domains.length, "domain")}, ${whole(included)} included`, element);
}
