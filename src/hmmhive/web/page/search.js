// The form. The server reads the pasted text and says what it is; the form follows that.

import { get, post } from "./api.js";
import { card, count, debounced, field, h, heading, problem, select, show, warning } from "./dom.js";
import { optionsPanel } from "./options.js";

const KINDS = {
  sequence: ["protein sequence", "residue"],
  hmm: ["profile", "node"],
  msa: ["alignment", "consensus column"],
};

function describeDatabase({ name, type, entries }) {
  return `${name} (${count(entries, type === "seq" ? "sequence" : "profile")})`;
}

function describeInput({ algo, input_type, queries, query_name, query_length }) {
  const [noun, unit] = KINDS[input_type.replace("multi_", "")];
  const details = queries === 1 && ` (${query_name}, ${count(query_length, unit)})`;
  return h("p.found", {},
    h("strong", {}, count(queries, noun)), details, ", to be searched as ", h("strong", {}, algo));
}

async function readFile(file) {
  const [first, second] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const isGzip = first === 0x1f && second === 0x8b;
  const stream = isGzip ? file.stream().pipeThrough(new DecompressionStream("gzip")) : file.stream();
  const bytes = await new Response(stream).arrayBuffer();
  const encoding = { 0xff: "utf-16le", 0xfe: "utf-16be" }[first] ?? "utf-8";
  return new TextDecoder(encoding).decode(bytes);
}

export async function searchView(main, databaseInAddress) {
  const databases = await get("/search/databases");
  const input = h("textarea", {
    id: "input",
    rows: 11,
    spellcheck: "false",
    autocapitalize: "off",
    "aria-describedby": "verdict",
    placeholder: ">my_protein\nMVLSPADKTNVKAAWGKVGAHAG…\n\nor drop a file here",
  });
  const verdict = h("div.verdict", { id: "verdict", "aria-live": "polite" });
  const database = select({}, databases.map((each) => [each.id, describeDatabase(each)]));
  const rounds = select({}, [
    ["", "Search once"],
    ["1", "Iterate, choosing hits myself"],
    ...[2, 3, 4, 5].map((number) => [number, `Iterate, up to ${number} rounds`]),
  ]);
  const roundsField = field("Rounds", rounds);
  const chooser = h("input", { type: "file", hidden: true, onchange: () => load(chooser.files) });
  const submit = h("button.primary", {}, "Search");
  const options = optionsPanel(changed);
  let latest = 0;

  const holdsProfiles = () => databases[database.selectedIndex].type === "hmm";
  const iterates = () => rounds.value !== "" && !holdsProfiles();
  const algo = () => (iterates() ? "jackhmmer" : "auto");
  const request = () => ({
    input: input.value,
    database: database.value,
    ...(iterates() && { iterations: Number(rounds.value) }),
    ...options.values(),
  });

  async function inspect() {
    const mine = ++latest;
    if (!input.value.trim()) return show(verdict);
    const shown = await post(`/inspect/${algo()}`, request()).then(
      (found) => [describeInput(found), found.warnings.map(warning)],
      (error) => problem(error.message));
    if (mine === latest) show(verdict, shown);
  }
  const inspectSoon = debounced(inspect, 0.3);

  function changed() {
    roundsField.hidden = holdsProfiles();
    options.adapt({ scan: holdsProfiles(), iterates: iterates() });
    inspectSoon();
  }

  async function fill(text) {
    try {
      input.value = await text;
      input.scrollTop = 0;
      await inspect();
    } catch (error) {
      show(verdict, problem(`That could not be read. ${error.message}`));
    }
  }

  function load(files) {
    if (files.length) fill(Promise.all([...files].map(readFile)).then((all) => all.join("\n")));
    chooser.value = "";
  }

  async function start(event) {
    event.preventDefault();
    submit.disabled = true;
    try {
      const { id } = await post(`/search/${algo()}`, request());
      location.assign(`/results/${id}`);
    } catch (error) {
      latest++;
      show(verdict, problem(error.message));
      input.focus();
    }
    submit.disabled = false;
  }

  const example = () => fill(get(`/search/databases/${encodeURIComponent(database.value)}/example`));
  const tool = (label, onclick) => h("button.quiet", { type: "button", onclick }, label);
  const form = h("form.stack", { onsubmit: start },
    h("div", {},
      h("div.row.spread", {},
        h("label.label", { for: "input" }, "Sequences, an alignment or a profile"),
        h("div.row", {},
          tool("Example", example),
          tool("Choose a file", () => chooser.click()),
          tool("Clear", () => fill("")))),
      input, chooser, verdict),
    h("div.fields", {}, field("Database", database), roundsField),
    options.element,
    h("div.row", {}, submit, h("small.wide", {}, "or press Ctrl+Enter")));

  input.addEventListener("input", inspectSoon);
  database.addEventListener("change", changed);
  rounds.addEventListener("change", changed);
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      input.classList.toggle("dropping", name === "dragover");
      if (name === "drop") load(event.dataTransfer.files);
    });
  }

  const choose = (id) => {
    database.selectedIndex = Math.max(0, databases.findIndex((each) => each.id === id));
  };
  choose(decodeURIComponent(databaseInAddress ?? ""));
  const earlier = new URLSearchParams(location.search).get("edit");
  if (earlier) {
    const path = `/search/${encodeURIComponent(earlier)}`;
    const job = await get(path);
    choose(job.database.id);
    if (job.algo === "jackhmmer") rounds.value = Math.min(job.iterations ?? 1, 5);
    options.restore(job);
    input.value = await get(`${path}/query`);
  }
  show(main, h("div.medium", {},
    heading("Find homologues and domains"),
    h("p.lead", {}, "Paste what you have. Its content and the database decide the kind of search."),
    card(null, form)));
  changed();
  input.focus();
}
