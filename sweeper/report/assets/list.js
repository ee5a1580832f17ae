// The list, and the choice of several proposals for one decision.

// Rows are added a page at a time, which keeps a long backlog quick.
const PAGE = 100;
const picked = new Set();
const rowsDrawn = new Map();
let matches = [];

// The line that says why a row is in its list.
function remarkOn(proposal, view) {
  const event = isPast(view) && lastEvent(proposal, view);
  if (event) return [dayOf(event.at), event.who, event.text].filter(Boolean).join(" · ");
  return view === "to-approve" && (proposal.doubts[0]?.text ?? proposal.reason);
}

function rowOf(proposal, view) {
  const { title, stage, sites, doubts, repository } = proposal;
  const place = `${isCombined ? `${repository.name}: ` : ""}${sites[0].path}:${sites[0].start_line}`;
  const isSettled = stage === "ready" || stage === "in-pr";
  const facts = [
    chip(...STAGES[stage]),
    isListed(proposal) && doubts.length > 0 && chip(counted(doubts.length, isSettled ? "accepted doubt" : "doubt"), isSettled ? "" : "doubt"),
    !proposal.is_strong && chip("weak"),
    proposal.probable_bug && chip("probable bug", "bad"),
    el("small", `${counted(proposal.lines_saved, "line")} · `, breakable(place), sites.length > 1 && ` +${sites.length - 1}`),
  ];
  const remark = remarkOn(proposal, view);
  const open = button("open-row", null, el("b", breakable(title)), el("span.facts", facts), remark && el("small.remark", prose(remark)));
  const box = Object.assign(el("input"), { type: "checkbox", checked: picked.has(proposal), ariaLabel: "Select", tabIndex: -1 });
  open.tabIndex = -1;
  open.onclick = () => {
    go({ id: proposal.key });
    if (isNarrow()) byId("detail").scrollIntoView();
  };
  open.onkeydown = (event) => onRowKey(event, proposal);
  box.onchange = () => pick([proposal], box.checked);
  const row = el("div.row", el("label", box), open);
  rowsDrawn.set(proposal, { row, open, box });
  return row;
}

function onRowKey(event, proposal) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  if (step) {
    const next = matches[matches.indexOf(proposal) + step];
    if (next) go({ id: next.key }, { replace: true });
    focusRow();
  } else if (event.key === "Enter") {
    go({ id: proposal.key });
    focusPatch();
  } else if (event.key === "x" || event.key === " ") {
    pick([proposal], !picked.has(proposal));
  } else return;
  event.preventDefault();
}

const focusRow = () => byId("list").querySelector("[tabindex='0']")?.focus();

// Returns the rows of the page that starts at `from`, with a button for the next page in each direction asked for.
function pageFrom(from, view, directions) {
  const more = (direction, count) => {
    if (!directions.includes(direction) || count <= 0) return null;
    const start = from + direction * PAGE;
    const show = (event) => event.currentTarget.replaceWith(...pageFrom(start, view, [direction]));
    return button("more", show, `Show ${direction > 0 ? "more" : "earlier"} (${number(count)} left)`);
  };
  const rows = matches.slice(from, from + PAGE).map((proposal) => rowOf(proposal, view));
  return [more(-1, from), ...rows, more(1, matches.length - from - PAGE)].filter(Boolean);
}

function drawRows(view, around = 0) {
  rowsDrawn.clear();
  const emptiness = everything.some((proposal) => isInView(proposal, view)) ? "Nothing matches." : `${VIEWS[view][0]}: none.`;
  const rows = matches.length ? pageFrom(around - (around % PAGE), view, [-1, 1]) : el("p.empty", emptiness);
  fill(byId("list"), rows).scrollTop = 0;
}

function drawList({ view, path }, proposals) {
  matches = proposals.filter((proposal) => isInView(proposal, view));
  if (isPast(view)) {
    const timeOf = (proposal) => (lastEvent(proposal, view) ?? proposal.history.at(-1))?.at ?? proposal.first_seen;
    matches.sort((one, other) => timeOf(other).localeCompare(timeOf(one)));
  }
  const lines = linesOf(matches);
  const [here] = path ? entriesBy(matches, (site) => isUnder(site.path, path)) : [];
  const share = here && Math.round(here.own) < lines && `, ${number(here.own)} of them in ${path}`;
  fill(byId("count"), el("b", VIEWS[view][0]), ` ${counted(matches.length, "proposal")}, ${counted(lines, "line")}`, share);
  drawRows(view);
  drawPicked();
}

// Marks the open proposal's row, and makes it the list's one stop for the Tab key.
function markRow(proposal, view) {
  if (!rowsDrawn.has(proposal) && matches.includes(proposal)) drawRows(view, matches.indexOf(proposal));
  const stop = rowsDrawn.get(proposal) ?? rowsDrawn.values().next().value;
  for (const [own, { row, open }] of rowsDrawn) {
    row.ariaCurrent = own === proposal;
    open.tabIndex = open === stop.open ? 0 : -1;
  }
  const [list, row] = [byId("list"), rowsDrawn.get(proposal)?.row];
  if (row) list.scrollTop = Math.min(row.offsetTop, Math.max(list.scrollTop, row.offsetTop + row.offsetHeight - list.clientHeight));
}

function pick(proposals, isOn) {
  for (const proposal of proposals) {
    picked[isOn ? "add" : "delete"](proposal);
    if (rowsDrawn.has(proposal)) rowsDrawn.get(proposal).box.checked = isOn;
  }
  drawPicked();
}

function drawPicked() {
  const listed = matches.filter((proposal) => picked.has(proposal)).length;
  const unlisted = picked.size > listed ? `, ${number(picked.size - listed)} of them not in this list` : "";
  const heading = el("p.facts", el("b", `${number(picked.size)} selected${unlisted}`), button("link", () => pick([...picked], false), "Select none"));
  fill(byId("picked"), heading, jointCommands([...picked])).hidden = !picked.size;
  Object.assign(byId("all"), { checked: listed > 0 && listed === matches.length, indeterminate: listed > 0 && listed < matches.length });
}
