// Thresholds, scoring and filters. An empty box leaves the server's default, which it shows.

import { field, h, select } from "./dom.js";

const MATRICES = [
  "BLOSUM62", "BLOSUM45", "BLOSUM50", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM120", "PAM240",
];

export function optionsPanel(changed) {
  const number = (label, name, placeholder) =>
    field(label, h("input", { name, type: "number", step: "any", placeholder }));
  const choice = (label, name, choices) => field(label, select({ name }, choices));
  const flag = (label, name) =>
    h("label.check", {}, h("input", { name, type: "checkbox" }), label);
  const group = (...fields) => h("div.fields", {}, fields);

  const byEvalue = group(
    number("Include hits up to", "incE", "0.01"),
    number("Include domains up to", "incdomE", "0.03"),
    number("Report hits up to", "E", "1"),
    number("Report domains up to", "domE", "1"));
  const byScore = group(
    number("Include hits from", "incT", "25"),
    number("Include domains from", "incdomT", "22"),
    number("Report hits from", "T", "7"),
    number("Report domains from", "domT", "5"));
  const scoring = group(
    choice("Substitution matrix", "mx", MATRICES.map((name) => [name, name])),
    number("Gap open", "popen", "0.02"),
    number("Gap extend", "pextend", "0.4"));
  const filters = h("div.stack", {},
    group(
      number("Least profile coverage (0–1)", "min_profile_coverage", "any"),
      number("Least sequence coverage (0–1)", "min_sequence_coverage", "any"),
      number("Most hits", "max_hits", "all")),
    h("div.row", {},
      flag("Best hit for each protein", "best"),
      flag("Resolve overlapping domains", "resolve_overlaps")));
  const element = h("details.options", { onchange: changed },
    h("summary", {}, "Thresholds and options"),
    h("div.stack", {},
      group(
        choice("Thresholds by", "threshold", [
          ["evalue", "E-value"],
          ["bitscore", "Bit score"],
          ["cut_ga", "The profiles’ gathering cutoffs"],
        ]),
        choice("Read the input as", "format", [
          ["", "Whatever it looks like"],
          ["fasta", "Separate sequences (FASTA)"],
          ["afa", "One alignment (aligned FASTA)"],
          ["a3m", "One alignment (A3M)"],
        ])),
      byEvalue, byScore, scoring, filters));
  const controls = [...element.querySelectorAll("[name]")];
  const threshold = controls.find((control) => control.name === "threshold");

  function valueOf(control) {
    if (control.closest("[hidden]") || control.value === "") return null;
    if (control.type === "checkbox") return control.checked || null;
    return control.type === "number" ? control.valueAsNumber : control.value;
  }

  return {
    element,
    values: () => Object.fromEntries(
      controls.map((control) => [control.name, valueOf(control)]).filter(([, v]) => v !== null)),
    adapt({ scan, iterates }) {
      byEvalue.hidden = threshold.value !== "evalue";
      byScore.hidden = threshold.value !== "bitscore";
      scoring.hidden = scan;
      filters.hidden = iterates;
    },
    restore(job) {
      for (const control of controls) {
        const value = job[control.name];
        if (control.type === "checkbox") control.checked = Boolean(value);
        else if (value != null && String(value) !== control.placeholder) control.value = value;
      }
    },
  };
}
