// Connects the controls and the page's address to the view.

// ---- The address holds the view, so that it can be reloaded, gone back to and passed on.

const ADDRESS_DELAY = 200;  // milliseconds; browsers refuse a change for each key that is held down
let addressTimer = null;

// A WAD may hold several maps of one name.
function rowsTitled(title) {
  return rows.filter(row => printable(titleOf(row)) === title);
}

function addressOfView() {
  const parts = new URLSearchParams();
  if (view.text) parts.set("text", view.text);
  if (view.status) parts.set("status", view.status);
  if (view.cause) parts.set("cause", view.cause.dataset.name);
  if (view.column !== COLUMNS[0]) parts.set("sort", view.column.title);
  if (view.way < 0) parts.set("order", "descending");

  if (chosen && chosen === view.picked) {
    parts.set("row", printable(titleOf(chosen)));
    const namesakes = rows.filter(row => row.map === chosen.map && row.file === chosen.file);
    if (namesakes[0] !== chosen) parts.set("namesake", namesakes.indexOf(chosen));
  }
  return `#${parts}`;
}

// What the address names may be gone, if the report has been written again.
function showAddress() {
  clearTimeout(addressTimer);
  addressTimer = null;

  const parts = new URLSearchParams(location.hash.slice(1));
  const statuses = [...byId("status").options].map(option => option.value);
  view.text = parts.get("text") ?? "";
  view.status = statuses.find(status => status === parts.get("status")) ?? null;
  view.cause = causeButtons.find(each => each.dataset.name === parts.get("cause")) ?? null;
  view.column = COLUMNS.find(column => column.title === parts.get("sort")) ?? COLUMNS[0];
  view.way = parts.get("order") === "descending" ? -1 : 1;
  view.picked = parts.has("row") ? rowsTitled(parts.get("row"))[parts.get("namesake") ?? 0] : null;

  sortRows();
  filterRows();
  byId("detail").classList.toggle("open", Boolean(parts.get("row")));
}

function updateAddress() {
  clearTimeout(addressTimer);
  addressTimer = null;
  history.replaceState(null, "", addressOfView());
}

function updateAddressSoon() {
  clearTimeout(addressTimer);
  addressTimer = setTimeout(updateAddress, ADDRESS_DELAY);
}

// Changes the view by a step that Back undoes.
function change(changes) {
  if (addressTimer) updateAddress();

  Object.assign(view, changes);
  if (changes.column) sortRows();
  filterRows();
  history.pushState(null, "", addressOfView());
}

// ---- What the user does

function search() {
  const text = byId("text").value;
  if (!view.text) return change({ text });

  // The rest of the typing is part of the same step.
  view.text = text;
  filterRows();
  updateAddressSoon();
}

function showOnly(status, cause = null) {
  change({ text: "", status, cause, picked: null });
  byId("filters").scrollIntoView({ block: "nearest" });
  list.scrollIntoView({ block: "nearest" });
}

function sortBy(column) {
  // Of figures, the largest are the ones to see first.
  const firstWay = column.style === "number" ? -1 : 1;
  const way = view.column === column ? -view.way : firstWay;
  change({ column, way });
}

function pick(row) {
  view.picked = row;
  choose(row);
  updateAddressSoon();
}

function openDetail() {
  byId("detail").classList.add("open");
  byId("detail").scrollIntoView({ block: "nearest" });
}

function closeDetail() {
  byId("detail").classList.remove("open");
  list.focus();
}

function clickInList(event) {
  const line = event.target.closest("tbody tr");
  if (!line) return;

  pick(rows[line.dataset.place]);
  openDetail();
}

function keyInList(event) {
  if (event.target !== list || !listed.length) return;

  if (event.key === "Enter") {
    openDetail();
    byId("detail").focus();
    return;
  }

  const { count } = rowsInSight();
  const all = listed.length;
  const moves = { ArrowDown: 1, ArrowUp: -1, PageDown: count, PageUp: -count, End: all, Home: -all };
  if (!moves[event.key]) return;
  event.preventDefault();

  const to = listed.indexOf(chosen) + moves[event.key];
  pick(listed[Math.min(Math.max(to, 0), all - 1)]);
}

// Only the rows in sight are in the page, so a copy of the whole list is made here.
function copyList(event) {
  const selection = getSelection();
  const isWhole = selection.isCollapsed
    ? document.activeElement === list
    : selection.containsNode(list);
  if (!isWhole) return;

  event.clipboardData.setData("text/plain", asTable(listed, "\t"));
  event.preventDefault();
}

// ---- Setting up

// Makes some buttons one stop for Tab. The arrow keys move among them.
function groupForKeys(buttons) {
  buttons.forEach((button, index) => {
    button.tabIndex = index ? -1 : 0;
    button.onkeydown = event => {
      const move = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
      const next = buttons[index + move];
      if (!next) return;

      event.preventDefault();
      button.tabIndex = -1;
      next.tabIndex = 0;
      next.focus();
    };
  });
}

function addHeadings() {
  for (const column of COLUMNS) {
    const style = column.style === "number" ? "number" : "";
    column.heading = element("th", style, element("button", "", column.title));
    column.heading.style.width = `${column.width}rem`;
    column.heading.onclick = () => sortBy(column);
    list.querySelector("thead tr").append(column.heading);
  }
}

// Adds the tiles that the outcomes leave out, and gives each tile a place in the status filter.
function addStatuses() {
  const countOf = status => rows.filter(row => hasStatus(row, status)).length;
  const tile = (status, words) => {
    const total = element("strong", "", worded(countOf(status)));
    const button = element("button", `tile ${status}`, total, ` ${words}`);
    button.value = status;
    return button;
  };

  const outcomes = byId("outcomes");
  outcomes.prepend(tile("look", "to look at"));
  for (const verdict of isCheck ? [] : ["broken", "flawed"]) {
    if (countOf(verdict)) outcomes.append(tile(verdict, `left ${verdict}`));
  }

  const status = byId("status");
  status.add(new Option("Any status", "all"));
  for (const each of outcomes.children) {
    status.add(new Option(each.textContent, each.value));
    each.onclick = () => showOnly(each.ariaPressed === "true" ? "all" : each.value);
  }
}

addHeadings();
addStatuses();
groupForKeys([...tiles]);
groupForKeys(causeButtons);
groupForKeys([...list.querySelectorAll("th button")]);

for (const each of causeButtons) {
  each.onclick = () => showOnly("all", each === view.cause ? null : each);
}
byId("text").oninput = search;
byId("status").onchange = event => change({ status: event.target.value });
byId("cause").onclick = () => change({ cause: null });
byId("more").onclick = () => change({ status: "all", cause: null });
byId("clear").onclick = () => change({ text: "", status: "all", cause: null });
byId("export").onclick = () => saveCsv(listed);
byId("close").onclick = closeDetail;
byId("detail").onkeydown = event => { if (event.key === "Escape") closeDetail(); };
list.onclick = clickInList;
list.onkeydown = keyInList;
list.onscroll = drawRows;
document.addEventListener("copy", copyList);
window.onresize = drawRows;
window.onpopstate = showAddress;
window.onbeforeprint = drawForPrint;
window.onafterprint = () => byId("printed").replaceChildren();

showAddress();
document.documentElement.dataset.ready = "true";
