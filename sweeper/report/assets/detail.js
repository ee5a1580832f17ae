const KEYWORDS =
  "and as assert async await break class continue def del elif else except finally for from global if import in is" +
  " lambda nonlocal not or pass raise return try while with yield None True False";
const TOKEN = new RegExp(
  `(#.*)|("""[^]*?"""|'''[^]*?'''|"(?:\\\\.|[^"\\\\\\n])*"|'(?:\\\\.|[^'\\\\\\n])*')|\\b(${KEYWORDS.replaceAll(" ", "|")})\\b`,
);
const TOKEN_STYLES = ["span", "span.comment", "span.string", "span.keyword"];
const TONES = {
  approve: "good", upheld: "good", passed: "good", shown: "good",
  reject: "bad", refuted: "bad", failed: "bad",
  rework: "doubt", bug: "doubt", escalated: "doubt", doubt: "doubt",
};

// One element for each line of Python, with its tokens coloured.
function colouredLines(code) {
  const lines = [el("div")];
  code.split(TOKEN).forEach((token, index) => {
    token?.split("\n").forEach((text, piece) => {
      if (piece) lines.push(el("div"));
      if (text) lines.at(-1).append(el(TOKEN_STYLES[index % TOKEN_STYLES.length], text));
    });
  });
  return lines;
}

const dedented = (code) => code.replace(new RegExp(`^${code.match(/^[ \t]*/)[0]}`, "gm"), "");
const trimmedLines = (code) => code.split("\n").map((line) => line.trim());

// Marks the lines that some other copy lacks.
function siteFigure(site, copies) {
  const caption = el("figcaption", el("code", `${site.path}:${site.start_line}`), " ", el("span.muted", site.symbol));
  if (!site.code) return el("figure", caption);
  const lines = colouredLines(dedented(site.code.trimEnd()));
  const texts = trimmedLines(site.code.trimEnd());
  // One proposal may hold several groups of copies, so a site is compared with those that resemble it.
  const alike = copies.filter((copy) => texts.filter((text) => copy.has(text)).length * 2 >= texts.length);
  const others = alike.length > 1 ? alike : copies;
  texts.forEach((text, index) => {
    lines[index].dataset.line = site.start_line + index;
    if (text && others.some((copy) => !copy.has(text))) lines[index].className = "doubt";
  });
  const hidden = site.end_line - site.start_line + 1 - lines.length;
  return el("figure", caption, el("pre", lines, hidden > 0 && el("div.muted", `… ${counted(hidden, "more line")}`)));
}

function diffFigures(diff) {
  const tones = { "+": "good", "-": "bad", "@": "muted" };
  // A file's heading is told from a removed line that begins with two dashes by the two lines after it.
  const parts = diff.split(/^(?:diff --git .*\n)?--- (?:a\/)?(.*)\n\+\+\+ .*\n(?=@@)/m).slice(1);
  return parts.flatMap((path, index) => {
    if (index % 2) return [];
    const lines = parts[index + 1].replace(/\n$/, "").split("\n");
    const shown = lines.map((line) => el(`div.${tones[line[0]] ?? ""}`, line));
    return el("figure", el("figcaption", el("code", path)), el("pre", shown));
  });
}

const stepOf = ({ who, outcome, text }) =>
  el(`p.step.${TONES[outcome] ?? ""}`, el("b", who), chip(outcome, TONES[outcome] ?? ""), text && `\n${text}`);

function drawDetail(proposal) {
  const pane = byId("detail");
  pane.scrollTop = 0;
  if (!proposal) return pane.replaceChildren();
  const { id, kind, status, sites, diff, observations, owners, checks, trail } = proposal;
  const copies = proposal.has_copies ? sites.filter((site) => site.code).map((site) => new Set(trimmedLines(site.code))) : [];
  const facts = [kind, `saves ${counted(proposal.lines_saved, "line")}`, `rank ${proposal.rank}`, ...owners];
  const chips = [chip(status), proposal.is_new && chip("new"), proposal.probable_bug && chip("probable bug", "bad")];
  const parts = [
    el("h2", proposal.title),
    el("p.facts", chips, el("code", id), el("span.muted", facts.join(" · "))),
    proposal.pr_url && el("p.muted", `Pull request: ${proposal.pr_url}`),
    el("p", proposal.why),
    observations.length > 0 && el("ul", observations.map((line) => el("li", line))),
    el("h3", counted(sites.length, "site"), copies.length > 1 && ", with differing lines shaded"),
    el("div.sites", sites.map((site) => siteFigure(site, copies))),
    el("h3", "Patch"),
    ["submitted", "named"].includes(proposal.patch_model)
      ? el("p.facts", chip(proposal.patch_model, "doubt"))
      : proposal.patch_model && el("p.facts", chip("model-written", "doubt"), proposal.patch_model),
    diff ? diffFigures(diff) : el("p.muted", proposal.declined ? `None: ${proposal.declined}` : "None."),
    proposal.doubts?.map((text) => stepOf({ who: "Verifier", outcome: "doubt", text })),
    proposal.shown?.length > 0 && stepOf({ who: "Verifier", outcome: "shown", text: proposal.shown.join("\n") }),
    checks.map(stepOf),
    el("h3", "Jury"),
    trail.length ? trail.map(stepOf) : el("p.muted", `Not reviewed. ${proposal.deferred ?? ""}`),
    el("h3", "Decide"),
    el("pre", el("div", `sweeper approve ${id}`), el("div", `sweeper dismiss ${id} --reason "..."`)),
  ];
  pane.replaceChildren(...parts.flat().filter(Boolean));
}
