// Figures, drawn in SVG at their true width so that text keeps its size on a phone.

import { count, evalue, h, show, svg, whole } from "./dom.js";

const HEIGHT = 150, TOP = 8, BOTTOM = 36, LEFT = 44, RIGHT = 12;
const FAMILY_COLOURS = 8;
const colours = new Map();

/** A class. Families take the colours in turn, and keep theirs throughout the page. */
export function colourOf(family) {
  if (!colours.has(family)) colours.set(family, `family${colours.size % FAMILY_COLOURS}`);
  return colours.get(family);
}

/** `draw(width)` gives the height and the shapes. */
function responsive(label, role, draw) {
  const holder = h("div.figure", {});
  let width;
  new ResizeObserver(() => {
    if (width === (width = holder.clientWidth) || !width) return;
    const [height, ...shapes] = draw(width);
    const drawing = svg("svg", { width, height, role, "aria-label": label }, shapes);
    requestAnimationFrame(() => show(holder, drawing));
  }).observe(holder);
  return holder;
}

/** Round numbers above 0 and up to `most`, no more than `wanted` of them. */
function ticks(most, wanted) {
  const rough = Math.max(1, most / wanted);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  return Array.from({ length: Math.floor(most / step) }, (_, i) => (i + 1) * step);
}

const text = (x, y, anchor, content, kind) =>
  svg("text", { x, y, "text-anchor": anchor, class: kind }, content);
const rule = (x1, y1, x2, y2, kind) => svg("line", { x1, y1, x2, y2, class: kind });

function countAxis(most, width) {
  const y = (value) => HEIGHT - BOTTOM - (value / Math.max(most, 1)) * (HEIGHT - BOTTOM - TOP);
  const grid = [0, ...ticks(most, 5)].map((value) => [
    rule(LEFT, y(value), width - RIGHT, y(value), value ? "grid" : "axis"),
    text(LEFT - 6, y(value) + 4, "end", whole(value)),
  ]);
  return [y, grid];
}

function positionAxis(length, x, y) {
  const room = x(length) - x(0);
  const marks = ticks(length, room / 70).filter((at) => at > 1 && x(length) - x(at) > 40);
  return [...new Set([1, ...marks, length])].map((at) => [
    rule(x(at - 0.5), y, x(at - 0.5), y + 4, "axis"),
    text(x(at - 0.5), y + 16, at === length ? "end" : "middle", whole(at)),
  ]);
}

export const legend = () => h("small.legend", {},
  h("span.included", {}, "included"), h("span.others", {}, "below the threshold"));

export function depthFigure({ included, others }) {
  const length = included.length;
  const all = included.map((depth, i) => depth + others[i]);
  const most = all.reduce((a, b) => Math.max(a, b), 0);
  return responsive("Number of domains over each position of the query", "img", (width) => {
    const x = (position) => LEFT + (position / length) * (width - LEFT - RIGHT);
    const [y, grid] = countAxis(most, width);
    const steps = (depths) =>
      depths.map((depth, i) => (depth === depths[i - 1] ? "" : `H${x(i)}V${y(depth)}`)).join("");
    const area = (depths, kind) =>
      svg("path", { class: kind, d: `M${x(0)} ${y(0)}${steps(depths)}H${x(length)}V${y(0)}Z` });
    return [HEIGHT, grid, area(all, "others"), area(included, "included"),
      positionAxis(length, x, y(0)),
      text((LEFT + width) / 2, HEIGHT - 3, "middle", "position on the query")];
  });
}

const powerOfTen = (exponent) => (exponent >= -2 ? String(Number(`1e${exponent}`)) : `1e${exponent}`);

export function histogramFigure(bars) {
  const most = Math.max(...bars.map((bar) => bar.included + bar.others));
  return responsive("Number of hits in each range of E-values", "img", (width) => {
    const [y, grid] = countAxis(most, width);
    const step = (width - LEFT - RIGHT) / bars.length;
    const labelEvery = Math.ceil(44 / step);
    const shapes = bars.map(({ low, high, included, others }, i) => {
      const x = LEFT + i * step;
      const box = (from, to, kind) =>
        svg("rect", { class: kind, x: x + 1, width: step - 2, y: y(to), height: y(from) - y(to) });
      const bounds = [low !== null && `over ${powerOfTen(low)}`, high !== null && `up to ${powerOfTen(high)}`];
      return svg("g", {},
        svg("title", {}, `${count(included + others, "hit")} ${bounds.filter(Boolean).join(", ")}`),
        box(0, included, "included"),
        box(included, included + others, "others"),
        high !== null && i % labelEvery === 0 && [
          rule(x + step, y(0), x + step, y(0) + 4, "axis"),
          text(x + step, y(0) + 16, "middle", powerOfTen(high)),
        ]);
    });
    return [HEIGHT, grid, shapes, text((LEFT + width) / 2, HEIGHT - 3, "middle", "E-value")];
  });
}

export const wins = (domain) => domain.included && !domain.outcompeted;

/** Included domains sit on the sequence. Those that miss, or overlap a better one, are thin bars. */
export function architectureFigure(domains, length, open) {
  if (!domains.length) return h("p.empty", {}, "No domain is within the reporting threshold.");
  const winners = domains.filter(wins);
  const families = [...new Map(winners.map((domain) => [domain.index, domain])).values()];
  const laneEnds = [];
  const losers = domains.filter((domain) => !wins(domain)).map((domain) => {
    let lane = laneEnds.findIndex((end) => end < domain.start);
    if (lane < 0) lane = laneEnds.length;
    laneEnds[lane] = domain.end;
    return [domain, lane];
  }).filter(([, lane]) => lane < 5);

  const drawing = responsive("Domains along the query", "img", (width) => {
    const x = (position) => 6 + (position / length) * (width - 12);
    const shape = (domain, kind, y, height) => {
      const { name, start, end, ievalue, index, number, included } = domain;
      const size = Math.max(2, x(end) - x(start - 1));
      return svg("g", { class: "domain", onclick: () => open(index, number) },
        svg("title", {}, `${name}, ${start}–${end}, E-value ${evalue(ievalue)}`,
          !included && ", not included"),
        svg("rect", { class: kind, x: x(start - 1), y, width: size, height, rx: Math.min(6, height / 2) }),
        height > 20 && size > 7.5 * name.length + 4
          && text(x(start - 1) + size / 2, y + 19, "middle", name, "inside"));
    };
    const base = 62 + 7 * Math.min(laneEnds.length, 5);
    return [base + 22,
      svg("rect", { class: "backbone", x: x(0), y: 28, width: x(length) - x(0), height: 6, rx: 3 }),
      winners.map((domain) => shape(domain, colourOf(domain.name), 16, 30)),
      losers.map(([domain, lane]) =>
        shape(domain, domain.included ? "beaten" : "others", 52 + 7 * lane, 4)),
      rule(x(0), base, x(length), base, "axis"),
      positionAxis(length, x, base)];
  });
  const key = families.map((family) => {
    const copies = winners.filter((domain) => domain.index === family.index).length;
    return h(`button.quiet.${colourOf(family.name)}`,
      { title: family.description, onclick: () => open(family.index) },
      family.name, copies > 1 && ` ×${copies}`);
  });
  return [drawing, h("div.legend", {}, key,
    losers.some(([domain]) => domain.included) && h("small.beaten", {}, "overlaps a better domain"),
    losers.some(([domain]) => !domain.included) && h("small.others", {}, "not included"))];
}

/** Where a stretch lies within `length`, as a style. */
export const placed = (from, to, length) =>
  ({ left: `${(100 * (from - 1)) / length}%`, width: `${(100 * (to - from + 1)) / length}%` });

export function track({ query_spans: spans, query_spans_included: included }, length) {
  const label = spans.map(([from, to], i) => `${from}–${to}${included[i] ? "" : " (not included)"}`);
  const title = label.join(", ");
  return h("div.track", { role: "img", "aria-label": title || "no domain", title },
    spans.map(([from, to], i) =>
      h(included[i] ? "span.included" : "span.others", { style: placed(from, to, length) })));
}
