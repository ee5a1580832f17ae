// Where the debt is: a treemap, or on a phone a list of bars.

const MOST_TILES = 24;

// Groups proposals by the place of each site. `lines` is the total of a place's list, and `own` its sites' share of that.
function entriesBy(proposals, placeOf) {
  const entries = new Map();
  for (const proposal of proposals) {
    for (const [place, sites] of Map.groupBy(proposal.sites, (site) => placeOf(site, proposal))) {
      if (!place) continue;
      const entry = entries.get(place) ?? { place, proposals: 0, lines: 0, own: 0, ready: 0, weight: 0 };
      const share = sites.length / proposal.sites.length;
      const weight = share * Math.max(1, proposal.lines_saved);
      entry.proposals++;
      entry.lines += proposal.lines_saved;
      entry.own += share * proposal.lines_saved;
      entry.weight += weight;
      if (proposal.stage === "ready") entry.ready += weight;
      entries.set(place, entry);
    }
  }
  return [...entries.values()].sort((one, other) => other.weight - one.weight);
}

function entriesOf(folder, proposals) {
  const childOf = (path) => path.slice(0, path.indexOf("/", folder.length) + 1) || path;
  return entriesBy(proposals, ({ path }) => isUnder(path, folder) && childOf(path));
}

// Returns a folder's entries. One that would be most of the map, such as src/, is opened.
function hotspotsOf(folder, proposals) {
  let entries = entriesOf(folder, proposals);
  const most = 0.6 * sum(entries, (entry) => entry.weight);
  for (let big; (big = entries.find((entry) => entry.place.endsWith("/") && entry.weight > most)); ) {
    entries = entries.filter((entry) => entry !== big).concat(entriesOf(big.place, proposals));
  }
  return entries.sort((one, other) => other.weight - one.weight);
}

// Halves the entries by weight, and the box across its longer side. Boxes are fractions of the map.
function placeTiles(entries, [x, y, width, height], aspect) {
  if (entries.length < 2) return entries.map((entry) => [entry, [x, y, width, height]]);
  const total = sum(entries, (entry) => entry.weight);
  let count = 1;
  let weight = entries[0].weight;
  while (count < entries.length - 1 && weight + entries[count].weight / 2 < total / 2) weight += entries[count++].weight;
  const part = weight / total;
  const [first, second] = width * aspect > height * 2
    ? [[x, y, width * part, height], [x + width * part, y, width * (1 - part), height]]
    : [[x, y, width, height * part], [x, y + height * part, width, height * (1 - part)]];
  return [...placeTiles(entries.slice(0, count), first, aspect), ...placeTiles(entries.slice(count), second, aspect)];
}

// The way up: a button for each folder above the chosen place.
function crumbsOf({ repo, path }) {
  const parts = path.match(/[^/]+\/?/g) ?? [];
  const crumbs = [
    ...(isCombined ? [["All repositories", { repo: "", path: "" }]] : []),
    ...(!isCombined || repo ? [[`${repo || repositories[0].name}/`, { path: "" }]] : []),
    ...parts.map((part, index) => [part, { path: parts.slice(0, index + 1).join("") }]),
  ];
  const above = crumbs.slice(0, -1).map(([name, changes]) => button("link", () => go(changes), name));
  return above.length > 0 && [above, el("b", crumbs.at(-1)[0])];
}

// Folders of different depths share the map, so each keeps its path from the open one. A file's tile has less room.
const nameOf = (place, folder) => (place.endsWith("/") ? place.slice(folder.length) : place.split("/").at(-1));

function drawMap(state, proposals) {
  const showsRepositories = isCombined && !state.repo && !state.path;
  const entries = showsRepositories ? entriesBy(proposals, (_, { repository }) => repository.name) : hotspotsOf(state.path, proposals);
  const map = byId("hotspots");
  const aspect = map.clientWidth / map.clientHeight || 2;
  const tiles = placeTiles(entries.slice(0, MOST_TILES), [0, 0, 1, 1], aspect).map(([entry, box]) => {
    const name = showsRepositories ? entry.place : nameOf(entry.place, state.path);
    const choose = () => go(showsRepositories ? { repo: entry.place } : { path: entry.place });
    const size = `${Math.round(entry.own) < entry.lines ? `${number(entry.own)} of ` : ""}${counted(entry.lines, "line")}`;
    const tile = button("tile", choose, el("b", name), el("span", size));
    const shares = { x: box[0], y: box[1], width: box[2], height: box[3], ready: entry.ready / entry.weight, bar: entry.weight / entries[0].weight };
    for (const [property, share] of Object.entries(shares)) tile.style.setProperty(`--${property}`, `${100 * share}%`);
    tile.title = tile.ariaLabel = visible(`${entry.place}: ${size} in ${counted(entry.proposals, "proposal")}`);
    return tile;
  });
  fill(map, tiles.length ? tiles : el("p.empty", "Nothing to show."));
  fill(byId("crumbs"), crumbsOf(state));
  const smaller = entries.length > MOST_TILES ? `The largest ${MOST_TILES} of ${number(entries.length)}. ` : "";
  fill(byId("map-note"), `${smaller}Green is ready. `, entries.some((entry) => Math.round(entry.own) < entry.lines) && "With “of”, the rest is in copies elsewhere.");
}
