// Thresholds, scoring and filters. An empty box leaves the server's default, which it shows.

import { ApiError } from "./api.js";
import { chip, field, h, select, show } from "./dom.js";
import { LABELS } from "./words.js";

const MATRICES = [
  "BLOSUM62", "BLOSUM45", "BLOSUM50", "BLOSUM80", "BLOSUM90", "PAM30", "PAM70", "PAM120", "PAM240",
];
const CUTOFFS = ["cut_ga", "cut_tc", "cut_nc"];
// What a script may have set, and the form has no control for.
const OTHERS = [
  "max", "F1", "F2", "F3", "nobias", "nonull2", "Z", "domZ", "seed", "EmL", "EmN", "EvL", "EvN",
  "EfL", "EfN", "Eft", "per_source", "best_per_source", "overlap", "cutoffs", "clans",
];

/** As people write numbers: 0,001 and 1×10^-3 are 0.001, and 80% is 0.8. */
function readNumber({ name, value }) {
  const refuse = (why) => {
    throw new ApiError(422, `“${LABELS[name]}” ${why}`, name);
  };
  const isCount = name === "max_hits";
  let text = value.replace(/\s/g, "").replace(/[−–]/g, "-").replace(/^10\^/, "1e").replace(/[x×*]10\^?/i, "e");
  if (isCount) text = text.replace(/[,.'’](?=\d{3}\b)/g, "");
  if (/^[1-9]\d{0,2},\d{3}$/.test(text)) {
    refuse(`could mean ${text.replace(",", "")} or ${text.replace(",", ".")}. Write one of those.`);
  }
  const [, digits, percent] = text.replace(",", ".").match(/^([-+]?[\d.]+(?:e[-+]?\d+)?)(%?)$/i) ?? [];
  const number = Number(digits) / (percent ? 100 : 1);
  if (isCount && !Number.isSafeInteger(number)) refuse("must be a whole number.");
  if (!Number.isFinite(number)) refuse("must be a number, such as 0.001 or 1e-3.");
  return number;
}

export function optionsPanel(changed) {
  const number = (name, placeholder) =>
    field(LABELS[name], h("input", { name, placeholder, autocomplete: "off", spellcheck: "false" }));
  const choice = (name, choices) => field(LABELS[name], select({ name }, choices));
  const flag = (name) => h("label.check", {}, h("input", { name, type: "checkbox" }), LABELS[name]);
  const group = (...fields) => h("div.fields", {}, fields);

  const byEvalue = group(number("incE", "0.01"), number("incdomE", "0.03"), number("E", "1"), number("domE", "1"));
  const byScore = group(number("incT", "25"), number("incdomT", "22"), number("T", "7"), number("domT", "5"));
  const fallback = flag("cut_fallback"), noSelf = flag("no_self");
  const scoring = group(
    choice("mx", MATRICES.map((name) => [name, name])), number("popen", "0.02"), number("pextend", "0.4"));
  const filters = h("div.stack", {},
    group(number("min_profile_coverage", "any"), number("min_sequence_coverage", "any"), number("max_hits", "all")),
    h("div.row", {}, flag("best"), flag("resolve_overlaps"), noSelf));
  const [inForce, extras] = [h("small.changed"), h("div.row.chips")];
  const panel = h("details.options", { oninput: changed },
    h("summary", {}, "Thresholds and options"),
    h("div.stack", {},
      h("p.about", {}, "Reported hits are listed. Included ones are also taken for true relatives, and go into alignments and the next round."),
      group(
        choice("threshold", [
          ["evalue", "E-value"], ["bitscore", "Bit score"], ...CUTOFFS.map((name) => [name, LABELS[name]]),
        ]),
        choice("format", [
          ["", "Whatever it looks like"],
          ["fasta", "Separate sequences (FASTA)"],
          ["afa", "One alignment (aligned FASTA)"],
          ["a3m", "One alignment (A3M)"],
          ["phylip", "One alignment (PHYLIP)"],
        ])),
      fallback, byEvalue, byScore, scoring, filters));
  const controls = Object.fromEntries([...panel.querySelectorAll("[name]")].map((each) => [each.name, each]));
  let others = {};

  const typed = (control) => (control.type === "checkbox" ? control.checked : control.value.trim());
  const isSet = (control) =>
    !control.closest("[hidden]") && (control.options ? control.selectedIndex > 0 : typed(control));
  const valueOf = (control) => (control.type === "text" ? readNumber(control) : typed(control));

  function describe(control) {
    const label = LABELS[control.name];
    if (control.type === "checkbox") return label;
    try {
      return `${label}: ${control.selectedOptions?.[0].text ?? valueOf(control)}`;
    } catch {
      return `${label}: ?`;
    }
  }

  function adapt({ scan, iterates }) {
    const threshold = controls.threshold.value;
    fallback.hidden = !CUTOFFS.includes(threshold);
    byEvalue.hidden = threshold !== "evalue" && (fallback.hidden || !controls.cut_fallback.checked);
    byScore.hidden = threshold !== "bitscore";
    scoring.hidden = noSelf.hidden = scan;
    filters.hidden = iterates;
    show(inForce, Object.values(controls).filter(isSet).map(describe).join(" · "));
    show(extras, Object.entries(others).map(([name, value]) =>
      chip(value === true || String(value).length > 20 ? name : `${name} ${value}`, () => {
        delete others[name];
        changed();
      })));
  }

  function restore(draft) {
    others = draft.others;
    for (const [name, control] of Object.entries(controls)) {
      const value = draft.typed[name];
      if (control.type === "checkbox") control.checked = Boolean(value);
      else if (value != null && String(value) !== control.placeholder) control.value = value;
      if (control.selectedIndex < 0) { // a format that only a script can name
        control.append(h("option", { value }, value));
        control.value = value;
      }
    }
    panel.open = draft.open ?? Object.values(controls).some(isSet);
  }

  return {
    element: h("div", {}, panel, inForce, extras),
    adapt,
    restore,
    restoreJob: (job) => restore({
      typed: job,
      others: Object.fromEntries(OTHERS.map((name) => [name, job[name]]).filter(([, v]) => v != null && v !== false)),
    }),
    draft: () => ({
      typed: Object.fromEntries(Object.values(controls).map((each) => [each.name, typed(each)])),
      others,
      open: panel.open,
    }),
    /** Throws an ApiError for a number that cannot be read. */
    values: () => ({
      ...others,
      ...Object.fromEntries(Object.values(controls).filter(isSet).map((each) => [each.name, valueOf(each)])),
    }),
    /** Whether it has that control, which it then shows. */
    focus(name) {
      if (!controls[name]) return false;
      panel.open = true;
      controls[name].focus();
      return true;
    },
  };
}
