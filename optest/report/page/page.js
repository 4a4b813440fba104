"use strict";
// Text from the report reaches the page only through `append` and `textContent`.

const PAGE_SIZE = 100;
const OPEN_AT_FIRST = 3;
const MOST_LINES = 500;
const FILTERS = ["text", "status", "fault", "op", "backend", "dtype"];

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const isRed = (status) => data.red.includes(status);
const counted = (count) => count.toLocaleString("en-US");
const results = data.rows.map((row) => {
  const result = {};
  data.columns.forEach((column, at) => (result[column] = data.texts[row[at]]));
  return result;
});
const faults = data.faults.map(([heading, extent, at]) => ({ heading, extent, smallest: results[at] }));
results.sort((a, b) => isRed(b.status) - isRed(a.status));
let matching = [];

function html(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function svg(tag, attributes, ...children) {
  const node = document.createElementNS(byId("shapes").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function colourOf(status) {
  return isRed(status) ? "red" : { pass: "green", xfail: "amber" }[status] ?? "plain";
}

// The header

function drawHeader() {
  document.title = `optest: ${data.summary}`;
  byId("summary").textContent = data.summary;
  byId("verdict").className = data.green ? "green" : "red";
  byId("verdict").textContent = data.green ? "✓ optest" : "✗ optest";
  for (const line of data.alerts) byId("notices").append(html("li", "red", line));
  for (const line of data.remarks.note) byId("notices").append(html("li", "amber", line));
  const fold = (title, body) =>
    byId("folds").append(html("details", "", html("summary", "", title), body));
  const facts = data.facts.flatMap(([name, value]) => [html("dt", "", name), html("dd", "", value)]);
  fold("Environment", html("dl", "", ...facts));
  for (const [kind, title] of [["warning", "Warnings"], ["convention", "Conventions"], ["skip", "Skips"]]) {
    const lines = data.remarks[kind];
    const shown = lines.slice(0, MOST_LINES).join("\n") + (lines.length > MOST_LINES ? "\n…" : "");
    if (lines.length) fold(`${title} (${counted(lines.length)})`, html("pre", "", shown));
  }
}

// Each fault once, by its smallest test

function drawFaults() {
  byId("faults").hidden = byId("fault").hidden = !faults.length;
  byId("faults").append(html("pre", "overview", data.overview.join("\n")));
  byId("fault").append(new Option("All faults", ""));
  faults.forEach(({ heading, extent, smallest }, at) => {
    const number = `${at + 1}`;
    byId("fault").append(new Option(`Fault ${number}`, number));
    const list = html("button", "", "List its tests");
    list.onclick = () => {
      setFilters({ fault: number });
      byId("filters").scrollIntoView();
    };
    const content = () => {
      const shown = body(smallest);
      const title = html("h3", "", `${smallest.status} ${smallest.id}`, html("span", "", "the smallest"));
      shown.prepend(html("div", "extent", html("pre", "", extent.join("\n")), list), title);
      return shown;
    };
    byId("faults").append(lazy("fault", html("summary", "", `${number}. ${heading}`), content, at < OPEN_AT_FIRST));
  });
}

/** A fold whose content is made when it is first opened. */
function lazy(className, summary, content, open) {
  const details = html("details", className, summary);
  details.open = open;
  details.ontoggle = () => details.open && details.childElementCount === 1 && details.append(content());
  details.ontoggle();
  return details;
}

// The matrix. Ops with a failure come first, as they do in `results`.

function drawMatrix() {
  const ops = new Map();
  for (const { op, backend, status } of results) {
    if (!ops.has(op)) ops.set(op, new Map(data.backends.map((name) => [name, {}])));
    const counts = ops.get(op).get(backend);
    counts[status] = (counts[status] ?? 0) + 1;
  }
  const body = html("tbody");
  for (const [op, backends] of ops) {
    const cells = [...backends].map(([backend, counts]) => html("td", "", cell(op, backend, counts)));
    body.append(html("tr", "", html("th", "", chooser(op, "", "", op)), ...cells));
  }
  const titles = ["op", ...data.backends].map((title) => html("th", "", title));
  byId("matrix").append(html("thead", "", html("tr", "", ...titles)), body);
}

function cell(op, backend, counts) {
  const present = data.statuses.filter((status) => counts[status]);
  if (!present.length) return "";
  const lead = present.find(isRed) ?? (counts.xfail ? "xfail" : present[0]);
  const sum = (statuses) => statuses.reduce((total, status) => total + counts[status], 0);
  const red = present.filter(isRed);
  const whole = present.map((status) => `${counted(counts[status])} ${status}`).join(", ");
  const failures = `${counted(sum(red))} of ${counted(sum(present))} ${red.length > 1 ? "fail" : lead}`;
  const button = chooser(op, backend, colourOf(lead), red.length ? failures : whole);
  button.title = whole;
  return button;
}

function chooser(op, backend, className, text) {
  const button = html("button", className, text);
  Object.assign(button.dataset, { op, backend });
  button.onclick = () => setFilters(button.ariaPressed === "true" ? {} : { op, backend });
  return button;
}

// Filters. They live in the address, so that a view can be linked to.

function drawFilters() {
  const plurals = { status: "statuses", op: "ops", backend: "backends", dtype: "dtypes" };
  for (const [name, plural] of Object.entries(plurals)) {
    byId(name).append(new Option(`All ${plural}`, ""));
    if (name === "status") byId(name).append(new Option("Any failure", "red"));
    const values = [...new Set(results.map((result) => result[name]))].sort();
    for (const value of values) byId(name).append(new Option(value, value));
  }
  byId("filters").oninput = () => setFilters(chosen());
  byId("clear").onclick = () => setFilters({});
  byId("more").onclick = drawMore;
  window.onhashchange = () => setFilters(Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
}

function chosen() {
  return Object.fromEntries(FILTERS.map((name) => [name, byId(name).value]).filter(([, value]) => value));
}

function setFilters(wanted) {
  for (const name of FILTERS) {
    const input = byId(name);
    if (input.value !== (wanted[name] ?? "")) input.value = wanted[name] ?? "";
    if (input.selectedIndex < 0) input.value = "";
  }
  const { text = "", status, fault, op = "", backend = "", dtype } = chosen();
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  matching = results.filter(
    (result) =>
      (!status || (status === "red" ? isRed(result.status) : result.status === status)) &&
      (!fault || result.fault === fault) &&
      (!op || result.op === op) &&
      (!backend || result.backend === backend) &&
      (!dtype || result.dtype === dtype) &&
      words.every((word) => searchable(result).includes(word)),
  );
  for (const button of byId("matrix").querySelectorAll("button")) {
    button.ariaPressed = button.dataset.op === op && button.dataset.backend === backend;
  }
  byId("count").textContent = `${counted(matching.length)} of ${counted(results.length)}`;
  byId("results").replaceChildren();
  drawMore();
  if (byId("filters").getBoundingClientRect().top < 0) byId("filters").scrollIntoView();
  try {
    history.replaceState(null, "", `#${new URLSearchParams(chosen())}`);
  } catch {
    // A sandboxed frame has no address to keep.
  }
}

function searchable(result) {
  const { file, id, origin, tags, message, remarks } = result;
  return (result.searchable ??= `${file}::${id} ${origin} ${tags} ${message} ${remarks}`.toLowerCase());
}

// Results, a page at a time

function drawMore() {
  const list = byId("results");
  for (const result of matching.slice(list.childElementCount, list.childElementCount + PAGE_SIZE)) {
    list.append(row(result));
  }
  const left = matching.length - list.childElementCount;
  byId("more").hidden = !left;
  byId("more").textContent = `Show more (${counted(left)} left)`;
}

function row(result) {
  const cells = [result.id, result.backend, result.error, result.time].map((text) => html("span", "", text));
  const status = html("span", `status ${colourOf(result.status)}`, result.status);
  return lazy("result", html("summary", "columns", status, ...cells), () => body(result), false);
}

function body(result) {
  const { rerun, log, outputs = [] } = JSON.parse(result.details || "{}");
  const parts = [
    html("pre", "faint", result.origin + (result.tags && `, tagged ${result.tags}`)),
    result.message && html("pre", "", result.message),
    result.remarks && html("pre", "remark", result.remarks),
    ...outputs.map(evidence),
    log && figure("The kernel printed", html("pre", "box", log)),
    rerun && command(rerun),
  ];
  return html("div", "body", ...parts.filter(Boolean));
}

function command(text) {
  const [line, button] = [html("pre", "box", text), html("button", "", "Copy")];
  button.onclick = () => {
    getSelection().selectAllChildren(line);
    // Unlike `navigator.clipboard`, this works on a CI server without HTTPS.
    if (document.execCommand("copy")) button.textContent = "Copied";
  };
  return html("div", "rerun", line, button);
}

// Evidence

function figure(caption, content) {
  return html("figure", "", html("figcaption", "", caption), content);
}

function evidence(output) {
  const figures = [figure("Where the errors lie", errorMap(output))];
  if (output.axes.length > 1) figures.push(figure("Wrong elements along each axis", axisStrips(output)));
  figures.push(figure("Elements by error ÷ allowed (log scale)", histogram(output.histogram)));
  const titles = ["worst", "inputs", "got", "expected", "allowed"];
  const used = titles.map((_, at) => output.worst.some((cells) => cells[at]));
  const line = (tag, cells) => html("tr", "", ...cells.map((text, at) => html(tag, "", used[at] ? text : "")));
  const table = html("table", "worst", line("th", titles), ...output.worst.map((cells) => line("td", cells)));
  const title = html("h3", "", output.title, html("span", "", output.figures));
  return html("div", "output", title, html("div", "figures", ...figures), table);
}

function label(x, y, anchor, text) {
  return svg("text", { x, y, "text-anchor": anchor }, text);
}

function hinted(attributes, hint) {
  return svg("rect", attributes, svg("title", {}, hint));
}

/** The indices in bin `at`, where `length` of them are cut into bins of `width`. */
function span(at, width, length) {
  const [first, last] = [at * width, Math.min(length, (at + 1) * width) - 1];
  return first === last ? `${first}` : `${first}–${last}`;
}

function errorMap({ map, shape }) {
  const columns = shape.at(-1) ?? 1;
  const rows = shape.slice(0, -1).reduce((product, size) => product * size, 1);
  const [across, down] = [Math.ceil(columns / map[0].length), Math.ceil(rows / map.length)];
  const [width, height, left] = [192, Math.min(128, 24 * map.length), 8 + 7 * `${rows - 1}`.length];
  const picture = svg("svg", { class: "map", width: left + width + 1, height: height + 17 });
  picture.append(svg("rect", { class: "ground", x: left, y: 0.5, width, height }));
  const size = { width: width / map[0].length, height: height / map.length };
  map.forEach((shades, y) =>
    [...shades].forEach((shade, x) => {
      if (shade === "0") return;
      const place = { x: left + x * size.width, y: 0.5 + y * size.height, "shape-rendering": "crispEdges" };
      const hint = `rows ${span(y, down, rows)}, last axis ${span(x, across, columns)}`;
      picture.append(hinted({ class: "wrong", opacity: 0.28 + 0.08 * shade, ...place, ...size }, hint));
    }),
  );
  if (rows > 1) picture.append(label(left - 4, 9, "end", 0), label(left - 4, height, "end", rows - 1));
  const base = height + 14;
  picture.append(label(left, base, "start", 0), label(left + width, base, "end", columns - 1));
  picture.append(label(left + width / 2, base, "middle", "last axis"));
  return picture;
}

function axisStrips({ axes, shape }) {
  const [left, width, height, step] = [38, 160, 20, 27];
  const picture = svg("svg", { width: left + width + 44, height: step * axes.length });
  axes.forEach(([binWidth, counts], axis) => {
    const [top, most, each] = [axis * step + 0.5, Math.max(...counts), width / counts.length];
    picture.append(svg("rect", { class: "ground", x: left, y: top, width, height }));
    picture.append(label(0, top + 14, "start", `axis ${axis}`));
    picture.append(label(left + width + 5, top + 14, "start", counted(shape[axis])));
    counts.forEach((count, at) => {
      if (!count) return;
      const tall = Math.max(2, (height * count) / most);
      const bar = { class: "wrong", x: left + at * each, y: top + height - tall, width: each * 0.85, height: tall };
      picture.append(hinted(bar, `${span(at, binWidth, shape[axis])}: ${counted(count)} wrong`));
    });
  });
  return picture;
}

/** Each bin is named by its upper edge, which is written at its right side. */
function histogram(bins) {
  const [step, base, tallest] = [33, 128, 100];
  const most = Math.log1p(Math.max(...bins.map(([, count]) => count)));
  const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
  const picture = svg("svg", { class: "histogram", width: step * bins.length + 8, height: base + 17 });
  picture.append(svg("rect", { class: "ground", x: 0, y: base, width: step * bins.length, height: 0.5 }));
  bins.forEach(([name, count], at) => {
    const [edge, x, height] = [Number(name.replace("inf", "Infinity")), at * step, (tallest * Math.log1p(count)) / most];
    picture.append(label(edge ? x + step : x + step / 2, base + 14, "middle", edge ? brief.format(edge) : "0"));
    if (edge === 1) {
      picture.append(svg("line", { class: "bound", x1: x + step, x2: x + step, y1: 0, y2: base }));
      picture.append(label(x + step - 4, 9, "end", "within the bound"), label(x + step + 4, 9, "start", "wrong"));
    }
    if (!count) return;
    const bar = { class: edge > 1 ? "wrong" : "right", x: x + 2, y: base - height, width: step - 4, height };
    picture.append(hinted(bar, `${counted(count)} ${edge ? `up to ${name}` : "exact"}`));
    picture.append(label(x + step / 2, base - height - 3, "middle", brief.format(count)));
  });
  return picture;
}

drawHeader();
drawFaults();
drawMatrix();
drawFilters();
window.onhashchange();
