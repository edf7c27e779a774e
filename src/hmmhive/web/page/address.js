// Addresses. The page may stand under any prefix, and its address holds the whole view.

export const ROOT = new URL("..", import.meta.url).pathname;
export const jobLink = (id) => `${ROOT}results/${id}`;
export const databaseLink = (id) => ROOT + encodeURIComponent(id);

/** A default is text, a number from 1, or a list of choices that starts with the default. */
const defaultOf = (kind) => (Array.isArray(kind) ? kind[0] : kind);

function read(text, kind) {
  if (Array.isArray(kind)) return kind.find((choice) => String(choice) === text) ?? kind[0];
  if (typeof kind === "number") return /^[1-9]\d{0,8}$/.test(text) ? Number(text) : kind;
  return text ?? kind;
}

/** Values that live in the address, and so outlast a reload, Back, and being passed on. */
export function addressView(kinds, path = location.pathname) {
  const watchers = [];

  function fromAddress() {
    const given = new URLSearchParams(location.search);
    return Object.fromEntries(
      Object.entries(kinds).map(([name, kind]) => [name, read(given.get(name), kind)]));
  }

  function adopt(values) {
    const changed = Object.keys(values).filter((name) => values[name] !== view[name]);
    Object.assign(view, values);
    return Promise.all(watchers
      .filter(([names]) => names.some((name) => changed.includes(name)))
      .map(([, action]) => action()));
  }

  const view = {
    ...fromAddress(),
    /** A `minor` change is no step of its own for Back. Resolves when all is drawn. */
    change(changes, { minor = false } = {}) {
      const set = Object.entries(kinds)
        .map(([name, kind]) => [name, changes[name] ?? view[name], defaultOf(kind)])
        .filter(([, value, usual]) => value !== usual)
        .map(([name, value]) => [name, value]);
      const address = `${path}${set.length ? "?" : ""}${new URLSearchParams(set)}${location.hash}`;
      history[minor ? "replaceState" : "pushState"](null, "", address);
      return adopt(changes);
    },
    watch: (names, action) => watchers.push([names, action]),
    /** For what is too long to send to a server. */
    setFragment: (text) => history.replaceState(null, "", path + location.search + text),
  };
  addEventListener("popstate", () => adopt(fromAddress()));
  return view;
}

/** Numbers from text such as `0-4,9`, below `count`. */
export function fromRanges(text, count) {
  const numbers = new Set();
  for (const [, first, last = first] of text.matchAll(/(\d+)(?:-(\d+))?/g)) {
    for (let n = Number(first); n <= Number(last) && n < count; n++) numbers.add(n);
  }
  return numbers;
}

export function asRanges(numbers) {
  const runs = [];
  for (const n of [...numbers].sort((a, b) => a - b)) {
    if (runs.at(-1)?.[1] === n - 1) runs.at(-1)[1] = n;
    else runs.push([n, n]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/** This tab's memory. A browser may refuse it, or have no room. */
export const memory = {
  get(key) {
    try {
      return JSON.parse(sessionStorage.getItem(`${ROOT}:${key}`));
    } catch {
      return null;
    }
  },
  set(key, value) {
    try {
      sessionStorage.setItem(`${ROOT}:${key}`, JSON.stringify(value));
      return true;
    } catch {
      return false;
    }
  },
};
