// The report's data, and the ways to choose among its proposals.

// The stages of store/next_steps.py, each with its name and tone. These make up the backlog.
const OPEN_STAGES = {
  ready: ["Ready", "good"],
  "to-approve": ["Waits for a yes", "doubt"],
  escalated: ["Escalated", "bad"],
  "to-review": ["Waits for the jury", "open"],
  "to-write": ["Needs a patch", "open"],
  "by-hand": ["Fix by hand", "open"],
  held: ["Held back", "open"],
  "in-pr": ["In a PR", "special"],
};
const STAGES = {
  ...OPEN_STAGES,
  dismissed: ["Dismissed", ""],
  refuted: ["Refuted", ""],
  merged: ["Merged", "good"],
  gone: ["Gone", ""],
};
const NO_OWNER = "(no owner)";

const isListed = (proposal) => proposal.stage in OPEN_STAGES;
const linesOf = (proposals) => sum(proposals, (proposal) => proposal.lines_saved);
const lastEvent = (proposal, outcome) => proposal.history.findLast((event) => event.outcome === outcome);

// The lists that a reader can choose from: each stage, the whole backlog, and all that anyone approved.
function isInView(proposal, view) {
  if (view === "approved") return Boolean(lastEvent(proposal, "approved"));
  return view === "backlog" ? isListed(proposal) : proposal.stage === view;
}
const VIEWS = { backlog: ["Backlog", ""], ...OPEN_STAGES, approved: ["Approved", ""], ...STAGES };
const isPast = (view) => view !== "backlog" && !(view in OPEN_STAGES);

async function readData() {
  const packed = atob(byId("data").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < packed.length; index++) bytes[index] = packed.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const repositories = await readData();
const isCombined = repositories.length > 1;
const everything = repositories.flatMap((repository) => {
  for (const proposal of repository.proposals) {
    const { id, kind, title, owners, sites, history } = proposal;
    const said = history.flatMap((event) => [event.who ?? "", event.text]);
    const words = [id, kind, title, ...owners, ...sites.flatMap((site) => [site.path, site.symbol]), ...said];
    proposal.repository = repository;
    // Two repositories with the same code give it the same id.
    proposal.key = isCombined ? `${id}@${repository.name}` : id;
    proposal.teams = owners.length ? owners : [NO_OWNER];
    proposal.searchText = words.join("\n").toLowerCase();
  }
  return repository.proposals;
});
if (isCombined) everything.sort((one, other) => other.priority - one.priority);

// A place is a file, or a folder with a closing slash, or "" for the whole repository.
const isUnder = (path, place) => path === place || (path.startsWith(place) && (!place || place.endsWith("/")));

// Returns a test for one word of a search. `path:line` finds the sites that hold that line.
function searchFor(word) {
  const [, file, line] = word.replaceAll("\\", "/").match(/^(?:\.\/)?(.+?):(\d+)(?:[-:]\d*)*$/) ?? [];
  const isThere = (site) => {
    const path = `/${site.path.toLowerCase()}`;
    return site.start_line <= line && line <= site.end_line && (path.endsWith(`/${file}`) || file.endsWith(path));
  };
  return (proposal) => proposal.searchText.includes(word) || (file && proposal.sites.some(isThere));
}

// Returns the proposals of every stage that pass the filters.
function filtered({ q, repo, owner, kind, path, new: onlyNew, strong }) {
  const searches = q.toLowerCase().split(/\s+/).filter(Boolean).map(searchFor);
  return everything.filter(
    (proposal) =>
      (!repo || proposal.repository.name === repo) &&
      (!owner || proposal.teams.includes(owner)) &&
      (!kind || proposal.kind === kind) &&
      (!onlyNew || proposal.is_new) &&
      (!strong || proposal.is_strong) &&
      (!path || proposal.sites.some((site) => isUnder(site.path, path))) &&
      searches.every((finds) => finds(proposal)),
  );
}

// Returns the proposals that an id names. As on the command line, four characters of it will do.
function proposalsNamed(key) {
  const [, start, name] = key.match(/^([^@]*)(?:@([^]*))?$/);
  const isMeant = ({ id, repository }) => id.startsWith(start.toLowerCase()) && (!name || !isCombined || repository.name === name);
  return start.length < 4 ? [] : everything.filter(isMeant);
}
