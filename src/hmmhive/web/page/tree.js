// Who has the hits: a tree of taxa with counts. Choosing one filters the table.

import { get, latestOnly } from "./api.js";
import { card, count, h, reporting, show, tool, whole } from "./dom.js";

const FIRST_ROWS = 14, CHILDREN_AT_ONCE = 30;

/** Species that headers name may have no id. */
const keyOf = (node) => String(node.id || node.name);

/** A run of only children has the same hits throughout, and so is one row: that of its end. */
function condensed(node, above = []) {
  const children = node.children ?? [];
  if (children.length === 1 && children[0].hitcount === node.hitcount) {
    return condensed(children[0], [...above, node]);
  }
  return { ...node, above, children: children.map((child) => condensed(child)) };
}

/** The keys of the rows to unfold at first: the largest clades, while there is room. */
function largest(tops) {
  const unfolded = new Set(), waiting = [...tops];
  for (let rows = tops.length; waiting.length;) {
    const node = waiting.sort((a, b) => a.hitcount - b.hitcount).pop();
    if (unfolded.size && rows + node.children.length > FIRST_ROWS) continue;
    unfolded.add(keyOf(node));
    rows += node.children.length;
    waiting.push(...node.children);
  }
  return unfolded;
}

const stands = (node, key) => [node, ...node.above].some((each) => keyOf(each) === key);

function pathTo(nodes, key) {
  for (const node of nodes) {
    const rest = stands(node, key) ? [] : pathTo(node.children, key);
    if (rest) return [node, ...rest];
  }
  return null;
}

export function taxonTree(job, view, filters) {
  const [tree, messages] = [h("div.tree.bounded"), h("div")];
  const limits = new Map(); // how many children are shown, by key
  let tops = [], total = 0, unfolded;

  function item(node) {
    const key = keyOf(node), isOpen = unfolded.has(key), isChosen = stands(node, view.taxon);
    function fold() {
      unfolded[isOpen ? "delete" : "add"](key);
      draw();
    }
    const choose = () => view.change({ taxon: isChosen ? "" : key, clade: isChosen ? "" : node.name, page: 1 });
    const lineage = node.above.map((each) => each.name);
    return h("li", {},
      h("div.taxon", {},
        node.children.length > 0 && h("button.fold",
          { "aria-expanded": isOpen, "aria-label": `Unfold ${node.name}`, "data-key": `fold ${key}`, onclick: fold }),
        h("button.choose", { "aria-pressed": isChosen, "data-key": key, onclick: choose },
          h("span.name", { title: [...lineage, node.name].join(" › ") }, node.name, " ",
            h("small.wide", {}, node.rank !== "no rank" && node.rank,
              lineage.length > 0 && ` in ${lineage[0]}`)),
          h("span.number", {}, whole(node.hitcount)),
          h("span.share", {}, h("span", { style: { width: `${(100 * node.hitcount) / total}%` } })))),
      isOpen && node.children.length > 0 && list(node.children, key));
  }

  function list(nodes, key) {
    const limit = limits.get(key) ?? CHILDREN_AT_ONCE;
    function more() {
      limits.set(key, 4 * limit);
      draw();
    }
    return h("ul", {}, nodes.slice(0, limit).map(item), nodes.length > limit && h("li.more", {},
      tool(`${count(nodes.length - limit, "more", "more")}…`, more, { "data-key": `more ${key}` })));
  }

  const draw = () => show(tree, tops.length ? list(tops, "") : h("p.empty", {}, "No hit matches the filter."));

  const load = reporting(messages, latestOnly(async (isLatest) => {
    const { tree: root } = await get(`/result/${job.id}/taxa`, { ...filters(), taxon: "" });
    if (!isLatest()) return;
    [tops, total] = [(root.children ?? []).map((node) => condensed(node)), root.hitcount];
    unfolded = largest(tops);
    let siblings = tops, parent = "";
    for (const node of pathTo(tops, view.taxon) ?? []) {
      limits.set(parent, Math.max(CHILDREN_AT_ONCE, siblings.indexOf(node) + 1));
      unfolded.add(parent);
      [siblings, parent] = [node.children, keyOf(node)];
    }
    draw();
  }));
  view.watch(["filter", "only", "architecture"], load);
  view.watch(["taxon"], () => unfolded && draw());
  load();
  return card(null, h("p.about", {}, "Hits in each taxon. Choose one to see only its hits below."), messages, tree);
}
