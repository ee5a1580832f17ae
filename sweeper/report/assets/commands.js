// Commands to copy. The page changes nothing itself.

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`);

async function copyText(node) {
  try {
    await navigator.clipboard.writeText(node.textContent);
    return true;
  } catch {
    // A page served over plain HTTP has no clipboard of its own.
    getSelection().selectAllChildren(node);
    return document.execCommand("copy");
  }
}

// Draws an action as its purpose, its command, a field for any option to fill in, and a button that copies it.
function commandElement({ purpose, command, option }, repository) {
  const [flag, placeholder] = option.split(" ");
  const text = el("code");
  const field = option && Object.assign(el("input"), { placeholder: { TEXT: "Why?", NEW: "New name" }[placeholder] ?? placeholder, ariaLabel: flag });
  const copy = button("copy", async () => {
    if (field && !field.value.trim()) {
      field.setCustomValidity("Fill this in first.");
      return field.reportValidity();
    }
    copy.textContent = (await copyText(text)) ? "Copied" : "Selected";
  });
  function write() {
    const filled = field ? ` ${flag} ${shellWord(field.value.trim() || placeholder)}` : "";
    fill(text, `sweeper ${command}${filled}${repository.db_option}`);
    copy.textContent = "Copy";
    if (field) field.setCustomValidity("");
  }
  if (field) {
    field.oninput = write;
    field.onkeydown = (event) => event.key === "Enter" && copy.click();
  }
  write();
  return el("div.command", el("span.purpose", purpose), text, field, copy);
}

// Returns one action for each decision that some of these proposals allow. They are of one repository.
function jointActions(proposals) {
  const decisions = [["approve", "", "Approve"], ["dismiss", "--reason TEXT", "Dismiss"], ["reopen", "", "Reopen"]];
  return decisions.flatMap(([verb, option, name]) => {
    // Overruling the jury is never a proposal's first action, or is that of a refuted one. It is done one at a time.
    const allows = ({ id, stage, actions }) =>
      stage !== "refuted" && (verb === "approve" ? actions.slice(0, 1) : actions).some((action) => action.command === `${verb} ${id}`);
    const members = proposals.filter(allows);
    if (!members.length) return [];
    const doubted = verb === "approve" ? members.filter((proposal) => proposal.doubts.length).length : 0;
    const share = members.length < proposals.length ? ` of ${number(proposals.length)}` : "";
    const purpose = `${name} ${number(members.length)}${share}${doubted ? ` (${number(doubted)} with doubts)` : ""}`;
    return { purpose, option, command: `${verb} ${members.map((proposal) => proposal.id).join(" ")}` };
  });
}

// Each repository's commands stand apart, as they are run in different folders.
function jointCommands(proposals) {
  return [...Map.groupBy(proposals, (proposal) => proposal.repository)].map(([repository, own]) => {
    const commands = jointActions(own).map((action) => commandElement(action, repository));
    return [
      isCombined && el("h3", `In ${repository.name}`),
      commands.length ? commands : el("p.muted", "No decision applies to these together."),
    ];
  });
}
