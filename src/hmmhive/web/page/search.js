// The form. The server reads the pasted text and says what it is; the form follows that.

import { databaseLink, jobLink, memory } from "./address.js";
import { ApiError, get, latestOnly, post } from "./api.js";
import { card, count, debounced, field, h, heading, problem, select, show, warning } from "./dom.js";
import { queryBox } from "./input.js";
import { optionsPanel } from "./options.js";
import { taxaOf, taxonPicker } from "./picker.js";
import { MAX_ROUNDS } from "./rounds.js";
import { LABELS } from "./words.js";

const KINDS = {
  sequence: ["protein sequence", "residue"],
  hmm: ["profile", "node"],
  msa: ["alignment", "consensus column"],
};
const CLADES = { taxa: "include_taxonomy", exclude_taxa: "exclude_taxonomy" };

function describeDatabase({ name, version, checksum, type, entries }) {
  const size = count(entries, type === "seq" ? "sequence" : "profile");
  return `${name}${version === checksum ? "" : ` ${version}`} (${size})`;
}

function describeInput({ algo, input_type, queries, first_queries: first, warnings }) {
  const [noun, unit] = KINDS[input_type.replace("multi_", "")];
  return [
    h("p.found", {}, h("strong", {}, count(queries, noun)), " to be searched as ", h("strong", {}, algo)),
    warnings.map(warning),
    h("ul.glimpse", {},
      first.map(({ name, length, residues }) =>
        h("li", {}, `${name}, ${count(length, unit)} `, h("code", {}, residues))),
      queries > first.length && h("li", {}, "…")),
  ];
}

/** Each entry of the browser's history has its own draft, which Back and a reload bring back. */
function draftKey() {
  if (!history.state?.draft) history.replaceState({ draft: `draft ${Math.random()}` }, "");
  return history.state.draft;
}

export async function searchView(main, databaseInAddress) {
  const databases = await get("/search/databases"), key = draftKey();
  const [verdict, notes] = [h("div.verdict", { id: "verdict", "aria-live": "polite" }), h("div")];
  const database = select({ onchange: changeDatabase }, databases.map((each) => [each.id, describeDatabase(each)]));
  const rounds = select({ onchange: changed }, [
    ["", "Search once"],
    ["1", "Iterate, choosing hits myself"],
    ...[2, 3, 4, 5].map((number) => [number, `Iterate, up to ${number} rounds`]),
    [MAX_ROUNDS, "Iterate until it converges"],
  ]);
  const example = () => get(`/search/databases/${encodeURIComponent(chosenId())}/example`);
  const input = queryBox(example, changed, verdict);
  const pickers = Object.keys(CLADES).map((name) => taxonPicker(name, LABELS[name], database, changed));
  const [roundsField, taxa] = [field("Rounds", rounds), h("div.fields", {}, pickers.map((each) => each.element))];
  const submit = h("button.primary", {}, "Search");
  const options = optionsPanel(changed);

  const chosen = () => databases.find((each) => each.id === database.value);
  const iterates = () => rounds.value !== "" && !roundsField.hidden;
  const algo = () => (iterates() ? "jackhmmer" : "auto");

  function chosenId() {
    if (!chosen()) throw new ApiError(422, "Choose a database.", "database");
    return database.value;
  }

  function request() {
    if (!input.text().trim()) throw new ApiError(422, "Paste a protein, or choose a file.");
    const body = { input: input.text(), database: chosenId(), ...options.values() };
    for (const picker of taxa.hidden ? [] : pickers) {
      const ids = picker.chosen().map((taxon) => taxon.id);
      if (ids.every(Number.isInteger)) body[CLADES[picker.name]] = ids;
      else body[picker.name] = ids.join(",");
    }
    return iterates() ? { ...body, iterations: Number(rounds.value) } : body;
  }

  const inspect = latestOnly(async (isLatest) => {
    if (submit.disabled) return;
    let shown = [];
    try {
      const found = input.text().trim() && await post(`/inspect/${algo()}`, request());
      if (found) shown = describeInput(found);
    } catch (error) {
      shown = problem(error.message);
    }
    if (isLatest()) show(verdict, shown);
  });
  const inspectSoon = debounced(inspect, 0.3);

  function changed() {
    const scan = chosen()?.type === "hmm";
    roundsField.hidden = scan;
    taxa.hidden = !chosen()?.has_taxonomy;
    options.adapt({ scan, iterates: iterates() });
    const unused = taxa.hidden && pickers.some((picker) => picker.chosen().length);
    show(notes, unused && warning("This database has no taxonomy, so the taxa that were chosen do not apply."));
    const draft = {
      database: database.value,
      rounds: rounds.value,
      taxa: pickers.map((picker) => picker.chosen()),
      options: options.draft(),
    };
    if (!memory.set(key, { ...draft, text: input.text() })) memory.set(key, { ...draft, text: "" });
    inspectSoon();
  }

  function changeDatabase() {
    history.replaceState(history.state, "", databaseLink(database.value) + location.search);
    changed();
  }

  function requireTaxaChosen() {
    const typing = pickers.find((picker) => !taxa.hidden && picker.input.value.trim());
    if (!typing) return;
    const message = `Choose “${typing.input.value}” from the list under “${LABELS[typing.name]}”, or delete it.`;
    throw new ApiError(422, message, typing.name);
  }

  async function start(event) {
    event.preventDefault();
    submit.disabled = true;
    inspectSoon.cancel();
    inspect(); // outdates a verdict that is under way
    try {
      requireTaxaChosen();
      location.assign(jobLink((await post(`/search/${algo()}`, request())).read_only_id));
    } catch (error) {
      show(verdict, problem(error.message));
      const others = { database, ...Object.fromEntries(pickers.map((each) => [each.name, each.input])) };
      if (!options.focus(error.field)) (others[error.field] ?? input).focus();
    }
    submit.disabled = false;
  }

  /** A database that has gone is never replaced by another without a word. */
  function restore(draft) {
    const named = databases.some((each) => each.id === draft.database);
    if (!named) database.prepend(h("option", { value: "", disabled: true }, "Choose a database"));
    database.value = named ? draft.database : "";
    if (![...rounds.options].some((option) => option.value === draft.rounds)) {
      rounds.append(h("option", { value: draft.rounds }, `Iterate, up to ${draft.rounds} rounds`));
    }
    rounds.value = draft.rounds;
    pickers.forEach((picker, i) => picker.restore(draft.taxa[i]));
    input.set(draft.text);
  }

  async function edit(id) {
    const path = `/search/${encodeURIComponent(id)}`, job = await get(path);
    restore({
      database: job.database.id,
      rounds: job.algo === "jackhmmer" ? String(job.iterations) : "",
      taxa: await Promise.all(pickers.map((picker) => taxaOf(job, picker.name))),
      text: await get(`${path}/query`),
    });
    options.restoreJob(job);
    const { id: name, checksum } = job.database;
    if (!chosen()) return warning(`That search used ${name}, which is no longer served. Choose another.`);
    return chosen().checksum !== checksum && warning(`The database ${name} has changed since that search.`);
  }

  const draft = memory.get(key), earlier = new URLSearchParams(location.search).get("edit");
  const named = decodeURIComponent(databaseInAddress ?? "");
  database.value = (databases.find(({ id, aliases }) => [id, ...aliases].includes(named)) ?? databases[0]).id;
  if (draft) {
    restore(draft);
    options.restore(draft.options);
  }
  const aboutDatabase = !draft && earlier && await edit(earlier);
  const form = h("form.stack", { onsubmit: start },
    h("div.query", {}, input.element, verdict),
    h("div", {}, aboutDatabase, h("div.fields", {}, field("Database", database), roundsField), notes),
    taxa,
    options.element,
    h("div.row", {}, submit, h("small.wide", {}, "or press Ctrl+Enter")));
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  show(main, h("div.medium", {},
    heading("Find homologues and domains"),
    h("p.lead", {}, "Paste what you have. Its content and the database decide the kind of search."),
    card(null, form)));
  changed();
  input.focus();
}
