// The jobs that this browser has submitted, kept up to date.

import { jobLink, ROOT } from "./address.js";
import { call, get, poll, post } from "./api.js";
import {
  card, h, heading, isLive, pause, redraw, reporting, show, stateBadge, table, tool, when, whole,
} from "./dom.js";
import { confirmDeletion } from "./job.js";

export async function historyView(main) {
  const [list, messages] = [h("div"), h("div")];
  const cancel = reporting(messages, async (job) => {
    await post(`/search/${job.id}/cancel`);
    await refresh();
  });
  const remove = reporting(messages, async (job) => {
    if (!(await confirmDeletion(job.id))) return;
    await call("DELETE", `/search/${job.id}`);
    await refresh();
  });
  const action = (job, verb, act) =>
    tool(verb, () => act(job), { "aria-label": `${verb} ${job.query_name}`, "data-key": `do ${job.id}` });
  const columns = [
    ["Query", (job) => h("a", { href: jobLink(job.read_only_id), "data-key": job.id }, job.query_name), "name"],
    ["Search", (job) => job.algo, "wide"],
    ["Database", (job) => job.database_id, "wide"],
    ["Status", (job) => stateBadge(job.task.status)],
    ["Hits", (job) => job.number_of_hits !== null && whole(job.number_of_hits), "number"],
    ["Submitted", (job) => when(job.date_submitted), "wide"],
    ["Action", (job) =>
      (isLive(job.task.status) ? action(job, "Cancel", cancel) : action(job, "Delete", remove))],
  ];
  const none = h("p.empty", {},
    "This browser has no jobs here yet. ", h("a", { href: ROOT }, "Start a search"), ".");

  async function refresh() {
    redraw(list, await get("/search"), (jobs) => (jobs.length ? table(columns, jobs) : none));
  }
  await refresh();
  show(main, heading("My jobs"), messages, card(null, list));
  await poll(async () => {
    await pause(1.5);
    if (!document.hidden) await refresh();
  });
}
