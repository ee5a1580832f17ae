// The totals, the funnel, the trend, the spend, and the tables of repositories and owners.

const ALWAYS_SHOWN = ["backlog", "ready", "to-approve", "to-write", "dismissed", "gone"];
const FUNNEL = ["Found", "Within the rules", "Had a patch", "Became ready", "On a branch or PR", "Merged"];

// Each total is also the button for its list.
function drawTotals(state, proposals) {
  const views = Object.keys(VIEWS).filter(
    (view) => ALWAYS_SHOWN.includes(view) || view === state.view || everything.some((proposal) => isInView(proposal, view)),
  );
  const hadFocus = byId("totals").contains(document.activeElement);
  const cards = views.map((view) => {
    const members = proposals.filter((proposal) => isInView(proposal, view));
    const [name, tone] = VIEWS[view];
    const parts = [el("span", name), el("b", number(members.length)), el("small", counted(linesOf(members), "line"))];
    const choose = () => {
      go({ view });
      if (isNarrow()) byId("backlog").scrollIntoView();
    };
    const card = button(`total.${isPast(view) ? "past" : tone}`, choose, parts);
    card.dataset.view = view;
    card.ariaPressed = view === state.view;
    return card;
  });
  fill(byId("totals"), cards);
  if (hadFocus) cards[views.indexOf(state.view)].focus();
}

function drawFunnel(proposals) {
  const rows = FUNNEL.map((name, index) => {
    const count = proposals.filter((proposal) => proposal.reached > index).length;
    const bar = el(index < FUNNEL.length / 2 ? "i.open" : "i.good");
    bar.style.width = count ? `max(2px, ${(100 * count) / proposals.length}%)` : 0;
    return [el("span.muted", name), bar, el("b", number(count))];
  });
  fill(byId("funnel"), rows);
}

// Returns one repository's points, for an owner if one is given. The latest has the decisions made since its sweep.
function pointsOf(repository, owner) {
  return repository.trend.flatMap((point) => {
    if (point.axis !== byId("axis").value) return [];
    if (point.is_latest) {
      const listed = repository.proposals.filter((proposal) => isListed(proposal) && (!owner || proposal.teams.includes(owner)));
      return { day: point.day, proposals: listed.length, lines_saved: linesOf(listed) };
    }
    if (!owner) return point;
    if (!point.owners) return [];
    const own = point.owners.find((counts) => (counts.owner ?? NO_OWNER) === owner);
    return { proposals: 0, lines_saved: 0, ...own, day: point.day };
  });
}

// Adds up the trends of repositories. Each keeps its last value until its next one.
// Before its first it counts with that one, as a repository that joins later is no growth of the debt.
function trendOf(chosen, owner) {
  const series = chosen.map((repository) => pointsOf(repository, owner)).filter((points) => points.length);
  const days = distinct(series.flat().map((point) => point.day)).sort();
  const points = days.map((day) => {
    const latest = series.map((own) => own.findLast((point) => point.day <= day) ?? own[0]);
    return { day, proposals: sum(latest, (point) => point.proposals), lines: sum(latest, (point) => point.lines_saved) };
  });
  const change = sum(series, (own) => own.at(-1).lines_saved - own[0].lines_saved);
  const hasHistory = series.some((own) => own.length > 1);
  return { points, change, hasHistory, latecomers: series.filter((own) => own[0].day > days[0]).length };
}

// Draws points to scale in time, from zero.
function lineChart(points) {
  const times = points.map((point) => Date.parse(point.day));
  const highest = Math.max(1, ...points.map((point) => point.lines));
  const xs = times.map((time) => (100 * (time - times[0])) / (times.at(-1) - times[0]));
  const line = points.map((point, index) => `${xs[index]},${100 - (96 * point.lines) / highest}`).join(" ");
  const tips = points.map((point, index) => {
    const [from, to] = [xs[index - 1] ?? 0, xs[index + 1] ?? 100].map((x) => (x + xs[index]) / 2);
    const tip = svg("title", {}, `${point.day}: ${counted(point.lines, "line")} in ${counted(point.proposals, "proposal")}`);
    return svg("rect", { x: from, width: to - from, height: 100 }, tip);
  });
  const shapes = [svg("polygon", { points: `0,100 ${line} 100,100` }), svg("polyline", { points: line })];
  return svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", class: "chart" }, shapes, tips);
}

function drawTrend(chosen, state) {
  const { points, change, hasHistory, latecomers } = trendOf(chosen, state.owner);
  if (!hasHistory) {
    return fill(byId("trend"), el("p.empty", el("span", prose("No earlier day to compare with. `sweeper backfill` measures past commits."))));
  }
  const ends = [points[0], points.at(-1)].map((point) => el("span", `${point.day}: ${number(point.lines)}`));
  const isNarrowed = state.q || state.kind || state.path || state.new || state.strong || state.view !== "backlog";
  const summary = el("b", change ? `${signed(change)} lines` : "No change", isNarrowed && " in the whole backlog");
  const caveat = latecomers && el("p.axis", `Repositories first measured later (${number(latecomers)}) count with their first size until then.`);
  fill(byId("trend"), lineChart(points), el("p.axis", ends[0], summary, ends[1]), caveat);
}

function describeSpend(days) {
  const cost = sum(days, (day) => day.cost_usd ?? 0);
  const price = cost ? `, ${days.some((day) => day.lacks_prices) ? "at least " : ""}$${cost.toFixed(2)}` : "";
  return counted(sum(days, (day) => day.tokens), "token") + price;
}

function drawSpend(chosen) {
  const entries = chosen.flatMap((repository) => repository.spend).sort((one, other) => one.day.localeCompare(other.day));
  const days = [...Map.groupBy(entries, (entry) => entry.day)];
  byId("spend-card").hidden = !days.length;
  if (!days.length) return;
  const tokensOf = ([, own]) => sum(own, (entry) => entry.tokens);
  const highest = Math.max(...days.map(tokensOf));
  const columns = days.slice(-60).map((day) => {
    const bar = el("i.open");
    bar.style.height = `${(100 * tokensOf(day)) / highest}%`;
    return Object.assign(el("div", bar), { title: `${day[0]}: ${describeSpend(day[1])}` });
  });
  const [lastDay, latest] = days.at(-1);
  const facts = [`In all, since ${days[0][0]}: ${describeSpend(entries)}`, `On ${lastDay}: ${describeSpend(latest)}`];
  fill(byId("spend"), el("div.columns", columns), el("p.axis", facts.map((fact) => el("span", fact))));
}

// Draws a table with a row for each group of the backlog. A click on its name sets `filter`.
function drawGroups(filter, heading, groups, state) {
  const rows = groups
    .sort((one, other) => linesOf(other.members) - linesOf(one.members))
    .map(({ name, members, trend, note }) => {
      const choice = button("link", () => go({ [filter]: state[filter] === name ? "" : name, path: "" }), name);
      choice.ariaPressed = state[filter] === name;
      const counts = [members.length, members.filter((proposal) => proposal.stage === "ready").length, linesOf(members)];
      const history = trend.hasHistory && el("div.spark", lineChart(trend.points), el("span", trend.change ? signed(trend.change) : "0"));
      return el("tr", el("th", choice, note && el("small", note)), counts.map((count) => el("td", number(count))), el("td", history));
    });
  const header = el("tr", [heading, "Proposals", "Ready", "Lines", "Trend"].map((name) => el("th", name)));
  fill(byId(`by-${filter}`), el("table", el("thead", header), el("tbody", rows))).hidden = groups.length < 2;
}

// Each table leaves out its own filter, so that its other rows can still be chosen.
function drawTables(chosen, state) {
  const acrossRepositories = Map.groupBy(filtered({ ...state, repo: "" }).filter(isListed), (proposal) => proposal.repository);
  const repositoryGroups = repositories.map((repository) => ({
    name: repository.name,
    note: `swept ${dayOf(repository.sweep.started_at)}`,
    members: acrossRepositories.get(repository) ?? [],
    trend: trendOf([repository], state.owner),
  }));
  drawGroups("repo", "Repository", repositoryGroups, state);

  const acrossOwners = filtered({ ...state, owner: "" }).filter(isListed);
  const owners = distinct(chosen.flatMap((repository) => repository.proposals).flatMap((proposal) => proposal.teams));
  const ownerGroups = owners.map((name) => ({
    name,
    members: acrossOwners.filter((proposal) => proposal.teams.includes(name)),
    trend: trendOf(chosen, name),
  }));
  drawGroups("owner", "Owner", ownerGroups, state);
}
