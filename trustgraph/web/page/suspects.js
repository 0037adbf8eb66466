// The discounted accounts by campaign, and a moderator's verdicts.

const SHOWN = { campaigns: 30, accounts: 100, items: 5 };

const some = (things, most, more) => [...things.slice(0, most), ...(things.length > most ? [more(things.length - most)] : [])];
const restNote = (count) => note(`And ${grouped(count)} more, which \`trustgraph suspects\` lists.`);

async function showSuspects() {
  byId("suspects").replaceChildren(note("Looking…"));
  try {
    const { rows, titles } = await ask("suspects");
    const campaigns = [...Map.groupBy(rows, ({ group }) => group).values()].map((accounts) => campaign(accounts, titles));
    byId("suspects").replaceChildren(...(rows.length ? some(campaigns, SHOWN.campaigns, restNote) : [note("None.")]));
  } catch (error) {
    byId("suspects").replaceChildren(html("p", { class: "bad" }, error.message));
  }
}

function campaign(accounts, titles) {
  const [{ group, reason }] = accounts;
  const named = (items) =>
    some(items.map((item) => (Object.hasOwn(titles, item) ? titles[item] : item)), SHOWN.items, (count) => `${count} more`).join(", ");
  const pushed = [...new Set(accounts.flatMap(({ items }) => items))];
  const count = html("small", {}, `${grouped(accounts.length)} account${accounts.length === 1 ? "" : "s"}`);
  const name = html("div", {}, html("b", {}, group ? named(pushed) : "Discounted by a moderator"), " ", count);
  const rows = accounts.slice(0, SHOWN.accounts).map(({ user, influence }) => [user, influence.toFixed(2), verdicts(user, group)]);
  return html(
    "details",
    {},
    html("summary", {}, html("small", {}, group || ""), name, html("span", {}, reason)),
    table(["Account", "Influence", "Verdict"], rows, [1, 2]),
    accounts.length > rows.length ? restNote(accounts.length - rows.length) : null,
  );
}

function verdicts(user, group) {
  const cell = html("span", {});
  const button = (label, done, query, method) => {
    const node = html("button", { class: "quiet" }, label);
    const give = () => ask("verdicts", { user, ...query }, method);
    node.addEventListener("click", () => give().then(() => cell.replaceChildren(done), (error) => showProblem(error.message)));
    return node;
  };
  cell.append(button("Vouch", "Vouched", { verdict: "vouched" }, "PUT"));
  cell.append(group ? button("Discount", "Discounted", { verdict: "discounted" }, "PUT") : button("Clear", "Cleared", {}, "DELETE"));
  return cell;
}

byId("recheck").addEventListener("click", showSuspects);
