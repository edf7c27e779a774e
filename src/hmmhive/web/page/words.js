// The server's messages speak of flags, files and ids. The page says them in the form's words.

export const LABELS = {
  incE: "Include hits up to",
  incdomE: "Include domains up to",
  E: "Report hits up to",
  domE: "Report domains up to",
  incT: "Include hits from",
  incdomT: "Include domains from",
  T: "Report hits from",
  domT: "Report domains from",
  threshold: "Thresholds by",
  cut_ga: "Gathering cutoffs",
  cut_tc: "Trusted cutoffs",
  cut_nc: "Noise cutoffs",
  cut_fallback: "Use E-values for profiles without cutoffs",
  format: "Read the input as",
  mx: "Substitution matrix",
  popen: "Gap open",
  pextend: "Gap extend",
  min_profile_coverage: "Least profile coverage (0–1)",
  min_sequence_coverage: "Least sequence coverage (0–1)",
  max_hits: "Most hits",
  best: "Best hit for each protein",
  resolve_overlaps: "Resolve overlapping domains",
  no_self: "Leave out a protein’s hit to itself",
  taxa: "Only these taxa",
  exclude_taxa: "Not these taxa",
};

const ID = "[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}";
const FLAG = /(?<![\w'"-])(?:--([A-Za-z][\w-]*)|-([ET])\b)/g;
const REWORDINGS = [
  [/^query, line|(?<=\. )query, line/g, "Line"],
  [/^query: (?=is |holds |starts )/, "The input "],
  [/^query: its /, "The input’s "],
  [/^query[:,] /, ""],
  [/ \(record query\)/, ""],
  [/ \(--[\w-]+\)/g, ""],
  [new RegExp(`no job ${ID}`), "no such job"],
  [new RegExp(`job ${ID}`, "g"), "this job"],
  [/Give the query format as .*/, `To search each sequence, change “${LABELS.format}”.`],
  [/to drop its gaps, give its format as \w+/, `to drop its gaps, change “${LABELS.format}”`],
  [/, but its format is given as .*/, `. Change “${LABELS.format}”.`],
  [/Add --cut-fallback .*/, `Tick “${LABELS.cut_fallback}”.`],
  [/(needs profiles, but both sides are sequences)\. Drop it/, `$1. Change “${LABELS.threshold}”`],
  [/an iterative search takes one query, not (\S+)\./, "rounds need one query, and there are $1."],
];

function withoutFlags(sentence, index) {
  let unknown = false;
  const text = sentence.replace(FLAG, (_, long, short) => {
    const label = LABELS[(long ?? short).replaceAll("-", "_")];
    unknown ||= !label;
    return label ? `“${label}”` : "a setting of the server";
  });
  return unknown && index > 0 ? "" : text;
}

export function inFormWords(message) {
  return REWORDINGS.reduce((text, [from, to]) => text.replace(from, to), message)
    .split(/(?<=\. )/).map(withoutFlags).join("").trim()
    .replace(/^(an?|th[ei]\w*|no\w*|you|query|rounds?|database|dropped|to|taxon)\b/, (word) =>
      word[0].toUpperCase() + word.slice(1));
}
