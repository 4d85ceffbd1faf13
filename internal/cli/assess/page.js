"use strict";
const vms = document.getElementById("vms");
const levels = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const collator = new Intl.Collator("en", {numeric: true});

function sortBy(heading) {
  const table = heading.closest("table");
  const rows = [...table.tBodies].map(body => ({body, cell: body.rows[0].cells[heading.cellIndex]}));
  const numeric = "sort" in rows[0].cell.dataset;
  const descending = heading.ariaSort ? heading.ariaSort === "ascending" : numeric;
  const compare = numeric
    ? (a, b) => parseFloat(a.dataset.sort) - parseFloat(b.dataset.sort)
    : (a, b) => collator.compare(a.textContent, b.textContent);
  rows.sort((a, b) => descending ? compare(b.cell, a.cell) : compare(a.cell, b.cell));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = descending ? "descending" : "ascending";
  table.replaceChildren(table.tHead, ...rows.map(row => row.body));
}

function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

function shape(name, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

// chart draws the peak of each hour against the two sizes.
function chart({name, unit, now, advised, top, hours}) {
  const height = levels.length - 1, width = hours.length;
  const line = size => `M0 ${height * (1 - size / top)}H${width}`;
  const bar = (level, i) => level === "." ? "" : `M${i} ${height}v-${levels.indexOf(level)}h1V${height}`;
  const svg = shape("svg", {viewBox: `0 -2 ${width} ${height + 2}`, preserveAspectRatio: "none", role: "img"});
  svg.ariaLabel = `${name} in use, by the hour`;
  svg.append(
    shape("path", {d: `${line(now)}V${height}H0`, fill: "#e6e9ee"}),
    shape("path", {d: [...hours].map(bar).join(""), fill: "#2563eb"}),
    shape("path", {d: line(advised), stroke: "#0b9e6f"}));
  const day = hoursAgo => element("span", new Date((vms.dataset.time - 3600 * hoursAgo) * 1000)
    .toLocaleDateString("en-GB", {day: "numeric", month: "short", timeZone: "UTC"}));
  const figure = amount => Number(Number(amount).toFixed(2));
  const sizes = ` in ${unit}: ${figure(now)} now, ${figure(advised)} advised`;
  const caption = element("figcaption", element("b", name), sizes);
  return element("figure", caption, svg, element("small", day(width - 1), day(0)));
}

function toggle(body) {
  const [row, why] = body.rows;
  why.hidden = !why.hidden;
  row.querySelector("button").ariaExpanded = !why.hidden;
  if (!why.querySelector(".charts")) {
    const measured = [...row.querySelectorAll(".bar")].filter(bar => /[^.]/.test(bar.dataset.hours));
    const charts = element("div", ...measured.map(bar => chart(bar.dataset)));
    charts.className = "charts";
    why.cells[0].append(charts);
  }
}

document.addEventListener("click", ({target}) => {
  const heading = target.closest("th"), row = target.closest("#vms tbody tr:first-child");
  if (heading?.querySelector("button")) sortBy(heading);
  if (row) toggle(row.parentNode);
});

document.querySelector("input").addEventListener("input", ({target}) => {
  const words = target.value.toLowerCase().split(/\s+/);
  for (const body of vms.tBodies) {
    const text = [...body.rows[0].cells].map(cell => cell.textContent).join(" ").toLowerCase();
    body.hidden = !words.every(word => text.includes(word));
  }
});
