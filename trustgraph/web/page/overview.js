// Signing in, the counts, the model and the traffic.

const REFRESH_SECONDS = 5;
const WINDOW_SECONDS = 60;
const COUNTS = { users: "Members", items: "Items", ratings: "Ratings", trusts: "Trust edges", seen: "Views" };
const UNLISTED = ["GET /", "GET /v1/status", "GET /health", "GET /ready", "GET /metrics"];
let readings = [];

function age(seconds) {
  const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? units.at(-1);
  const count = Math.max(0, Math.floor(seconds / size));
  return `${count} ${unit}${count === 1 ? "" : "s"}`;
}

function showModel({ model, fits, problem, counts, now }) {
  const since = (time) => `${age(now - Date.parse(time) / 1000)} ago`;
  const parts = problem ? [html("p", { class: "bad" }, problem)] : [];
  if (model) {
    const more = counts.ratings - model.counts.ratings;
    const change = more ? `Ratings are ${more > 0 ? "up" : "down"} by ${grouped(Math.abs(more))} since.` : "";
    parts.push(html("p", {}, html("b", {}, model.id), ` answers. It was fitted ${since(model.fitted_at)}. ${change}`));
  }
  const rows = fits.map((fit) => [fit.id, fit.status, since(fit.fitted_at), grouped(fit.ratings)]);
  if (rows.length) parts.push(table(["Fit", "Status", "Fitted", "Ratings"], rows, [3]));
  byId("model").replaceChildren(...parts);
}

// The upper bound of the histogram's bucket that holds the quantile.
function latency(route, before, quantile) {
  const buckets = Object.keys(route.within).sort((one, other) => one - other);
  const wanted = quantile * (route.requests - (before?.requests ?? 0));
  const bound = buckets.find((bound) => route.within[bound] - (before?.within[bound] ?? 0) >= wanted);
  return bound ? `≤ ${grouped(1000 * bound)}` : `> ${grouped(1000 * buckets.at(-1))}`;
}

const rate = (each) => (each < 0.1 ? "< 0.1" : each.toLocaleString("en", { maximumFractionDigits: each < 10 ? 1 : 0 }));

function showTraffic(status) {
  if (!readings.length) readings = [{ now: status.started, routes: {} }];
  while (readings.length > 1 && readings[1].now <= status.now - WINDOW_SECONDS) readings.shift();
  const [{ now: then, routes: earlier }] = readings;
  readings.push(status);
  const rows = Object.entries(status.routes)
    .map(([name, route]) => [name, route, earlier[name], route.requests - (earlier[name]?.requests ?? 0)])
    .filter(([name, , , count]) => count > 0 && !UNLISTED.includes(name))
    .sort((one, other) => other[3] - one[3])
    .map(([name, route, before, count]) => [
      name === "other other" ? "No such route" : name.replace("/v1/", ""),
      rate(count / (status.now - then)),
      grouped(route.failed - (before?.failed ?? 0)),
      latency(route, before, 0.5),
      latency(route, before, 0.99),
    ]);
  const period = `in the last ${age(status.now - then).replace(/^1 /, "")}`;
  const headings = ["Route", "Per second", "Failed", "Median ms", "99% ms"];
  byId("traffic").replaceChildren(
    ...(rows.length ? [note(`All workers, ${period}.`), table(headings, rows, [1, 2, 3, 4])] : [note(`None ${period}.`)]),
  );
}

function showProblem(text) {
  byId("problem").textContent = text;
  byId("problem").hidden = !text;
}

function showSignedIn(signedIn) {
  byId("sign-in").hidden = signedIn;
  byId("overview").hidden = !signedIn;
  byId("sign-out").hidden = !signedIn || !sessionStorage.getItem("key");
}

async function refresh() {
  try {
    const status = await ask("status");
    const tile = ([key, name]) => html("div", {}, html("dt", {}, name), html("dd", {}, grouped(status.counts[key])));
    byId("counts").replaceChildren(...Object.entries(COUNTS).map(tile));
    showModel(status);
    showTraffic(status);
    if (byId("overview").hidden) showSuspects();
    showSignedIn(true);
    showProblem("");
  } catch (error) {
    if (error.status !== 401 && error.status !== 403) return showProblem(`No news from the service: ${error.message}`);
    const refusal = error.status === 403 ? "That is the read key. This page needs the full one." : "That key isn't right.";
    showProblem(sessionStorage.getItem("key") ? refusal : "");
    sessionStorage.removeItem("key");
    showSignedIn(false);
  }
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("key", byId("key").value.trim().replace(/[^ -~]/g, "?")); // a header must be ASCII
  byId("key").value = "";
  refresh();
});
byId("sign-out").addEventListener("click", () => {
  sessionStorage.removeItem("key");
  location.reload();
});
setInterval(() => byId("sign-in").hidden && !document.hidden && refresh(), 1000 * REFRESH_SECONDS);
refresh();
