// Iterative search: what each round gained and lost, and which hits build the next profile.

import { post } from "./api.js";
import { count, h, problem, show, stateBadge, whole } from "./dom.js";

function roundLink({ id, iteration, status, convergence_stats: stats, converged }) {
  const change = (kind, sign) => h(`span.${kind}`, {}, `${sign}${whole(stats[kind])} ${kind}`);
  return h("a.round", { href: `/results/${id}` },
    h("strong", {}, `Round ${iteration}`, converged && h("span.badge.success", {}, "Converged")),
    stats
      ? [
        h("span", {}, `${whole(stats.total)} included`),
        h("small", {},
          change("gained", "+"),
          stats.dropped > 0 && change("dropped", "−"),
          stats.lost > 0 && change("lost", "−")),
      ]
      : stateBadge(status));
}

export function roundsStrip(current) {
  const element = h("nav.rounds", { "aria-label": "Rounds" });
  let drawn;
  element.mark = (id) =>
    element.querySelector(`[href$="${CSS.escape(id)}"]`)?.setAttribute("aria-current", "page");
  element.update = (rounds) => {
    if (drawn === (drawn = JSON.stringify(rounds))) return;
    show(element, rounds.map(roundLink));
    element.mark(current);
  };
  return element;
}

/** The user's departures from the inclusion threshold, which outlast paging and sorting. */
export function hitChoice(job) {
  const flipped = new Map(); // seqidx: whether it is chosen
  let none = false;
  const summary = h("span", { role: "status" });
  const message = h("div", {});
  const byDefault = (hit) => hit.is_included && !none;
  const marked = (state) => [...flipped].filter(([, is]) => is === state).map(([seqidx]) => seqidx);

  function describe() {
    const start = none ? 0 : job.number_of_included;
    const chosen = start + marked(true).length - marked(false).length;
    show(summary, h("strong", {}, count(chosen, "hit")), " ticked to build the next profile");
  }
  function reset(toNone) {
    none = toNone;
    flipped.clear();
    describe();
    choice.onreset();
  }
  async function next() {
    const body = { input: job.id, include: marked(true), exclude: marked(false), exclude_all: none };
    await post("/search/jackhmmer", body).then(
      ({ id }) => location.assign(`/results/${id}`),
      (error) => show(message, problem(error.message)));
  }

  const choice = {
    element: h("div.choice", {},
      h("div.row.spread", {},
        summary,
        h("div.row", {},
          h("button.quiet", { onclick: () => reset(false) }, "Tick included"),
          h("button.quiet", { onclick: () => reset(true) }, "Tick none"),
          h("button.primary", { onclick: next }, `Run round ${job.iteration + 1}`))),
      message),
    checkbox: (hit) => h("input", {
      type: "checkbox",
      "aria-label": `Use ${hit.metadata.identifier} in the next round`,
      checked: flipped.get(hit.seqidx) ?? byDefault(hit),
      onchange({ target }) {
        if (target.checked === byDefault(hit)) flipped.delete(hit.seqidx);
        else flipped.set(hit.seqidx, target.checked);
        describe();
      },
    }),
  };
  describe();
  return choice;
}
