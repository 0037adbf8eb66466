// One member's list, with each item's reasons.

const MOST_REASONS = 8;
let lookUps = 0;

async function lookUp(user) {
  const turn = ++lookUps;
  const show = (...parts) => turn === lookUps && byId("member").replaceChildren(...parts);
  byId("user").value = user;
  show(note("Looking…"));
  try {
    await ask("users", { user });
    const { rows } = await ask("recommend", { user, explain: true });
    const entries = rows.map((row) => entry(user, row));
    show(html("h3", {}, `The list for ${user}`), ...(rows.length ? entries : [note("No item is left to recommend.")]));
    if (rows.length) entries[0].open = true;
  } catch (error) {
    show(html("p", { class: "bad" }, error.message));
  }
}

function entry(user, row) {
  const title = row.title ?? row.item;
  const facts = [row.title && row.item, row.category?.replaceAll("|", ", "), `score ${row.score.toPrecision(3)}`];
  const name = html("div", {}, html("b", {}, title), " ", html("small", {}, facts.filter(Boolean).join(" · ")));
  const summary = html("summary", {}, html("small", {}, `${row.rank}`), name, html("span", {}, row.reason));
  const details = html("details", {}, summary);
  const explain = async () => {
    try {
      details.append(reasons(await ask("explain", { user, item: row.item }), title));
    } catch (error) {
      details.append(html("p", { class: "bad" }, error.message));
    }
  };
  details.addEventListener("toggle", explain, { once: true });
  return details;
}

function reasons(explanation, title) {
  const worded = ({ text, item }) =>
    Object.hasOwn(explanation.titles, item) ? text.replace(`similar ${item}`, () => `similar ${explanation.titles[item]}`) : text;
  const share = (part) => `${part.amount < 0 ? "−" : "+"}${Math.round(100 * part.share)}%`;
  const rows = explanation.reasons.slice(0, MOST_REASONS).map((part) => [share(part), worded(part)]);
  const paths = trustPaths(explanation);
  const picture = paths.length
    ? [drawPaths(paths, explanation.user, title), note("Solid arrows are trust. Dashed ones lead to the item.")]
    : [note("No path of trust leads to this item.")];
  return html("div", { class: "columns" }, table(["Share", "Reason"], rows, [0]), html("div", {}, ...picture));
}

byId("look-up").addEventListener("submit", (event) => {
  event.preventDefault();
  lookUp(byId("user").value);
});
