// The detail of the chosen row: its outline, its messages and its figures.

function detailOf(row) {
  const title = element("h3", "", titleOf(row));
  const facts = [
    row.format && `A map in ${row.format} format`,
    row.seconds !== null && `${row.seconds.toFixed(2)} seconds`,
  ];
  const about = element("span", "faint", facts.filter(Boolean).join(", "));

  // On an outline, a note's places have its number.
  const marked = row.outline?.png ? row.notes.filter(note => note.places.length) : [];
  const notes = row.notes.map(note => noteOf(note, marked.indexOf(note) + 1));

  const head = element("p", "", ...badges(row), about);
  return [title, head, outlineOf(row, marked), ...notes, whereExplained(row), figuresOf(row)];
}

function noteOf(note, number) {
  const mark = number ? element("span", `key ${note.severity}`, String(number)) : "";
  const code = note.code ? element("code", "", note.code) : "";
  return element("p", "note", mark, badge(note.severity), code, " ", note.text);
}

function whereExplained(row) {
  const pages = new Set(row.notes.filter(note => note.code).map(note => `docs/${note.manual}.md`));
  if (!pages.size) return "";
  return element("p", "faint", `nodeforge's ${[...pages].join(" and ")} explains each code.`);
}

function outlineOf(row, marked) {
  if (row.outline === "over budget") {
    return element("p", "faint", "This page has no room for more outlines. Use nodeforge draw.");
  }
  if (!marked.length) return "";

  const { west, north, side, png } = row.outline;
  const picture = element("img", "");
  picture.src = `data:image/png;base64,${png}`;
  picture.alt = "The map's outline, with north at the top";

  const percent = units => `${100 * Math.min(Math.max(units / side, 0), 1)}%`;
  const marks = marked.flatMap((note, index) => note.places.map(([x, y]) => {
    // The many places of one note are dots, which hide less of the map.
    const size = note.places.length > 1 ? "dot" : "";
    const mark = element("span", `key ${note.severity} ${size}`, size ? "" : String(index + 1));
    mark.style.left = percent(x - west);
    mark.style.top = percent(north - y);
    mark.title = `${index + 1}: ${note.code} at (${Math.round(x)}, ${Math.round(y)})`;
    return mark;
  }));

  // The worst come first, and must lie on top.
  return element("figure", "", picture, ...marks.reverse());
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
