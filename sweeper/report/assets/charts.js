function drawTotals({ proposals, spend }) {
  const having = (test) => number(proposals.filter(test).length);
  const totals = [
    ["In the backlog", number(proposals.length), ""],
    ["Patches ready", having((each) => each.status === "ready"), "ready"],
    ["Lines to save", number(sum(proposals, (each) => each.lines_saved)), ""],
    ["New in this sweep", having((each) => each.is_new), ""],
    ["Escalated", having((each) => each.status === "escalated"), ""],
    ["Tokens spent", number(sum(spend, (night) => night.tokens)), ""],
  ];
  byId("totals").append(...totals.map(([name, value, tone]) => el(`div.${tone}`, el("dt", name), el("dd", value))));
}

function drawFunnel(funnel) {
  const widest = Math.max(1, ...funnel.map((step) => step.proposals));
  funnel.forEach((step, index) => {
    const bar = el(index < funnel.length / 2 ? "i.open" : "i.ready");
    bar.style.width = step.proposals ? `max(2px, ${(100 * step.proposals) / widest}%)` : 0;
    byId("funnel").append(el("span.muted", step.name), bar, el("b", number(step.proposals)));
  });
}

function drawNights(holder, nights, { measure, describe, whenEmpty }) {
  if (!nights.length) return holder.append(el("p.empty", whenEmpty));
  const highest = Math.max(1, ...nights.map(measure));
  const columns = nights.map((night) => {
    const bar = el("i.open");
    bar.style.height = `${(100 * measure(night)) / highest}%`;
    return Object.assign(el("div", bar), { title: `${night.night}: ${describe(night)}` });
  });
  const axis = el("p.axis", el("span", `since ${nights[0].night}`), el("span", describe(nights.at(-1))));
  holder.append(el("div.columns", columns), axis);
}

// A place is a file, or a folder with a closing slash, or "" for the whole repository.
const isUnder = (path, place) => path === place || (path.startsWith(place) && (!place || place.endsWith("/")));

// Shares each proposal's lines among its sites, and adds them up for each entry of a folder.
function entriesOf(folder, proposals) {
  const entries = new Map();
  for (const { sites, lines_saved, status } of proposals) {
    const share = Math.max(1, lines_saved) / sites.length;
    for (const { path } of sites) {
      if (!isUnder(path, folder)) continue;
      const name = path.slice(0, path.indexOf("/", folder.length) + 1) || path;
      const entry = entries.get(name) ?? { path: name, lines: 0, ready: 0 };
      entry.lines += share;
      if (status === "ready") entry.ready += share;
      entries.set(name, entry);
    }
  }
  return [...entries.values()];
}

// Opens the folders that would take up much of the map, and keeps the largest entries.
function hotspotsOf(folder, proposals) {
  let entries = entriesOf(folder, proposals);
  const large = sum(entries, (each) => each.lines) / 5;
  for (let big; (big = entries.find((each) => each.path.endsWith("/") && each.lines > large)); ) {
    entries = entries.filter((each) => each !== big).concat(entriesOf(big.path, proposals));
  }
  return entries.sort((one, other) => other.lines - one.lines).slice(0, 60);
}

// A treemap: halves the entries by weight, and the box across its longer side. Boxes are fractions of the map.
function placeTiles(entries, [x, y, width, height], aspect) {
  if (entries.length < 2) return entries.map((entry) => [entry, [x, y, width, height]]);
  const total = sum(entries, (each) => each.lines);
  let count = 1;
  let weight = entries[0].lines;
  while (count < entries.length - 1 && weight + entries[count].lines / 2 < total / 2) weight += entries[count++].lines;
  const part = weight / total;
  const [first, second] = width * aspect > height * 1.4
    ? [[x, y, width * part, height], [x + width * part, y, width * (1 - part), height]]
    : [[x, y, width, height * part], [x, y + height * part, width, height * (1 - part)]];
  return [...placeTiles(entries.slice(0, count), first, aspect), ...placeTiles(entries.slice(count), second, aspect)];
}

function drawHotspots(folder, proposals, choose) {
  const map = byId("hotspots");
  const { clientWidth, clientHeight } = map;
  const tiles = placeTiles(hotspotsOf(folder, proposals), [0, 0, 1, 1], clientWidth / clientHeight).map(([entry, box]) => {
    const roomy = box[2] * clientWidth > 46 && box[3] * clientHeight > 22;
    const tall = box[3] * clientHeight > 40;
    const name = entry.path.match(/[^/]+\/?$/)[0];
    const tile = el("button.tile", roomy && [el("b", name), tall && el("span", counted(entry.lines, "line"))]);
    const [left, top, width, height] = box.map((fraction) => `${100 * fraction}%`);
    Object.assign(tile.style, { left, top, width, height });
    tile.style.setProperty("--ready", `${(100 * entry.ready) / entry.lines}%`);
    tile.title = `${entry.path}: ${counted(entry.lines, "line")}, ${number(entry.ready)} ready`;
    tile.onclick = () => choose(entry.path);
    return tile;
  });
  map.replaceChildren(...(tiles.length ? tiles : [el("p.empty", "Nothing to show.")]));
}
