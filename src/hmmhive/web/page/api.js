// The HTTP API. A failure is an ApiError whose message can be shown.

import { memory, ROOT } from "./address.js";
import { pause } from "./dom.js";
import { LABELS } from "./words.js";

const OF_PROXIES = {
  413: "That is more than this server accepts at once. Split it.",
  414: "That is too long for an address. Shorten the filter.",
};

export class ApiError extends Error {
  /** `field` is that of the request, if one is at fault. */
  constructor(status, message, field) {
    super(message);
    Object.assign(this, { status, field });
  }
}

/** The validator's own messages are for programmers. */
function describe({ loc, msg, type }) {
  if (type.startsWith("invalid_") || !loc.length) return msg;
  if (loc[0] === "path") return "This address is not complete. Was a part of the link lost?";
  return LABELS[loc[1]] ? `“${LABELS[loc[1]]}” cannot have that value.` : "That cannot be used.";
}

export function apiLink(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  return `${ROOT}api/v1${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`;
}

const unreachable = () => {
  throw new ApiError(0, "The server cannot be reached.");
};
const isJson = (response) => response.headers.get("Content-Type")?.includes("json");

/** The response, once it is known to be a success. A body is a file, or becomes JSON. */
export async function send(method, path, { query, body } = {}) {
  const asJson = body && !(body instanceof Blob);
  const response = await fetch(apiLink(path, query), {
    method,
    headers: body && { "Content-Type": asJson ? "application/json" : "application/octet-stream" },
    body: asJson ? JSON.stringify(body) : body,
  }).catch(unreachable);
  if (response.ok) return response;
  const { status } = response;
  const [first] = (isJson(response) && (await response.json().catch(unreachable)).detail) || [];
  const message = first ? describe(first) : OF_PROXIES[status] ?? `The server answered ${status}.`;
  throw new ApiError(status, message, first?.loc[1]);
}

export async function call(method, path, options) {
  const response = await send(method, path, options);
  const text = await response.text().catch(unreachable);
  return text && isJson(response) ? JSON.parse(text) : text;
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body) => call("POST", path, { body });

const family = (readOnlyId) => `key ${readOnlyId.slice(0, 18)}`;

/** Whoever came by a job's own id keeps its powers, though the address then shows another. */
export const keepKey = (job) => memory.set(family(job.read_only_id), job.id);

/** The id that can change a job, or null if this browser may only read it. */
export async function keyOf(readOnlyId) {
  return (await post("/key", { read_only_id: readOnlyId, known: memory.get(family(readOnlyId)) })).id;
}

/** Repeat `step` until it returns true, outlasting a restart of the server. */
export async function poll(step) {
  const note = document.querySelector(".offline");
  for (;;) {
    try {
      const done = await step();
      note.hidden = true;
      if (done) return;
    } catch (error) {
      if (![0, 502, 503, 504].includes(error.status)) throw error;
      note.hidden = false;
      await pause(2);
    }
  }
}

/** Of overlapping calls, only the latest counts: `action` is given a test of whether it still is. */
export function latestOnly(action) {
  let latest = 0;
  return () => {
    const mine = ++latest;
    return action(() => mine === latest);
  };
}
