// Everything is built from nodes, and never from markup, so users' text stays text.

const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en");

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

const html = (tag, attributes, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const note = (text) => html("p", { class: "note" }, text);

// `numeric` has the places of the columns that align right.
function table(headings, rows, numeric) {
  const line = (tag, cells) =>
    html("tr", {}, ...cells.map((cell, place) => html(tag, numeric.includes(place) ? { class: "number" } : {}, cell)));
  return html("table", {}, line("th", headings), ...rows.map((cells) => line("td", cells)));
}

async function ask(route, query = {}, method = "GET") {
  const key = sessionStorage.getItem("key");
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  // Relative, so that it works behind a proxy's prefix.
  const response = await fetch(`v1/${route}?${new URLSearchParams(query)}`, { method, headers });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.detail), { status: response.status });
  return body;
}
