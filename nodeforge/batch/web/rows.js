// Unpacks the report's rows, and says which of them a text or a status matches.

// The label of each figure, in the order of _FIGURES and _QUAKE3_FIGURES in page.py.
const FIGURES = [
  "Nodes", "Segs", "Subsectors", "Vertices", "Mean depth", "BLOCKMAP bytes", "REJECT bytes",
  "Visible pairs", "Past vanilla's limits", "Loads in",
  "Brushes", "Surfaces", "Leaves", "Clusters", "Portals", "Areas", "Visible, %",
];
const SHARE = FIGURES.indexOf("Visible, %");

// The verdicts and severities that rank a row, worst first.
const RANKS = ["error", "broken", "change", "fault", "flawed", "warning", "notice"];

const isCheck = document.documentElement.dataset.command === "check";
const isDryRun = Boolean(document.getElementById("dry-run").textContent);

// Most maps have something for check to warn of, so there a warning alone calls for no look.
const LAST_TO_LOOK_AT = RANKS.indexOf(isCheck ? "flawed" : "warning");

const byId = id => document.getElementById(id);
const causeButtons = [...byId("causes").children];
const severities = new Map(causeButtons.map(each => [Number(each.value), each.dataset.severity]));
const collator = new Intl.Collator("en", { numeric: true });
const numbers = new Intl.NumberFormat("en", { maximumFractionDigits: 1 });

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

function toNote([cause, text, code, manual, places]) {
  return { cause, text, code, manual, places, severity: severities.get(cause) };
}

function toRow(file, packed) {
  const [map, outcome, said, verdict = "", format = "", ...rest] = packed;
  const [before = [], after = [], seconds = null, outline = null] = rest;
  const notes = said.map(toNote);

  const signs = [verdict, notes[0]?.severity];  // the notes come worst first
  const worst = RANKS.findIndex(sign => signs.includes(sign));
  const rank = worst < 0 ? RANKS.length : worst;

  if (after[SHARE]) after[SHARE] *= 100;  // it is shown as a percentage
  return { file, map, outcome, notes, verdict, format, before, after, seconds, outline, rank };
}

function titleOf(row) {
  return row.map === null ? row.file : `${row.file}: ${row.map}`;
}

function noteInFull(note) {
  return note.code ? `${note.code}: ${note.text}` : note.text;
}

// Spells out what would be invisible or would reorder a name, as the console does.
function printable(text) {
  const escape = mark => "\\u" + mark.charCodeAt(0).toString(16).padStart(4, "0");
  return text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}]/gu, escape);
}

// Makes texts that look alike equal. A Mac stores an accent apart from its letter.
function searchable(text) {
  return printable(text).normalize("NFC").toLowerCase();
}

function hasWords(row, words) {
  if (!words.length) return true;

  row.text ??= searchable([titleOf(row), ...row.notes.map(noteInFull)].join(" "));
  return words.every(word => row.text.includes(word));
}

function hasStatus(row, status) {
  if (status === "look") return row.rank <= LAST_TO_LOOK_AT;
  return status === "all" || row.outcome === status || row.verdict === status;
}

const rows = await readRows();
rows.forEach((row, place) => { row.place = place; });
