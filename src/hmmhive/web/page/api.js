// The HTTP API. A failure is an ApiError whose message can be shown as it is.

import { pause } from "./dom.js";

export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

function describe({ loc, msg, type }) {
  const isOurs = type.startsWith("invalid_") || !loc.length;
  return isOurs ? msg : `${loc.at(-1)}: ${msg}`;
}

export async function call(method, path, { query = {}, body } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== "" && value != null);
  let response, text;
  try {
    response = await fetch(`/api/v1${path}${given.length ? "?" : ""}${new URLSearchParams(given)}`, {
      method,
      headers: body && { "Content-Type": "application/json" },
      body: body && JSON.stringify(body),
    });
    text = await response.text();
  } catch {
    throw new ApiError(0, "The server cannot be reached.");
  }
  const isJson = text && response.headers.get("Content-Type")?.includes("json");
  const reply = isJson ? JSON.parse(text) : text;
  if (response.ok) return reply;
  const message = reply.detail?.map(describe).join(" ");
  throw new ApiError(response.status, message ?? `The server answered ${response.status}.`);
}

export const get = (path, query) => call("GET", path, { query });
export const post = (path, body) => call("POST", path, { body });

/** Repeat `step` until it returns true, outlasting a restart of the server. */
export async function poll(step, connectionNote) {
  for (;;) {
    try {
      const done = await step();
      connectionNote.hidden = true;
      if (done) return;
    } catch (error) {
      if (![0, 502, 503, 504].includes(error.status)) throw error;
      connectionNote.hidden = false;
      await pause(2);
    }
  }
}
