// Filters and sorts the rows as the view says, and draws those that are in sight.

const ROW_HEIGHT = 30;  // pixels, as in page.css
const MAX_TRACK = 8e6;  // pixels; browsers cannot lay out a much taller box
const MAX_PRINTED = 2000;  // rows; more would stall the print preview

const list = byId("list");
const tiles = byId("outcomes").children;
const OPENING_STATUS = rows.some(row => hasStatus(row, "look")) ? "look" : "all";

// What the user has asked for. The status is null until one is chosen, and `cause` is a button.
const view = { text: "", status: null, cause: null, column: COLUMNS[0], way: 1, picked: null };

let sorted = rows;
let listed = [];
let chosen = null;  // the row in the detail: the one that the user picked, or else the first

// The page opens on the maps to look at, but a search should find any map.
function statusInForce() {
  return view.status ?? (view.text.trim() || view.cause ? "all" : OPENING_STATUS);
}

function sortRows() {
  const keys = rows.map(view.column.key);
  const hasKey = row => keys[row.place] !== null;
  const isText = keys.some(key => typeof key === "string");
  const compare = isText ? collator.compare : (one, other) => one - other;
  const order = (one, other) => view.way * compare(keys[one.place], keys[other.place]);

  // Rows with nothing in the column come last, either way.
  sorted = rows.filter(hasKey).sort(order).concat(rows.filter(row => !hasKey(row)));

  for (const each of COLUMNS) each.heading.ariaSort = null;
  view.column.heading.ariaSort = view.way > 0 ? "ascending" : "descending";
}

function filterRows() {
  const status = statusInForce();
  const words = view.text.split(/\s+/).filter(Boolean).map(searchable);
  const cause = Number(view.cause?.value);
  const hasCause = row => !view.cause || row.notes.some(note => note.cause === cause);

  const found = sorted.filter(row => hasWords(row, words));
  listed = found.filter(row => hasStatus(row, status) && hasCause(row));
  drawFilters(status, words.length ? found.length - listed.length : 0);

  // One row more is for the headings.
  byId("track").style.height = `${Math.min((listed.length + 1) * ROW_HEIGHT, MAX_TRACK)}px`;
  list.scrollTop = 0;
  choose(listed.includes(view.picked) ? view.picked : listed[0]);
}

function drawFilters(status, hiddenMatches) {
  if (byId("text").value !== view.text) byId("text").value = view.text;
  byId("status").value = status;
  for (const tile of tiles) tile.ariaPressed = tile.value === status;
  for (const each of causeButtons) each.ariaPressed = each === view.cause;

  byId("cause").hidden = !view.cause;
  const wording = view.cause?.querySelector(".wording").textContent;
  byId("cause").firstElementChild.textContent = `Cause: ${wording}`;

  byId("count").textContent = `${worded(listed.length)} of ${worded(rows.length)} rows`;
  byId("more").hidden = !hiddenMatches;
  byId("more").textContent = `Show ${worded(hiddenMatches)} more that the other filters hide`;
}

// Returns how many rows fit, the first of them, and how far the list scrolls for each row.
function rowsInSight() {
  const count = Math.floor(list.clientHeight / ROW_HEIGHT) - 1;
  const hidden = Math.max(listed.length - count, 0);
  const step = (list.scrollHeight - list.clientHeight) / hidden;
  const first = hidden && step ? Math.min(Math.round(list.scrollTop / step), hidden) : 0;
  return { count, first, step };
}

function lineOf(row) {
  const cells = COLUMNS.map(column => element("td", column.style ?? "", ...column.cell(row)));
  for (const cell of cells) cell.title = cell.textContent;  // a cell may be too narrow for it

  const line = element("tr", "", ...cells);
  line.ariaSelected = row === chosen;
  line.dataset.place = row.place;
  return line;
}

function drawRows() {
  const { count, first } = rowsInSight();
  list.querySelector("tbody").replaceChildren(...listed.slice(first, first + count).map(lineOf));
}

// Paper cannot scroll, so it has a table of its own.
function drawForPrint() {
  const titles = element("tr", "", ...COLUMNS.map(each => element("th", "", each.title)));
  const lines = listed.slice(0, MAX_PRINTED).map(lineOf);
  const table = element("table", "", element("thead", "", titles), element("tbody", "", ...lines));

  const cut = `Only the first ${worded(MAX_PRINTED)} rows are printed. Export CSV for all of them.`;
  byId("printed").replaceChildren(listed.length > MAX_PRINTED ? element("p", "", cut) : "", table);
}

// Shows a row's detail, and scrolls the list to it.
function choose(row) {
  chosen = row;

  const index = listed.indexOf(row);
  const { count, first, step } = rowsInSight();
  if (row && index < first) list.scrollTop = index * step;
  if (index >= first + count) list.scrollTop = (index - count + 1) * step;
  drawRows();

  const nothing = element("p", "faint", "No row matches these filters.");
  byId("chosen").replaceChildren(...(row ? detailOf(row) : [nothing]));
  byId("detail").scrollTop = 0;
}
