// Unpacks the report's rows, filters and sorts them, and draws those that are in view.
// Users' text enters the page only as text nodes, through `element`.

const ROW_HEIGHT = 30;  // pixels, as in report.css
const MAX_TRACK = 8e6;  // pixels; browsers cannot lay out a much taller box

// The label of each figure, in the order of _FIGURES and _QUAKE3_FIGURES in page.py.
const FIGURES = [
  "Nodes", "Segs", "Subsectors", "Vertices", "Mean depth", "BLOCKMAP bytes", "REJECT bytes",
  "Visible pairs", "Past vanilla's limits", "Loads in",
  "Brushes", "Surfaces", "Leaves", "Clusters", "Portals", "Areas", "Visible, %",
];
const [SEGS, BLOCKMAP, PAIRS, LIMITS, SHARE] = [
  "Segs", "BLOCKMAP bytes", "Visible pairs", "Past vanilla's limits", "Visible, %",
].map(label => FIGURES.indexOf(label));

// The verdicts and severities that rank a row, worst first.
const RANKS = ["error", "broken", "change", "fault", "flawed", "warning", "notice"];

const isCheck = document.documentElement.dataset.command === "check";
const isQuake3 = document.documentElement.dataset.command === "quake3";

// Most maps have something for check to warn of, so there a warning alone calls for no look.
const LAST_TO_LOOK_AT = RANKS.indexOf(isCheck ? "flawed" : "warning");

const byId = id => document.getElementById(id);
const list = byId("list");
const causeButtons = [...byId("causes").children];
const severities = new Map(causeButtons.map(each => [Number(each.value), each.dataset.severity]));
const collator = new Intl.Collator("en", { numeric: true });
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

// ---- Reading the rows

async function readRows() {
  const binary = atob(byId("rows").textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);

  const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
  const lines = (await new Response(stream).text()).split("\n").filter(Boolean);

  // Files come in the order in which they were finished, which tells a reader nothing.
  const files = lines.map(line => JSON.parse(line));
  files.sort(([one], [other]) => collator.compare(one, other));
  return files.flatMap(([path, rows]) => rows.map(row => toRow(path, row)));
}

function toRow(file, [map, outcome, said, verdict = "", format = "", before = [], after = []]) {
  const notes = said.map(([cause, text]) => ({ cause, text, severity: severities.get(cause) }));

  const signs = [verdict, notes[0]?.severity];  // the notes come worst first
  const worst = RANKS.findIndex(sign => signs.includes(sign));
  const rank = worst < 0 ? RANKS.length : worst;

  if (after[SHARE]) after[SHARE] *= 100;  // it is shown as a percentage
  return { file, map, outcome, notes, verdict, format, before, after, rank };
}

// ---- Making elements

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.map(child => typeof child === "string" ? printable(child) : child));
  return made;
}

// Spells out what would be invisible or would reorder a name, as the console does.
function printable(text) {
  const escape = mark => "\\u" + mark.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, escape);
}

function worded(figure) {
  if (Array.isArray(figure)) return figure.join(", ") || "none";
  if (typeof figure === "number") return numbers.format(figure);
  return figure || "–";
}

function badge(kind) {
  return element("span", `badge ${kind}`, kind.replace("file-", ""));
}

// A build's row has a verdict beside its outcome. A check's outcome is its verdict.
function badges(row) {
  const verdict = row.verdict === "ok" ? "" : row.verdict;
  return [...new Set([row.outcome, verdict])].filter(Boolean).map(badge);
}

// ---- The columns: each has a title, a width, its cell's content and a key to sort by

function figureColumn(title, width, figure) {
  const size = figures => figures[figure]?.length ?? figures[figure];

  function cell(row) {
    if (!row.after.length) return [];

    const [before, after] = [size(row.before), size(row.after)];
    if (!row.before.length || before === after) return [worded(after)];
    return [element("span", "faint", `${worded(before)} → `), worded(after)];
  }
  return { title, width, cell, style: "number", key: row => size(row.after) ?? -1 };
}

function firstNote({ notes }) {
  if (!notes.length) return [];

  const more = notes.length > 1 ? [element("span", "faint", `+${notes.length - 1} `)] : [];
  return [badge(notes[0].severity), element("span", "", ...more, notes[0].text)];
}

const DOOM_COLUMNS = [
  figureColumn("Segs", 10, SEGS),
  figureColumn("Past limits", 8, LIMITS),
  figureColumn("BLOCKMAP bytes", 11.5, BLOCKMAP),
  ...(isCheck ? [] : [figureColumn("REJECT pairs", 11, PAIRS)]),
];
const QUAKE3_COLUMNS = ["Surfaces", "Clusters", "Portals", "Visible, %"].map(
  label => figureColumn(label, 8, FIGURES.indexOf(label)),
);

const COLUMNS = [
  {
    title: isCheck ? "Verdict" : "Status",
    width: 7.5,
    cell: row => badges(row).slice(-1),
    key: row => row.rank + 1 / (2 + row.notes.length),  // within a rank, most notes first
  },
  {
    title: "File",
    width: 14,
    style: "path",
    cell: row => [Object.assign(element("bdi", "", row.file), { dir: "ltr" })],
    key: row => row.place,
  },
  {
    title: "Map",
    width: 6.5,
    cell: row => [row.map ?? element("span", "faint", "whole file")],
    key: row => row.map ?? "",
  },
  { title: "Notes", cell: firstNote, key: row => row.notes[0]?.text ?? "" },
  ...(isQuake3 ? QUAKE3_COLUMNS : DOOM_COLUMNS),
];

// ---- Filtering and sorting

const rows = await readRows();
rows.forEach((row, place) => { row.place = place; });

const view = { sorted: rows, shown: [], chosen: null, cause: null, column: null, way: 1 };

function hasStatus(row, status) {
  if (status === "look") return row.rank <= LAST_TO_LOOK_AT;
  return status === "all" || row.outcome === status || row.verdict === status;
}

function hasWords(row, words) {
  if (!words.length) return true;

  row.text ??= [row.file, row.map, ...row.notes.map(note => note.text)].join("\n").toLowerCase();
  return words.every(word => row.text.includes(word));
}

function filter() {
  const status = byId("status").value;
  const words = byId("text").value.toLowerCase().split(/\s+/).filter(Boolean);
  const hasCause = row => view.cause === null || row.notes.some(note => note.cause === view.cause);
  view.shown = view.sorted.filter(
    row => hasStatus(row, status) && hasCause(row) && hasWords(row, words),
  );

  for (const tile of byId("outcomes").children) tile.ariaPressed = tile.value === status;
  for (const each of causeButtons) each.ariaPressed = Number(each.value) === view.cause;
  byId("count").textContent = `${worded(view.shown.length)} of ${worded(rows.length)} rows`;

  // One row more is for the headings.
  const height = Math.min((view.shown.length + 1) * ROW_HEIGHT, MAX_TRACK);
  byId("track").style.height = `${height}px`;
  list.scrollTop = 0;
  choose(view.shown[0]);
}

function showOnly(status, cause = null) {
  byId("text").value = "";
  byId("status").value = status;
  view.cause = cause;
  filter();
}

function sortBy(column) {
  // Of figures, the largest are the ones to see first.
  const firstWay = column.style === "number" ? -1 : 1;
  view.way = view.column === column ? -view.way : firstWay;
  view.column = column;

  const keys = rows.map(column.key);
  const compare = typeof keys[0] === "string" ? collator.compare : (one, other) => one - other;
  const order = (one, other) => view.way * compare(keys[one.place], keys[other.place]);
  view.sorted = rows.toSorted(order);

  for (const each of COLUMNS) each.heading.ariaSort = null;
  column.heading.ariaSort = view.way > 0 ? "ascending" : "descending";
  filter();
}

// ---- Drawing

// Returns how many rows fit, the first of them, and how far the list scrolls for each row.
function rowsInView() {
  const count = Math.floor(list.clientHeight / ROW_HEIGHT) - 1;
  const hidden = Math.max(view.shown.length - count, 0);
  const step = (list.scrollHeight - list.clientHeight) / hidden;
  const first = hidden && step ? Math.min(Math.round(list.scrollTop / step), hidden) : 0;
  return { count, first, step };
}

function drawRows() {
  const { count, first } = rowsInView();
  const lines = view.shown.slice(first, first + count).map(row => {
    const cells = COLUMNS.map(column => element("td", column.style ?? "", ...column.cell(row)));
    for (const cell of cells) cell.title = cell.textContent;  // a cell may be too narrow for it

    const line = element("tr", "", ...cells);
    line.ariaSelected = row === view.chosen;
    line.onclick = () => choose(row);
    return line;
  });
  list.querySelector("tbody").replaceChildren(...lines);
}

function choose(row) {
  view.chosen = row;
  drawRows();

  const nothing = element("p", "faint", "No row matches these filters.");
  byId("detail").replaceChildren(...(row ? [notesOf(row), figuresOf(row)] : [nothing]));
}

function notesOf(row) {
  const title = element("h3", "", row.map === null ? row.file : `${row.file}: ${row.map}`);
  const kind = row.format ? `A map in ${row.format} format` : "";
  const facts = element("p", "", ...badges(row), element("span", "faint", kind));
  const notes = row.notes.map(note => element("p", "", badge(note.severity), note.text));
  return element("div", "", title, facts, ...notes);
}

function figuresOf(row) {
  const sides = Object.entries({ Before: row.before, [isCheck ? "As built" : "After"]: row.after })
    .filter(([, figures]) => figures.length);
  if (!sides.length) return "";

  const titles = ["", ...sides.map(([title]) => title)];
  const lines = [element("tr", "faint", ...titles.map(title => element("th", "", title)))];
  FIGURES.forEach((label, figure) => {
    if (sides.every(([, figures]) => (figures[figure] ?? null) === null)) return;

    const texts = sides.map(([, figures]) => worded(figures[figure]));
    const cells = texts.map(text => element("td", "", text));
    const style = new Set(texts).size > 1 ? "differs" : "";
    lines.push(element("tr", style, element("td", "faint", label), ...cells));
  });
  return element("table", "", ...lines);
}

function moveChoice(event) {
  const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!move) return;
  event.preventDefault();

  const to = view.shown.indexOf(view.chosen) + move;
  if (!view.shown[to]) return;

  const { count, first, step } = rowsInView();
  if (to < first) list.scrollTop = to * step;
  if (to >= first + count) list.scrollTop = (to - count + 1) * step;
  choose(view.shown[to]);
}

// ---- Setting up

function addHeadings() {
  for (const column of COLUMNS) {
    const style = column.style === "number" ? "number" : "";
    column.heading = element("th", style, element("button", "", column.title));
    column.heading.style.width = column.width ? `${column.width}rem` : "auto";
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
  status.value = countOf("look") ? "look" : "all";
}

for (const each of causeButtons) {
  each.onclick = () => showOnly("all", each.ariaPressed === "true" ? null : Number(each.value));
}
byId("text").oninput = filter;
byId("status").onchange = filter;
byId("clear").onclick = () => showOnly("all");
list.onscroll = drawRows;
list.onkeydown = moveChoice;
window.onresize = drawRows;

addHeadings();
addStatuses();
sortBy(COLUMNS[0]);
document.dispatchEvent(new Event("report-ready"));
