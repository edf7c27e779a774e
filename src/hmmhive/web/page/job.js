// A job's address: its progress while it runs, then its result, queries or rounds.

import { call, get, poll, post } from "./api.js";
import {
  card, count, evalue, h, heading, isLive, pager, percent, problem, show, stateBadge, table,
  warning, when, whole,
} from "./dom.js";
import { downloadsMenu, resultView } from "./result.js";
import { roundsStrip } from "./rounds.js";

const QUERIES_PER_PAGE = 100;

function header(job, actions, messages) {
  const isBatch = job.input_type.startsWith("multi");
  const top = job.parent_job_id ?? job.id;
  const unit = job.input_type === "sequence" ? "residue" : "node";
  const facts = [
    `${job.algo} against ${job.database.name}`,
    !isBatch && count(job.query_length, unit),
    when(job.date_submitted),
    job.date_expires && `kept until ${when(job.date_expires)}`,
  ];
  async function remove() {
    if (!confirm("Delete this job and all of its results?")) return;
    await call("DELETE", `/search/${top}`).then(
      () => location.assign("/results"),
      (error) => show(messages, problem(error.message)));
  }
  const inBatch = job.parent_job_id && job.algo !== "jackhmmer";
  return [
    inBatch && h("a.back", { href: `/results/${top}` }, "‹ All queries of this job"),
    heading(job.query_name, h("div.row", {},
      actions,
      h("a.button", { href: `/?edit=${job.id}` }, "Edit search"),
      !inBatch && h("button", { onclick: remove }, "Delete"))),
    h("p.lead", {}, facts.filter(Boolean).join(" · ")),
  ];
}

function progressCard(id, messages) {
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const label = h("strong", { role: "status" });
  const cancel = () =>
    post(`/search/${id}/cancel`).catch((error) => show(messages, problem(error.message)));
  const element = card(null,
    h("div.row.spread", {}, label, h("button", { onclick: cancel }, "Cancel")),
    bar,
    h("small", {}, "You can close this page. Its address brings you back."));
  element.update = ({ task, progress, queue_position }) => {
    const place = queue_position ? `, number ${whole(queue_position)} in the queue` : "";
    label.textContent =
      task.status === "STARTED" ? `Searching: ${percent(progress)}` : `Waiting${place}`;
    bar.value = progress;
    element.hidden = !isLive(task.status);
  };
  return element;
}

function queriesTable() {
  const link = (query) => h("a", { href: `/results/${query.id}` }, query.query_name);
  const columns = [
    ["Query", link, "name"],
    ["Length", (query) => whole(query.query_length), "number wide"],
    ["Status", (query) => stateBadge(query.status)],
    ["Hits", (query) => query.number_of_hits !== null && whole(query.number_of_hits), "number"],
    ["Best hit", (query) => query.error ?? query.best_hit, "name wide"],
    ["E-value", (query) => query.best_hit !== null && evalue(query.best_evalue), "number wide"],
  ];
  const rows = h("div", {});
  let page = 1, queries = [], drawn;
  const pages = pager((wanted) => {
    page = wanted;
    element.update(queries);
  });
  const element = card("Queries", rows, pages);
  element.update = (now) => {
    queries = now;
    pages.update(page, Math.ceil(queries.length / QUERIES_PER_PAGE));
    const shown = queries.slice((page - 1) * QUERIES_PER_PAGE, page * QUERIES_PER_PAGE);
    if (drawn !== (drawn = JSON.stringify(shown))) show(rows, table(columns, shown));
  };
  return element;
}

export async function jobView(main, id, offline) {
  let job = await get(`/search/${id}`);
  const [top, actions, messages, body] = ["div", "div.row", "div", "div"].map((tag) => h(tag, {}));
  const progress = progressCard(id, messages);
  const iterates = job.algo === "jackhmmer";
  const family = iterates ? roundsStrip(id) : job.input_type.startsWith("multi") && queriesTable();
  const warnings = job.warnings.map(warning);
  let members = [];
  progress.update(job);
  show(top, header(job, actions, messages));
  show(main, top, warnings, messages, progress, family, body);

  let wait = 0;
  await poll(async () => {
    job = await get(`/search/${id}`, { wait });
    wait = 0.7;
    if (family) {
      members = await get(iterates ? `/result/${id}/rounds` : `/result/${id}`);
      family.update(members);
    }
    progress.update(job);
    return !isLive(job.task.status);
  }, offline);

  show(top, header(job, actions, messages));
  if (job.task.status === "FAILURE") show(messages, problem(job.error));
  if (job.task.status === "REVOKED") show(messages, warning("This job was cancelled."));
  if (iterates && job.iteration === 0) {
    const last = members.findLast((round) => round.status === "SUCCESS");
    if (!last) return;
    family.mark(last.id);
    job = await get(`/search/${last.id}`);
  }
  if (job.task.status !== "SUCCESS") {
    const someFinished = members.some((query) => query.status === "SUCCESS");
    return someFinished && show(actions, await downloadsMenu(id, true));
  }
  show(actions, await downloadsMenu(job.id));
  if (iterates || !family) await resultView(body, job);
}
