// Two copies side by side, line for line and in order.

const CONTEXT_LINES = 3;
const MOST_WORDS_COMPARED = 400;

const pairInTurn = (left, right) =>
  Array.from({ length: Math.max(left.length, right.length) }, (_, index) => [left[index], right[index], false]);

// Where one copy has more lines than the other, those that begin alike belong together.
function pairByOpening(left, right) {
  if (left.length === right.length) return pairInTurn(left, right);
  return align(left, right, (line) => line.text.match(/\w+|$/)[0]).map(([one, other]) => [one, other, false]);
}

// Pairs off two lists by their longest common subsequence. Returns [left, right, isSame] for each row.
function align(left, right, keyOf, pairRest = pairInTurn) {
  const [ours, theirs] = [left.map(keyOf), right.map(keyOf)];
  const common = Array.from({ length: ours.length + 1 }, () => new Uint16Array(theirs.length + 1));
  for (let i = ours.length - 1; i >= 0; i--) {
    for (let j = theirs.length - 1; j >= 0; j--) {
      common[i][j] = ours[i] === theirs[j] ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const rows = [];
  for (let i = 0, j = 0; i < ours.length || j < theirs.length; ) {
    const [onlyLeft, onlyRight] = [[], []];
    while ((i < ours.length || j < theirs.length) && ours[i] !== theirs[j]) {
      if (j === theirs.length || (i < ours.length && common[i + 1][j] >= common[i][j + 1])) onlyLeft.push(left[i++]);
      else onlyRight.push(right[j++]);
    }
    rows.push(...pairRest(onlyLeft, onlyRight));
    if (i < ours.length && j < theirs.length) rows.push([left[i++], right[j++], true]);
  }
  return rows;
}

// For each of two lines, whether each character is in a word that the other lacks there.
function differingCharacters(...lines) {
  const words = lines.map((line) => line?.text.match(/\w+|\s+|[^]/gu) ?? []);
  if (words.some((list) => !list.length || list.length > MOST_WORDS_COMPARED)) return [[], []];
  const rows = align(...words, (word) => word);
  return [0, 1].map((side) => rows.flatMap((row) => Array((row[side] ?? "").length).fill(!row[2])));
}

function pairElement([left, right, isSame]) {
  const marks = isSame ? [] : differingCharacters(left, right);
  const cells = [left, right].map((line, side) =>
    line ? lineElement(line, isSame ? "" : ["left", "right"][side], marks[side]) : el("div.gap"),
  );
  return el(isSame ? "div.pair.same" : "div.pair", cells);
}

function comparison(one, other) {
  const rows = align(linesOfSite(one), linesOfSite(other), (line) => line.text.trimEnd(), pairByOpening);
  const isProse = (row) => row.slice(0, 2).every((line) => !line || line.docstring);
  const isNearChange = (index) =>
    rows.slice(Math.max(0, index - CONTEXT_LINES), index + CONTEXT_LINES + 1).some((row) => !row[2]);
  const proseDiffers = rows.some((row) => isProse(row) && !row[2]);
  // In a long pair, the differences would be lost among the lines that agree.
  const foldsSame = rows.filter((row) => !isProse(row)).length > 40;
  const reasonOf = (row, index) => {
    if (isProse(row)) return proseDiffers ? "of docstrings, which differ" : "of docstring";
    return foldsSame && index > 2 * CONTEXT_LINES && !isNearChange(index) && "that are the same";
  };
  const captions = el("figcaption.pair", el("div.left", placeOf(one)), el("div.right", placeOf(other)));
  return el("figure", captions, el("div.code", foldedRows(rows, reasonOf, pairElement)), cutNote(one), cutNote(other));
}

// One proposal may hold several groups of copies, so a site goes beside the first that resembles it.
function counterpartOf(site, sites) {
  const texts = (of) => of.code.split("\n").map((line) => line.trim()).filter(Boolean);
  const own = new Set(texts(site));
  const isAlike = (other) => other !== site && 2 * texts(other).filter((text) => own.has(text)).length >= own.size;
  return sites.find(isAlike) ?? sites[0];
}

// Shows the first two copies, with a button for each further one.
function copiesElement(sites) {
  const holder = el("div");
  const choices = sites.slice(1).map((site) => button("choice", () => choose(site), placeOf(site)));
  function choose(site) {
    choices.forEach((choice, index) => (choice.ariaPressed = sites[index + 1] === site));
    const pair = [counterpartOf(site, sites), site].sort((one, other) => sites.indexOf(one) - sites.indexOf(other));
    fill(holder, comparison(...pair));
  }
  choose(sites[1]);
  return [sites.length > 2 && el("div.choices", el("span.muted", "Compare:"), choices), holder];
}
