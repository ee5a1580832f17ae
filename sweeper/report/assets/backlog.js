// Rows are added a page at a time, which keeps a long backlog quick.
const PAGE = 100;

async function readData() {
  const packed = atob(byId("data").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let index = 0; index < packed.length; index++) bytes[index] = packed.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const report = await readData();
const searchText = report.proposals.map(({ id, kind, title, owners, sites }) =>
  [id, kind, title, ...owners, ...sites.flatMap((site) => [site.path, site.symbol])].join("\n").toLowerCase(),
);
let folder = "";
let matches = [];

function select(proposal) {
  for (const row of byId("list").children) row.ariaCurrent = row.dataset.id === proposal?.id;
  drawDetail(proposal);
}

function rowOf(proposal) {
  const { rank, title, status, sites, lines_saved } = proposal;
  const where = `${counted(lines_saved, "line")} · ${sites[0].path}${sites.length > 1 ? ` +${sites.length - 1}` : ""}`;
  const row = el("button.row", el("small", `${rank}`), el("b", title), chip(status), el("small.where", where));
  row.dataset.id = proposal.id;
  row.title = title;
  row.onclick = () => {
    history.replaceState(null, "", `#${proposal.id}`);
    select(proposal);
  };
  return row;
}

function addPage(from) {
  byId("list").append(...matches.slice(from, from + PAGE).map(rowOf));
  if (from + PAGE >= matches.length) return;
  const more = el("button.more", `Show more (${number(matches.length - from - PAGE)} left)`);
  more.onclick = () => {
    more.remove();
    addPage(from + PAGE);
    byId("list").children[from + PAGE].focus();
  };
  byId("list").append(more);
}

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const [kind, status, onlyNew] = [byId("kind").value, byId("status").value, byId("new").checked];
  matches = report.proposals.filter(
    (proposal, index) =>
      (!kind || proposal.kind === kind) &&
      (!status || proposal.status === status) &&
      (!onlyNew || proposal.is_new) &&
      proposal.sites.some((site) => isUnder(site.path, folder)) &&
      words.every((word) => searchText[index].includes(word)),
  );
  byId("count").value = `${number(matches.length)} of ${number(report.proposals.length)}`;
  byId("list").replaceChildren();
  byId("list").scrollTop = 0;
  addPage(0);
  if (!matches.length) byId("list").append(el("p.empty", report.proposals.length ? "Nothing matches." : "The backlog is empty."));
  select(matches[0]);
  drawHotspots(folder, matches, chooseFolder);
}

function chooseFolder(path) {
  folder = path;
  Object.assign(byId("folder"), { hidden: !path, textContent: `${visible(path)} ×` });
  filter();
}

function followLink() {
  const linked = report.proposals.find((proposal) => `#${proposal.id}` === location.hash);
  if (!linked) return;
  select(linked);
  byId("backlog").scrollIntoView();
}

for (const field of ["kind", "status"]) {
  const values = [...new Set(report.proposals.map((proposal) => proposal[field]))].sort();
  byId(field).append(...values.map((value) => new Option(value, value)));
}
for (const control of ["search", "kind", "status", "new"]) byId(control).oninput = filter;
byId("folder").onclick = () => chooseFolder("");
byId("list").onkeydown = (event) => {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
};
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
onhashchange = followLink;

byId("swept").textContent = report.swept;
drawTotals(report);
drawFunnel(report.funnel);
drawNights(byId("trend"), report.trend, {
  measure: (night) => night.proposals,
  describe: (night) => `${counted(night.proposals, "proposal")}, ${counted(night.lines, "line")}`,
  whenEmpty: "No sweep yet.",
});
drawNights(byId("spend"), report.spend, {
  measure: (night) => night.tokens,
  describe: (night) => counted(night.tokens, "token") + (night.cost_usd ? `, $${night.cost_usd.toFixed(2)}` : ""),
  whenEmpty: "No model has been asked.",
});
filter();
followLink();
