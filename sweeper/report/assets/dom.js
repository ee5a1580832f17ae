// Making elements, and putting numbers into words.

const byId = (id) => document.getElementById(id);
const isNarrow = () => matchMedia("(max-width: 900px)").matches;
const numerals = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const number = (value) => numerals.format(value);
const signed = (value) => `${value < 0 ? "−" : "+"}${number(Math.abs(value))}`;
const counted = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const sum = (items, measure) => items.reduce((total, item) => total + measure(item), 0);
const distinct = (values) => [...new Set(values)];
const dayOf = (time) => time.slice(0, 10);

// Marks that reorder text could make code read as other code, so they are spelled out.
const visible = (text) =>
  text.replace(/[\u202a-\u202e\u2066-\u2069]/g, (mark) => `\\u${mark.charCodeAt(0).toString(16)}`);

// Replaces an element's children. Strings become text nodes, so nothing is ever read as HTML.
function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

// Makes an element from "tag.class".
function el(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  return fill(node, children);
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return fill(node, children);
}

const button = (classes, onclick, ...children) => Object.assign(el(`button.${classes}`, children), { onclick });
const chip = (text, tone = "") => el(`span.chip.${tone}`, text);

// Lets a long name or path wrap after a dot, a slash or an underscore.
const breakable = (text) => text.split(/(?<=[a-z\d][./_])(?=\w)/i).map((part) => [part, el("wbr")]);

// Sets what stands between backticks as code.
const prose = (text) => text.split(/`([^`\n]+)`/).map((part, index) => (index % 2 ? el("code", part) : part));
