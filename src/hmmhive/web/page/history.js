// The jobs that this browser has submitted.

import { get } from "./api.js";
import { card, h, heading, show, stateBadge, table, when, whole } from "./dom.js";

const COLUMNS = [
  ["Query", (job) => h("a", { href: `/results/${job.id}` }, job.query_name), "name"],
  ["Search", (job) => job.algo, "wide"],
  ["Database", (job) => job.database_id],
  ["Status", (job) => stateBadge(job.task.status)],
  ["Hits", (job) => (job.number_of_hits === null ? "" : whole(job.number_of_hits)), "number"],
  ["Submitted", (job) => when(job.date_submitted), "wide"],
];

export async function historyView(main) {
  const jobs = await get("/search");
  const none = h("p.empty", {},
    "This browser has no jobs here yet. ", h("a", { href: "/" }, "Start a search"), ".");
  show(main, heading("My jobs"), card(null, jobs.length ? table(COLUMNS, jobs) : none));
}
