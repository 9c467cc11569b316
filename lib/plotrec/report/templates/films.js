// Users' text only ever goes into textContent.
const { films, spaces, genres } = JSON.parse(document.getElementById("sample").textContent);
const [map, search, matches, chosen, neighbours] =
  ["map", "search", "matches", "chosen", "neighbours"].map(id => document.getElementById(id));
const plain = text => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();

function add(parent, tag, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  element.textContent = text;
  return parent.appendChild(element);
}

function show(film) {
  films.forEach(other => other.dot?.classList.toggle("chosen", other === film));
  chosen.textContent = `${film.title}, with ${film.ratings.toLocaleString("en")} ratings`;
  neighbours.replaceChildren();
  for (const space of spaces) {
    const table = add(neighbours, "table");
    add(add(table, "tr"), "th", space).colSpan = 2;
    for (const [title, score] of film.near[space] ?? [["none", null]]) {
      const row = add(table, "tr");
      add(row, "td", title);
      add(row, "td", score?.toFixed(2));
    }
  }
}

function find() {
  const found = films.filter(film => plain(film.title).includes(plain(search.value.trim())));
  matches.replaceChildren();
  found.forEach(film => add(matches, "button", film.title).addEventListener("click", () => show(film)));
  found.length ? show(found[0]) : add(matches, "p", "No film of the sample has that in its title.");
}

for (const film of films.filter(film => film.place)) {
  film.dot = add(map, "circle");
  const look = { cx: 160 * film.place[0], cy: 100 * film.place[1], r: 1.3, class: `c${genres.indexOf(film.genre)}` };
  Object.entries(look).forEach(([name, value]) => film.dot.setAttribute(name, value));
  add(film.dot, "title", film.title);
  film.dot.addEventListener("click", () => show(film));
}
search.addEventListener("input", find);
search.value = new URLSearchParams(location.hash.slice(1)).get("film") ?? "";
find();
