// A job's address: its progress while it runs, then its result, queries or rounds.

import { jobLink, ROOT } from "./address.js";
import { call, get, keepKey, keyOf, poll, post } from "./api.js";
import {
  card, count, h, heading, isLive, percent, problem, reporting, show, warning, when, whole,
} from "./dom.js";
import { taxaOf } from "./picker.js";
import { queriesTable } from "./queries.js";
import { resultView } from "./result.js";
import { roundsStrip } from "./rounds.js";

const isBatch = (job) => job.input_type.startsWith("multi");

/** Of a top job, by any of its ids. */
export async function confirmDeletion(id) {
  const job = await get(`/search/${id}`);
  let parts = "its result";
  if (isBatch(job)) parts = `the results of all ${count((await get(`/result/${id}`)).length, "query", "queries")}`;
  if (job.algo === "jackhmmer") {
    const rounds = await get(`/result/${id}/rounds`, { branches: true });
    parts = rounds.length > 1 ? `all ${rounds.length} of its rounds` : "its one round";
  }
  return confirm(`Delete this job, with ${parts}? Links to it will stop working.`);
}

function restriction(job) {
  return Promise.all([["taxa", "only"], ["exclude_taxa", "without"]].map(async ([option, word]) => {
    const names = (await taxaOf(job, option)).map((taxon) => taxon.name);
    return names.length > 0 && `${word} ${names.join(", ")}`;
  }));
}

function facts(job, taxa, mayChange) {
  const { name, version, checksum } = job.database;
  return [
    `${job.algo} against ${name}${version === checksum ? "" : ` ${version}`}`,
    !isBatch(job) && count(job.query_length, job.input_type === "sequence" ? "residue" : "node"),
    ...taxa,
    when(job.date_submitted),
    job.date_expires && `kept until ${when(job.date_expires)}`,
    !mayChange && "read-only",
  ].filter(Boolean).join(" · ");
}

/** Drawn once: a button that is replaced under the pointer loses its click. */
function header(job, mayChange, actions, messages) {
  const top = job.parent_job_id ?? job.id;
  const remove = reporting(messages, async () => {
    if (!(await confirmDeletion(top))) return;
    await call("DELETE", `/search/${await keyOf(top)}`);
    location.assign(`${ROOT}results`);
  });
  const iterates = job.algo === "jackhmmer";
  const inBatch = job.parent_job_id && !iterates;
  return [
    inBatch && h("a.back", { href: jobLink(top) }, "‹ All queries of this job"),
    heading(job.query_name, h("div.row", {},
      actions,
      h("a.button", { href: `${ROOT}?edit=${iterates ? top : job.id}` }, "Edit search"),
      mayChange && !inBatch && h("button", { onclick: remove },
        iterates ? "Delete all rounds" : "Delete"))),
  ];
}

function progressCard(cancel) {
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const label = h("strong", { role: "status" });
  const element = card(null,
    h("div.row.spread", {}, label, cancel && h("button", { onclick: cancel }, "Cancel")),
    bar,
    h("small", {}, "You can close this page. Its address brings you back."));
  element.update = ({ task, progress, queue_position }) => {
    const place = queue_position ? `, number ${whole(queue_position)} in the queue` : "";
    label.textContent =
      task.status === "STARTED" ? `Searching: ${percent(progress)}` : `Waiting${place}`;
    bar.value = progress;
    if (!isLive(task.status) && element.contains(document.activeElement)) element.closest("main").focus();
    element.hidden = !isLive(task.status);
  };
  return element;
}

/** By its read-only id, which is all that the address ever shows. */
async function readOnlyJob(id) {
  const job = await get(`/search/${id}`);
  if (job.id === job.read_only_id) return job;
  keepKey(job);
  history.replaceState(null, "", jobLink(job.read_only_id) + location.search + location.hash);
  return get(`/search/${job.read_only_id}`);
}

function ending(job) {
  const what = job.parent_job_id ? (job.algo === "jackhmmer" ? "round" : "query") : "job";
  if (job.task.status === "FAILURE") return problem(job.error);
  return job.task.status === "REVOKED" && warning(`This ${what} was cancelled.`);
}

export async function jobView(main, idInAddress) {
  let job = await readOnlyJob(idInAddress);
  const { id } = job, mayChange = Boolean(await keyOf(id)), taxa = await restriction(job);
  const [lead, actions, messages, outcome, body] =
    ["p.lead", "div.row", "div", "div", "div"].map((tag) => h(tag, {}));
  const cancel = mayChange && reporting(messages, async (part) => post(`/search/${await keyOf(part)}/cancel`));
  const progress = progressCard(cancel && (() => cancel(id)));
  const iterates = job.algo === "jackhmmer";
  const family = iterates ? roundsStrip(id) : isBatch(job) && queriesTable(job, cancel, messages);
  progress.update(job);
  show(lead, facts(job, taxa, mayChange));
  const top = h("div", {}, header(job, mayChange, actions, messages), lead);
  show(main, top, job.warnings.map(warning), outcome, messages, progress, family && family.element, body);

  let wait = 0;
  await poll(async () => {
    job = await get(`/search/${id}`, { wait });
    wait = 0.7;
    if (family) await family.refresh();
    progress.update(job);
    return !isLive(job.task.status);
  });

  show(lead, facts(job, taxa, mayChange));
  show(outcome, ending(job));
  if (isBatch(job)) return show(actions, await family.downloads());
  const last = iterates && job.iteration === 0 && family.showLast();
  if (last) job = await get(`/search/${last}`);
  if (job.task.status === "SUCCESS") await resultView(body, job, { mayChange, actions, messages });
  if (iterates) await family.follow();
}
