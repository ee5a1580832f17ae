// Showing Python and diffs.

const KEYWORDS =
  "and as assert async await break class continue def del elif else except finally for from global if import in is" +
  " lambda nonlocal not or pass raise return try while with yield None True False";
// A long string may be cut off with its site.
const TOKEN = new RegExp(
  `(#.*)|("""[^]*?(?:"""|$)|'''[^]*?(?:'''|$)|"(?:\\\\.|[^"\\\\\\n])*"|'(?:\\\\.|[^'\\\\\\n])*')|\\b(${KEYWORDS.replaceAll(" ", "|")})\\b`,
);
const TOKEN_STYLES = ["", "comment", "string", "keyword"];
const SHORTEST_FOLD = 4;

// Splits a site into lines. Each has its number, its text, its coloured pieces, and the docstring that it is part of.
function linesOfSite({ code, start_line }) {
  const dedented = code.trimEnd().replace(new RegExp(`^${code.match(/^[ \t]*/)[0]}`, "gm"), "");
  const lines = [];
  const addLine = () => lines.push({ number: start_line + lines.length, text: "", pieces: [] });
  let codeBefore = "";
  addLine();
  dedented.split(TOKEN).forEach((token, index) => {
    if (!token) return;
    const style = TOKEN_STYLES[index % TOKEN_STYLES.length];
    const startsBody = /(^|:)\s*$/.test(codeBefore.replace(/[rR]$/, "")) && /^\s*[rR]?$/.test(lines.at(-1).text);
    const docstring = style === "string" && startsBody && /^("""|''')/.test(token) ? index : 0;
    if (style !== "comment") codeBefore = token.trim() ? token : codeBefore + token;
    token.split("\n").forEach((text, piece) => {
      if (piece) addLine();
      const line = lines.at(-1);
      line.text += text;
      line.pieces.push({ text, style });
      line.docstring ||= docstring;
    });
  });
  return lines;
}

// Draws a line. `marks` has a true for each character that is to stand out.
function lineElement(line, tone = "", marks = []) {
  let offset = 0;
  const spans = line.pieces.map(({ text, style }) => {
    const runs = runsOf(text.split(""), (_, index) => marks[offset + index] ?? false);
    offset += text.length;
    return runs.map(([isMarked, characters]) => el(`${isMarked ? "mark" : "span"}.${style}`, characters.join("")));
  });
  const node = el(`div.line.${tone}`, el("span.text", spans));
  node.dataset.line = line.number;
  // A line that wraps goes on to the right of its own indentation.
  node.style.setProperty("--indent", `${Math.min(line.text.search(/\S|$/), 16) + 2}ch`);
  return node;
}

// Splits items into [key, run] wherever their key changes.
function runsOf(items, keyOf) {
  const runs = [];
  items.forEach((item, index) => {
    const key = keyOf(item, index);
    if (runs.length && runs.at(-1)[0] === key) runs.at(-1)[1].push(item);
    else runs.push([key, [item]]);
  });
  return runs;
}

// A button that gives way to what it stands for.
const fold = (label, draw) => button("fold", (event) => event.currentTarget.replaceWith(...draw()), `… ${label}`);

// Draws rows, and folds each long run to which `reasonOf` gives a reason.
function foldedRows(rows, reasonOf, draw) {
  return runsOf(rows, reasonOf).map(([reason, run]) =>
    reason && run.length >= SHORTEST_FOLD ? fold(`${run.length} lines ${reason}`, () => run.map(draw)) : run.map(draw),
  );
}

const placeOf = (site) => [el("code", `${site.path}:${site.start_line}`), " ", el("span.muted", site.symbol)];

function cutNote(site) {
  const unread = site.end_line - site.start_line + 1 - site.code.split("\n").length;
  return unread > 0 && el("p.cut", `${counted(unread, "more line")} of ${site.path} ${unread > 1 ? "are" : "is"} not shown.`);
}

function siteFigure(site) {
  const caption = el("figcaption", placeOf(site));
  if (!site.code) return el("figure", caption);
  const rows = foldedRows(linesOfSite(site), (line) => line.docstring && "of docstring", (line) => lineElement(line));
  return el("figure", caption, el("div.code", rows), cutNote(site));
}

function diffLines(text) {
  const tones = { "+": "good", "-": "bad", "@": "muted" };
  const lines = text.replace(/\n$/, "").split("\n");
  return el("div.code.diff", lines.map((line) => el(`div.${tones[line[0]] ?? ""}`, line)));
}

function diffFigures(diff) {
  // A file's heading is told from a removed line that begins with two dashes by the two lines after it.
  const heading = /^(?:diff --git .*\n(?:(?:new|deleted) file mode .*\n|index .*\n)*)?--- (?:a\/)?(.*)\n\+\+\+ (?:b\/)?(.*)\n(?=@@)/m;
  const [unheaded, ...parts] = diff.split(heading);
  const figures = unheaded.trim() ? [el("figure", diffLines(unheaded))] : [];
  for (let index = 0; index < parts.length; index += 3) {
    const [before, after, hunks] = parts.slice(index, index + 3);
    const fate = before === "/dev/null" ? chip("new file", "good") : after === "/dev/null" && chip("deleted", "bad");
    figures.push(el("figure", el("figcaption", el("code", before === "/dev/null" ? after : before), fate), diffLines(hunks)));
  }
  return figures;
}
