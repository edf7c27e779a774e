// The hits that are ticked, to download or to build the next profile. The address holds them.

import { asRanges, fromRanges } from "./address.js";
import { get } from "./api.js";
import { count, h, reporting, show, tool } from "./dom.js";
import { nextRoundButtons } from "./rounds.js";

const FRAGMENT = "#ticks=";

export function hitTicks(job, overview, view, filters, mayChange) {
  const iterates = job.algo === "jackhmmer";
  const usual = overview.round?.ticked ?? "";
  const ranksIn = (text) => fromRanges(text, job.number_of_hits);
  let ticked = ranksIn(location.hash.startsWith(FRAGMENT) ? location.hash : usual);
  const [summary, messages] = [h("span", { role: "status" }), h("div")];

  const ticks = {
    ranges: () => asRanges(ticked),
    size: () => ticked.size,
    areChanged: () => ticks.ranges() !== usual,
    checkbox: ({ index, metadata }) => h("input", {
      type: "checkbox",
      "aria-label": `Tick ${metadata.identifier}`,
      "data-rank": index,
      "data-key": `tick ${index}`,
      checked: ticked.has(index),
      onchange({ target }) {
        ticked[target.checked ? "add" : "delete"](index);
        record();
      },
    }),
  };

  function describe() {
    show(summary, h("strong", {}, count(ticked.size, "hit")), " ticked",
      iterates ? " to build the next profile" : " to download");
  }
  function record() {
    view.setFragment(ticks.areChanged() ? FRAGMENT + ticks.ranges() : "");
    describe();
  }
  function become(ranks) {
    ticked = new Set(ranks);
    for (const box of document.querySelectorAll("[data-rank]")) {
      box.checked = ticked.has(Number(box.dataset.rank));
    }
    record();
  }
  const withShown = (combine) => reporting(messages, async () => {
    const { ranks } = await get(`/result/${job.id}/ranks`, filters());
    become(combine(ranksIn(ranks)));
  });

  addEventListener("popstate", record); // Back changes the view, and keeps the ticks
  describe();
  ticks.element = h("div.choice", {},
    h("div.row.spread", {},
      summary,
      h("div.row", {},
        tool("Tick included", () => become(ranksIn(overview.included))),
        tool("Tick shown", withShown((shown) => [...ticked, ...shown]),
          { title: "All that pass the filters, on every page" }),
        tool("Untick shown", withShown((shown) => [...ticked].filter((rank) => !shown.has(rank)))),
        tool("Tick none", () => become([])),
        iterates && mayChange && nextRoundButtons(job, ticks, messages))),
    messages);
  return ticks;
}
