// The scripts are joined into one module, in the order dom, charts, detail, backlog.

const byId = (id) => document.getElementById(id);
const numerals = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const number = (value) => numerals.format(value);
const counted = (value, noun) => `${number(value)} ${noun}${Math.round(value) === 1 ? "" : "s"}`;
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);

// Marks that reorder text could make code read as other code, so they are spelled out.
const visible = (text) =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

// Makes an element from "tag.class". Strings become text nodes, so nothing is ever read as HTML.
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  for (const child of children.flat(2)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

const chip = (text, tone = text) => el(`span.chip.${tone}`, text.replace("in_pr", "in PR"));
