// Databases, shards, workers and the queue, kept up to date.

import { databaseLink } from "./address.js";
import { get, poll } from "./api.js";
import { card, count, h, heading, pause, problem, redraw, show, table, whole } from "./dom.js";

const badge = (kind, text) => h(`span.badge.${kind}`, {}, text);

function uptime(seconds) {
  const [size, unit] = [[86400, "day"], [3600, "hour"], [60, "minute"], [0, "second"]]
    .find(([least]) => seconds >= least);
  return count(Math.floor(seconds / (size || 1)), unit);
}

const DATABASES = [
  ["Database", ({ id }) => h("a", { href: databaseLink(id), "data-key": id }, id), "name"],
  ["Version", ({ version }) => version, "name"],
  ["Holds", ({ kind }) => kind],
  ["Entries", ({ entries }) => whole(entries), "number"],
  ["Checksum", ({ checksum }) => h("code", {}, checksum), "wide"],
];
const WORKERS = [
  ["Worker", ({ name }) => name, "name"],
  ["Address", ({ host }) => host, "wide"],
  ["State", ({ state }) => (state === "ready" ? badge("success", "Ready") : badge("started", "Loading"))],
  ["Shards", ({ shards }) => shards.join(", ")],
  ["Threads", ({ threads }) => threads, "number"],
  ["Tasks", ({ tasks }) => tasks, "number wide"],
];
const SHARDS = [
  ["Shard", ({ shard }) => shard],
  ["Held by", ({ holders }) => holders.join(", ") || badge("failure", "No worker"), "name"],
  ["Loading on", ({ loading }) => loading.join(", "), "name"],
];

export async function statusView(main) {
  const [top, tiles, databases, cluster] = [h("div"), h("dl.tiles"), h("div"), h("div")];
  const tile = (title, value) => h("div.card", {}, h("dt", {}, title), h("dd", {}, whole(value)));
  await poll(async () => {
    const status = await get("/status");
    const { queue, workers, shards, limits } = status;
    if (!top.isConnected) show(main, top, tiles, databases, cluster);
    redraw(databases, status.databases, (all) => card("Databases", table(DATABASES, all)));
    show(top,
      heading("Status", status.ready ? badge("success", "Ready") : badge("failure", "Not ready")),
      h("p.lead", {}, [
        `hmmhive ${status.version}`,
        `up for ${uptime(status.uptime_seconds)}`,
        `jobs are kept for ${count(limits.keep_days, "day")}`,
      ].join(" · ")),
      status.problem && problem(status.problem));
    show(tiles,
      tile("Queries running", queue.running),
      tile("Queries waiting", queue.waiting),
      tile("Completed", queue.completed),
      tile("Failed", queue.failed),
      tile("Unfinished jobs", status.jobs.unfinished),
      tile("Threads", status.threads));
    const local = `This server searches on ${count(status.threads, "thread")} of its own, unsharded.`;
    show(cluster,
      card("Workers", workers.length
        ? table(WORKERS, workers)
        : h("p.empty", {}, shards.length ? "No worker has joined yet." : local)),
      shards.length > 0 && card("Shards", table(SHARDS, shards)));
    await pause(2);
  });
}
