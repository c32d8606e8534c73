// The listed rows as a table for a spreadsheet.

// What a spreadsheet would take for a formula, a number, a date or a truth value.
const NOT_TEXT = [
  /^\s*[=+\-@＝＋－＠']/,
  /^[\s$(.]*\d[\d\s.,:/%()e+-]*([ap]m)?$/i,
  /^[\d\s-]*(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\s./-]*\d*$/i,
  /^(true|false)$/i,
];

// An apostrophe keeps a cell text. Where semicolons part the cells, one may start after each.
function keptAsText(text) {
  const safe = printable(text).replace(/;(?=[\s"]*[=+\-@])/g, ";'");
  return NOT_TEXT.some(pattern => pattern.test(safe)) ? `'${safe}` : safe;
}

function cellOf(value) {
  if (typeof value === "number") return String(value);

  const text = Array.isArray(value) ? value.join(", ") : value;
  return text ? `"${keptAsText(text).replaceAll('"', '""')}"` : "";
}

function exportedFields() {
  const fields = [
    ["File", row => row.file],
    ["Map", row => row.map],
    ["Status", row => kindInWords(row.outcome)],
    ["Verdict", row => row.verdict],
    ["Codes", row => [...new Set(row.notes.map(note => note.code).filter(Boolean))]],
    ["Messages", row => row.notes.map(noteInFull).join(" | ")],
  ];
  const figures = FIGURES.flatMap((label, figure) => [
    [`${label} before`, row => row.before[figure]],
    [label, row => row.after[figure]],
  ]);

  const optional = [["Seconds", row => row.seconds], ...figures];
  const isUsed = ([, valueOf]) => rows.some(row => (valueOf(row) ?? null) !== null);
  return [...fields, ...optional.filter(isUsed)];
}

function asTable(listed, separator) {
  const fields = exportedFields();
  const titles = fields.map(([title]) => title);
  const lines = [titles, ...listed.map(row => fields.map(([, valueOf]) => valueOf(row)))];
  return lines.map(line => line.map(cellOf).join(separator) + "\r\n").join("");
}

function saveCsv(listed) {
  const byteOrderMark = "\ufeff";  // without it, Excel does not read UTF-8
  const file = new Blob([byteOrderMark, asTable(listed, ",")], { type: "text/csv" });

  const link = element("a", "");
  link.href = URL.createObjectURL(file);
  link.download = `nodeforge-${document.documentElement.dataset.command}.csv`;
  link.click();
}
