// The paths of trust behind one item, from the member at the top down to the item.

const DRAWING = { width: 400, row: 78, box: 28, letter: 7.6, mostPaths: 4 };

// The shortest path to each rater, with the nearest raters first.
function trustPaths({ reasons }) {
  const paths = reasons.filter(({ kind, path, item }) => kind === "trusted" && path.length > 1 && !item);
  const byRater = Map.groupBy(paths.toSorted((one, other) => one.path.length - other.path.length), ({ path }) => path.at(-1));
  return [...byRater.values()].map(([shortest]) => shortest).slice(0, DRAWING.mostPaths);
}

// A tree with a column for each path. Paths that begin alike share their boxes.
function drawPaths(paths, user, title) {
  paths = paths.toSorted((one, other) => (JSON.stringify(one.path) < JSON.stringify(other.path) ? -1 : 1));
  const { width, row, box } = DRAWING;
  const column = width / paths.length;
  const depth = Math.max(...paths.map(({ path }) => path.length));
  const people = new Map();
  const keyOf = (path, length) => JSON.stringify(path.slice(0, length));
  paths.forEach(({ path }, place) =>
    path.forEach((name, level) => {
      const person = people.get(keyOf(path, level + 1)) ?? { name, first: place, y: box + level * row };
      person.parent = people.get(keyOf(path, level));
      person.x = ((person.first + place + 1) / 2) * column;
      person.room = (place - person.first + 1) * column;
      people.set(keyOf(path, level + 1), person);
    }),
  );
  const item = { name: title, x: width / 2, y: box + depth * row + 14, room: width };
  const arrow = (d, kind = "") => svg("path", { d, class: kind, "marker-end": "url(#arrow)" });
  const parts = [...people.values()]
    .filter(({ parent }) => parent)
    .map(({ x, y, parent }) => arrow(`M${parent.x} ${parent.y + box / 2}L${x} ${y - box / 2}`));
  const labels = paths.map(({ path, rating }, place) => {
    const rater = people.get(keyOf(path, path.length));
    const [x, y] = [(place + 0.5) * column, item.y - row + 8];
    const end = item.x + (place - (paths.length - 1) / 2) * 12;
    parts.push(arrow(`M${rater.x} ${rater.y + box / 2}L${x} ${y}v14L${end} ${item.y - box / 2}`, "rated"));
    return svg("text", { x, y: y + 10, class: "rating" }, rating === null ? "saw it" : `rated ${rating}`);
  });
  const boxes = [...people.values(), item].map((each) => nameBox(each, !each.parent));
  const tip = { id: "arrow", viewBox: "0 0 8 8", refX: 8, refY: 4, markerWidth: 6, markerHeight: 6, orient: "auto" };
  const frame = { viewBox: `0 0 ${width} ${item.y + box}`, role: "img", "aria-label": `Paths from ${user} to ${title}` };
  return svg("svg", frame, svg("marker", tip, svg("path", { d: "M0 0L8 4L0 8z" })), ...parts, ...labels, ...boxes);
}

function nameBox({ name, x, y, room }, isEnd) {
  const { box, letter } = DRAWING;
  const [letters, most] = [[...name], Math.floor((room - 20) / letter)];
  const shown = letters.length > most ? [...letters.slice(0, most - 1), "…"] : letters;
  const width = Math.max(shown.length * letter + 14, 52);
  return svg(
    "g",
    isEnd ? { class: "end" } : {},
    svg("title", {}, name),
    svg("rect", { x: x - width / 2, y: y - box / 2, width, height: box, rx: 6 }),
    svg("text", { x, y }, shown.join("")),
  );
}
