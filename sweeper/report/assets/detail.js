// One proposal: its next step, its patch, its code, and all that was said and done about it.

const TONES = {
  approve: "good", approved: "good", upheld: "good", passed: "good", shown: "good", accepted: "good", merged: "good",
  reject: "bad", rejected: "bad", refuted: "bad", failed: "bad",
  rework: "doubt", bug: "doubt", escalated: "doubt", doubt: "doubt", returned: "doubt",
};
const AUTHORS = { submitted: "as submitted", named: "with the names given" };
const SITES_WITH_CODE = 6;

function stepElement({ at, who, outcome, text }) {
  const tone = TONES[outcome] ?? "";
  const heading = el("p.facts", at && el("span.muted", dayOf(at)), who && el("b", who), chip(outcome, tone));
  return el(`div.step.${tone}`, heading, text && el("p", prose(text)));
}

function nextStepElement({ stage, reason, actions, repository, pr_url }) {
  const [name, tone] = STAGES[stage];
  const link = /^https?:\/\//.test(pr_url ?? "") && Object.assign(el("a", pr_url), { href: pr_url, rel: "noreferrer" });
  const isQuoted = link && reason.endsWith(pr_url);
  return el(
    `div.next.${tone}`,
    el("p", chip(name, tone), " ", prose(isQuoted ? reason.slice(0, -pr_url.length) : reason), link && !isQuoted && " ", link),
    actions.map((action) => commandElement(action, repository)),
  );
}

function patchSection({ diff, patch_model, doubts, answers, shown, checks }) {
  const author = patch_model ? AUTHORS[patch_model] ?? `written by the model ${patch_model}` : "written by a codemod";
  const verdicts = [
    doubts.map((doubt) => el("div.step.doubt", el("p", chip("doubt", "doubt"), " ", prose(doubt.text)), doubt.diff && el("figure", diffLines(doubt.diff)))),
    answers.map((text) => stepElement({ who: "Judge", outcome: "answer", text })),
    shown?.length > 0 && stepElement({ who: "Verifier", outcome: "shown", text: shown.join("\n") }),
  ];
  if (!diff) return checks.length > 0 && [el("h3", "Rules"), checks.map(stepElement)];
  return [el("h3", `Patch, ${author}`), verdicts, diffFigures(diff), checks.map(stepElement)];
}

function sitesSection({ sites, has_copies }) {
  if (has_copies && sites.length > 1 && sites.every((site) => site.code)) {
    return [el("h3", `${sites.length} copies, with their differences marked`), copiesElement(sites)];
  }
  const rest = sites.slice(SITES_WITH_CODE);
  return [
    el("h3", counted(sites.length, "site")),
    sites.slice(0, SITES_WITH_CODE).map(siteFigure),
    rest.length > 0 && fold(counted(rest.length, "more site"), () => rest.map(siteFigure)),
  ];
}

function proposalElements(proposal) {
  const { id, kind, rank, repository, observations, owners, trail, history } = proposal;
  const facts = [isCombined && repository.name, kind, `${counted(proposal.lines_saved, "line")} to save`, rank && `rank ${rank}`, ...owners];
  const chips = [proposal.is_new && isListed(proposal) && chip("new", "special"), proposal.probable_bug && chip("probable bug", "bad")];
  return [
    el("h2", proposal.title),
    el("p.facts", el("code.id", id), el("span.muted", facts.filter(Boolean).join(" · ")), chips),
    el("p", prose(proposal.why)),
    observations.length > 0 && el("ul", observations.map((line) => el("li", prose(line)))),
    nextStepElement(proposal),
    patchSection(proposal),
    sitesSection(proposal),
    trail.length > 0 && [el("h3", "Jury"), trail.map(stepElement)],
    el("h3", "History"),
    el("div.history", [{ at: proposal.first_seen, outcome: "found" }, ...history].map(stepElement)),
  ];
}

// Says why a link opens no proposal, and offers those that it may mean.
function unresolvedElements(key, named) {
  const id = el("code", key);
  if (named.length) {
    const choices = named.map((proposal) =>
      button("choice", () => go({ id: proposal.key }), el("code", proposal.key), " ", proposal.title),
    );
    return [el("p.notice", "More than one proposal has an id that starts with ", id, "."), el("div.choices", choices)];
  }
  const why = key.length < 4 ? " is too short for an id. Give at least four characters." : " is the id of no proposal in this report.";
  return el("p.notice", id, why);
}

function drawDetail(...children) {
  fill(byId("detail"), children).scrollTop = 0;
}

// Moves the focus to the first diff or code of the open proposal.
function focusPatch() {
  const heading = byId("detail").querySelector("h3") ?? byId("detail");
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
  heading.scrollIntoView();
}
