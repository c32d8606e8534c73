// The list's columns. Users' text enters the page only as text nodes, through `element`.

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.map(child => typeof child === "string" ? printable(child) : child));
  return made;
}

function worded(figure) {
  if (Array.isArray(figure)) return figure.join(", ") || "none";
  if (typeof figure === "number") return numbers.format(figure);
  return figure || "–";
}

function kindInWords(kind) {
  return isDryRun && kind === "built" ? "would build" : kind.replace("file-", "");
}

function badge(kind) {
  return element("span", `badge ${kind}`, kindInWords(kind));
}

// A build's row has a verdict beside its outcome. A check's outcome is its verdict.
function badges(row) {
  const verdict = row.verdict === "ok" ? "" : row.verdict;
  return [...new Set([row.outcome, verdict])].filter(Boolean).map(badge);
}

// A column has a title, a style, a width in rem, its cell's content, and a key to sort by.
// The key is null for a row that has nothing there.

function figureColumn(title, width, label = title) {
  const figure = FIGURES.indexOf(label);
  const size = figures => figures[figure]?.length ?? figures[figure] ?? null;

  function cell(row) {
    const [before, after] = [size(row.before), size(row.after)];
    if (before === null && after === null) return [];
    if (!row.before.length || before === after) return [worded(after)];
    return [element("span", "faint", `${worded(before)} → `), worded(after)];
  }
  return { title, width, cell, style: "number", key: row => size(row.after) };
}

function firstNote({ notes }) {
  if (!notes.length) return [];

  const more = notes.length > 1 ? [element("span", "faint", `+${notes.length - 1} `)] : [];
  return [badge(notes[0].severity), element("span", "", ...more, noteInFull(notes[0]))];
}

const NUMBER_COLUMNS = [
  {
    title: "Seconds",
    width: 6.5,
    style: "number",
    cell: row => row.seconds === null ? [] : [row.seconds.toFixed(2)],
    key: row => row.seconds,
  },
  figureColumn("Segs", 10),
  figureColumn("Past limits", 8, "Past vanilla's limits"),
  figureColumn("BLOCKMAP bytes", 11.5),
  figureColumn("REJECT pairs", 11, "Visible pairs"),
  ...["Surfaces", "Clusters", "Portals", "Visible, %"].map(title => figureColumn(title, 7.5)),
];

const COLUMNS = [
  {
    title: isCheck ? "Verdict" : "Status",
    width: 8.3,
    cell: row => badges(row).slice(-1),
    key: row => row.rank + 1 / (2 + row.notes.length),  // within a rank, most notes first
  },
  {
    title: "File",
    width: 11,
    style: "path",
    cell: row => [Object.assign(element("bdi", "", row.file), { dir: "ltr" })],
    key: row => row.place,
  },
  {
    title: "Map",
    width: 7.5,
    cell: row => [row.map ?? element("span", "faint", "whole file")],
    key: row => row.map,
  },
  {
    title: "Notes",
    width: 25,
    style: "notes",
    cell: firstNote,
    key: row => row.notes.length ? noteInFull(row.notes[0]) : null,
  },
  // So each game has its own columns, and a run over both has all of them.
  ...NUMBER_COLUMNS.filter(column => rows.some(row => column.key(row) !== null)),
];
