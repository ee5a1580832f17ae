// Draws the page from the address, and wires up its controls.

const SELECTS = {
  repo: repositories.map((repository) => repository.name),
  owner: everything.flatMap((proposal) => proposal.teams),
  kind: everything.map((proposal) => proposal.kind),
};
const SWITCHES = ["new", "strong"];
let listDrawnFor = null;
let isTyping = false;

function describeSweep({ started_at, head, python_lines }) {
  const time = started_at.slice(0, 16).replace("T", " ");
  return [`Swept ${time} UTC`, head && `commit ${head.slice(0, 8)}`, `${number(python_lines)} lines of Python`].filter(Boolean).join(" · ");
}

// What a reader could not guess about the last sweep.
function noticesOf({ name, sweep, skipped }) {
  const where = isCombined && `${name}: `;
  const files = skipped.map((file) => el("li", el("code", file.path), ` ${file.reason}`));
  const unread = `${counted(skipped.length, "file")} could not be scanned, so debt there is not counted.`;
  return [
    sweep.uncommitted_files > 0 &&
      el("p.notice", where, `The sweep read uncommitted changes in ${counted(sweep.uncommitted_files, "Python file")}, so this may differ from commit ${sweep.head.slice(0, 8)}.`),
    sweep.scope && el("p.notice", where, "The last sweep covered only ", el("code", sweep.scope), ". Any other proposals are from earlier sweeps."),
    skipped.length > 0 && el("details.notice", el("summary", where, unread), el("ul", files)),
  ].filter(Boolean);
}

function drawHeader(chosen) {
  const lines = sum(chosen, (repository) => repository.sweep.python_lines);
  const days = distinct(chosen.map((repository) => dayOf(repository.sweep.started_at))).sort();
  const span = distinct([days[0], days.at(-1)]).join(" to ");
  fill(byId("swept"), chosen.length === 1 ? describeSweep(chosen[0].sweep) : chosen.length && `Swept ${span} · ${number(lines)} lines of Python`);
  const notices = chosen.flatMap(noticesOf);
  const summary = el("summary", `${notices.length} notes on skipped files, uncommitted changes and partial sweeps`);
  fill(byId("notices"), notices.length > 3 ? el("details.notice", summary, notices) : notices);
}

function drawControls(state) {
  byId("q").value = state.q;
  for (const name of SWITCHES) byId(name).checked = state[name];
  for (const [name, values] of Object.entries(SELECTS)) {
    // A link may name a value that this report lacks, and its filter must still show.
    const options = distinct([...values, state[name]]).filter(Boolean).sort();
    const select = byId(name);
    select.length = 1;
    select.append(...options.map((value) => new Option(visible(value), value)));
    Object.assign(select, { value: state[name], hidden: options.length < 2 && !state[name] });
  }
  fill(byId("path"), `${state.path} ×`).hidden = !state.path;
  byId("clear").disabled = addressOf({ ...state, id: "" }) === "#";
}

function drawOverview(state) {
  const chosen = repositories.filter((repository) => !state.repo || repository.name === state.repo);
  const proposals = filtered(state);
  drawControls(state);
  drawHeader(chosen);
  drawTotals(state, proposals);
  drawFunnel(proposals);
  drawTrend(chosen, state);
  drawSpend(chosen);
  drawTables(chosen, state);
  drawList(state, proposals);
  drawMap(state, matches);
}

function draw() {
  const state = readAddress();
  const filters = addressOf({ ...state, id: "" });
  if (filters !== listDrawnFor) drawOverview(state);
  listDrawnFor = filters;

  const named = state.id ? proposalsNamed(state.id) : matches.slice(0, 1);
  const proposal = named.length === 1 ? named[0] : null;
  markRow(proposal, state.view);
  if (!proposal) return drawDetail(state.id && unresolvedElements(state.id, named));
  const back = button("link.back", () => (byId("backlog").scrollIntoView(), focusRow()), "↑ Back to the list");
  drawDetail(back, !matches.includes(proposal) && el("p.notice", "This proposal is not in the list that the filters give."), proposalElements(proposal));
}

// The dates of commits serve when they reach further back than the sweeps do.
function longerAxis() {
  const days = (axis) => sum(repositories, ({ trend }) => trend.filter((point) => point.axis === axis).length);
  const isBackfilled = repositories.some(({ trend }) => trend.some((point) => point.is_latest === null));
  return isBackfilled || days("commit") > days("sweep") ? "commit" : "sweep";
}

// One search is one step of Back, however many keys it took.
byId("q").oninput = () => {
  go({ q: byId("q").value }, { replace: isTyping });
  isTyping = true;
};
byId("q").onblur = () => (isTyping = false);
byId("q").onkeydown = (event) => {
  if (event.key !== "Enter" && event.key !== "ArrowDown") return;
  event.preventDefault();
  focusRow();
};
for (const name of Object.keys(SELECTS)) byId(name).onchange = () => go({ [name]: byId(name).value });
for (const name of SWITCHES) byId(name).onchange = () => go({ [name]: byId(name).checked ? "1" : "" });
byId("path").onclick = () => go({ path: "" });
byId("clear").onclick = () => go({ ...NO_FILTERS, view: DEFAULTS.view });
byId("all").onchange = () => pick(matches, byId("all").checked);
byId("axis").value = longerAxis();
byId("axis").onchange = () => {
  listDrawnFor = null;
  draw();
};
byId("theme").onclick = () => {
  const { style } = document.documentElement;
  const dark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = dark ? "light" : "dark";
};
onkeydown = (event) => {
  if (event.key === "Escape" && event.target !== byId("q")) focusRow();
  if (event.key === "/" && !event.target.matches("input:not([type=checkbox])")) {
    event.preventDefault();
    byId("q").focus();
  }
};
addEventListener("choice", draw);
onpopstate = () => {
  isTyping = false;
  draw();
};
draw();
if (readAddress().id) byId(isNarrow() ? "detail" : "backlog").scrollIntoView();
