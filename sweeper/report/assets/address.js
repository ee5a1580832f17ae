// The address holds all that the reader has chosen, so links and Back work. The page is drawn from it.

const NO_FILTERS = { q: "", repo: "", owner: "", kind: "", path: "", new: "", strong: "" };
const DEFAULTS = { ...NO_FILTERS, view: "backlog", id: "" };

function readAddress() {
  const fragment = location.hash.slice(1);
  const given = new URLSearchParams(fragment.includes("=") ? fragment : `id=${fragment}`);
  const state = Object.fromEntries(Object.entries(DEFAULTS).map(([name, value]) => [name, given.get(name) ?? value]));
  const named = proposalsNamed(state.id);
  if (!given.has("view") && named.length === 1 && !isListed(named[0])) state.view = named[0].stage;
  if (!Object.hasOwn(VIEWS, state.view)) state.view = DEFAULTS.view;
  return state;
}

function addressOf(state) {
  const chosen = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(chosen)}`.replaceAll("%2F", "/").replaceAll("%40", "@").replaceAll("%3A", ":");
}

// Changes the address, and has the page drawn. The open proposal stays only while it is in the list.
function go(changes, { replace = false } = {}) {
  const state = { ...readAddress(), ...changes };
  if (state.id && !("id" in changes)) {
    const named = proposalsNamed(state.id);
    const stays = named.length === 1 && isInView(named[0], state.view) && filtered(state).includes(named[0]);
    if (!stays) state.id = "";
  }
  const address = addressOf(state);
  if (address !== (location.hash || "#")) history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("choice"));
}
