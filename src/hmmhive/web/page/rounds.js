// Iterative search: the rounds and their branches, and running the next from the ticked hits.

import { jobLink } from "./address.js";
import { get, keyOf, poll, post } from "./api.js";
import { count, h, isLive, pause, redraw, reporting, stateBadge, whole } from "./dom.js";

export const MAX_ROUNDS = 20;

function roundLink(round, current) {
  const { id, iteration, status, changes, built_from: built, converged } = round;
  const change = (kind, sign) => h(`span.${kind}`, {}, `${sign}${whole(changes[kind])} ${kind}`);
  const byHand = built && [
    built.left_out > 0 && `${whole(built.left_out)} left out`,
    built.added > 0 && `${whole(built.added)} added`,
  ].filter(Boolean).join(", ");
  return h("a.round", { href: jobLink(id), "data-key": id, "aria-current": id === current ? "page" : null },
    h("strong", {}, `Round ${iteration}`, converged && h("span.badge.success", {}, "Converged")),
    changes ? h("span", {}, `${whole(changes.total)} included`) : stateBadge(status),
    changes && iteration > 1 && h("small", {},
      change("gained", "+"),
      changes.dropped > 0 && change("dropped", "−"),
      changes.lost > 0 && change("lost", "−")),
    built && h("small", {}, `built from ${whole(built.hits)}`, byHand && ` (${byHand})`));
}

/** Lines of rounds. A round goes on the line of the one before it, unless that has gone on. */
function branches(rounds) {
  const lines = [];
  for (const round of rounds) {
    const line = lines.find((each) => each.at(-1).id === round.previous_id);
    if (line) line.push(round);
    else lines.push([round]);
  }
  return lines;
}

export function roundsStrip(current) {
  const element = h("nav", { "aria-label": "Rounds" });
  const id = current;
  let rounds = [];

  const draw = () => redraw(element, [rounds, current], () => {
    const lines = branches(rounds);
    const origin = ([{ previous_id, iteration }]) => {
      const from = lines.findIndex((line) => line.some((round) => round.id === previous_id));
      return previous_id && `, from round ${iteration - 1} of branch ${from + 1}`;
    };
    return lines.map((line, i) => h("div.rounds", {},
      lines.length > 1 && h("small.branch", {}, `Branch ${i + 1}`, origin(line)),
      line.map((round) => roundLink(round, current))));
  });

  async function refresh() {
    rounds = await get(`/result/${id}/rounds`, { branches: true });
    draw();
  }

  return {
    element,
    refresh,
    /** The id of the newest round that has a result. */
    showLast() {
      current = rounds.findLast((round) => round.status === "SUCCESS")?.id;
      draw();
      return current;
    },
    /** While later rounds run. */
    follow: () => poll(async () => {
      if (!rounds.some((round) => isLive(round.status))) return true;
      await pause(1);
      await refresh();
    }),
  };
}

export function nextRoundButtons(job, ticks, messages) {
  const run = reporting(messages, async (iterations) => {
    const body = { input: await keyOf(job.id), ranks: ticks.ranges(), keep_out: true, iterations };
    const started = await post("/search/jackhmmer", body);
    location.assign(jobLink(iterations > 1 ? job.parent_job_id : started.read_only_id));
  });
  return job.iteration < MAX_ROUNDS && [
    h("button", { onclick: () => run(MAX_ROUNDS) }, "Run until it converges"),
    h("button.primary", { onclick: () => run(1) },
      `Run round ${job.iteration + 1}`, job.next_job_id && " as a new branch"),
  ];
}

export function lostHits({ lost, lost_names: names }) {
  const more = lost > names.length && ` and ${whole(lost - names.length)} more`;
  return lost > 0 && h("details.notice.warning", {},
    h("summary", {}, `${count(lost, "hit")} of the round before ${lost > 1 ? "are" : "is"} lost`),
    h("p.name", {}, names.join(", "), more));
}
