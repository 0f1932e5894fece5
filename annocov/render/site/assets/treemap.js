// A treemap of one directory. Tile area is the slot count, and color is the ratio of filled slots.
"use strict";

// Orange through grey to blue, all light enough for dark text in either theme.
const COLOR_STOPS = [[242, 150, 60], [226, 224, 216], [96, 165, 240]];

function interpolateColor(ratio) {
  const [from, to] = ratio < 0.5 ? COLOR_STOPS : COLOR_STOPS.slice(1);
  const weight = ratio < 0.5 ? ratio * 2 : ratio * 2 - 1;
  return `rgb(${from.map((value, index) => Math.round(value + (to[index] - value) * weight))})`;
}

function collectChildren(directory) {
  const children = new Map();
  for (const [path, url, , , slots, filled] of annocov.files) {
    if (!slots || !path.startsWith(directory)) continue;
    const name = /^[^/]*\/?/.exec(path.slice(directory.length))[0];
    const href = name.endsWith("/") ? buildDirectoryFragment(directory + name) : url;
    const child = children.get(name) ?? { name, href, slots: 0, filled: 0 };
    children.set(name, { ...child, slots: child.slots + slots, filled: child.filled + filled });
  }
  return [...children.values()].sort((left, right) => right.slots - left.slots);
}

// Squarified layout: fill strips along the shorter side, extending each while its worst aspect ratio improves.
function* computeLayout(entries, width, height) {
  const scale = (width * height) / entries.reduce((sum, entry) => sum + entry.slots, 0);
  let [x, y, start] = [0, 0, 0];
  while (start < entries.length) {
    const isTall = width - x < height - y;
    const side = isTall ? width - x : height - y;
    let [end, area, worstRatio] = [start, 0, Infinity];
    for (; end < entries.length; end++) {
      const thickness = (area + entries[end].slots * scale) / side;
      const aspectRatio = Math.max((entries[start].slots * scale) / thickness ** 2, thickness ** 2 / (entries[end].slots * scale));
      if (aspectRatio > worstRatio) break;
      [area, worstRatio] = [thickness * side, aspectRatio];
    }
    const thickness = area / side;
    let offset = 0;
    for (const entry of entries.slice(start, end)) {
      const length = (entry.slots * scale) / thickness;
      yield isTall ? [entry, x + offset, y, length, thickness] : [entry, x, y + offset, thickness, length];
      offset += length;
    }
    [x, y, start] = isTall ? [x, y + thickness, end] : [x + thickness, y, end];
  }
}

function renderTreemap() {
  let directory = new URLSearchParams(location.hash.slice(1)).get("in") ?? "";
  let entries = collectChildren(directory);
  while (entries.length === 1 && entries[0].name.endsWith("/")) {
    directory += entries[0].name;
    entries = collectChildren(directory);
  }
  const container = getById("treemap");
  const hadFocus = container.contains(document.activeElement);
  container.replaceChildren(...[...computeLayout(entries, container.clientWidth, container.clientHeight)].map(([entry, left, top, width, height]) => {
    const [percent, remaining] = [formatPercent(entry.filled, entry.slots), `${formatNumber(entry.slots - entry.filled)} to fill`];
    const title = `${directory}${entry.name}: ${percent} of ${formatNumber(entry.slots)} slots filled, ${remaining}`;
    const labels = [percent, remaining].filter((line) => line.length * 7.5 + 14 < width);
    const lines = width < 44 ? [] : [entry.name, ...labels].slice(0, Math.max(0, Math.floor((height - 6) / 17)));
    const tile = createElement("a", { href: entry.href, title, ariaLabel: title }, ...lines.map((line) => createElement("span", {}, line)));
    Object.assign(tile.style, { left: `${left}px`, top: `${top}px`, width: `${width}px`, height: `${height}px`, background: interpolateColor(entry.filled / entry.slots) });
    return tile;
  }));
  if (hadFocus) container.firstChild?.focus({ preventScroll: true });
  const parts = directory.split("/").slice(0, -1);
  const breadcrumbs = parts.map((part, index) => createElement("a", { href: buildDirectoryFragment(`${parts.slice(0, index + 1).join("/")}/`) }, part));
  const trail = getById("trail");
  const focusedIndex = [...trail.children].indexOf(document.activeElement);
  trail.replaceChildren(createElement("a", { href: "#in=" }, "All"), ...breadcrumbs.flatMap((breadcrumb) => [" / ", breadcrumb]));
  trail.children[focusedIndex]?.focus({ preventScroll: true });
}

getById("scale").style.background = `linear-gradient(to right, ${[0, 0.5, 1].map(interpolateColor)})`;
addEventListener("hashchange", renderTreemap);
addEventListener("resize", renderTreemap);
renderTreemap();
