// The box for queries. The server reads files, whatever their compression or encoding.

import { call } from "./api.js";
import { chip, count, h, reporting, show, tool } from "./dom.js";

const MOST_SHOWN = 1_000_000; // letters; a box with more is slow to draw

/** `example()` gives a text. Failures go to `messages`. */
export function queryBox(example, changed, messages) {
  const box = h("textarea", {
    id: "input",
    spellcheck: "false",
    autocapitalize: "off",
    "aria-describedby": "verdict",
    placeholder: ">my_protein\nMVLSPADKTNVKAAWGKVGAHAG…\n\nor an accession, or drop a file here",
    oninput: changed,
  });
  const attached = h("div.row.chips");
  const chooser = h("input", { type: "file", multiple: true, hidden: true, onchange: () => load(chooser.files) });
  let longText = "";

  function set(text, name = "The input") {
    const isLong = text.length > MOST_SHOWN;
    [longText, box.value] = isLong ? [text, ""] : ["", text];
    box.hidden = isLong;
    box.scrollTop = 0;
    show(attached, isLong && chip(`${name}: ${count(text.length, "letter")}`, () => fill("")));
  }

  function fill(text, name) {
    set(text, name);
    changed();
  }

  const load = reporting(messages, async (chosen) => {
    const files = [...chosen];
    chooser.value = "";
    if (!files.length) return;
    show(messages, h("p.found", {}, "Reading…"));
    const texts = await Promise.all(
      files.map((file) => call("POST", "/read", { query: { name: file.name }, body: file })));
    fill(texts.join("\n"), files.length > 1 ? count(files.length, "file") : files[0].name);
  });

  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      box.classList.toggle("dropping", name === "dragover");
      if (name === "drop") load(event.dataTransfer.files);
    });
  }

  return {
    element: [
      h("div.row.spread", {},
        h("label.label", { for: "input" }, "Sequences, an alignment or a profile"),
        h("div.row", {},
          tool("Example", reporting(messages, async () => fill(await example()))),
          tool("Choose a file", () => chooser.click()),
          tool("Clear", () => fill("")))),
      box, attached, chooser,
    ],
    text: () => longText || box.value,
    set,
    focus: () => box.focus(),
  };
}
