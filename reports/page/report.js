"use strict";
// Text from a run only ever becomes text nodes. The view's state lives in the URL's fragment.
const { states, targets, features } = JSON.parse(document.getElementById("data").textContent);
const [controls, detail] = ["controls", "detail"].map((id) => document.getElementById(id));
const MODES = ["eager", "graph", "xla", "session"];
const MODELS = ["functional", "subclass", "sequential"];
const LISTED = 200;
let view = {};

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(2).filter((child) => child || child === 0));
  return node;
}
const fill = (id, ...children) =>
  document.getElementById(id).replaceChildren(...children.flat(2).filter(Boolean));
const worst = (seen) => Object.keys(states).find((s) => seen.includes(s)) ?? "untested";

function mark(state, partly, tag = "span", properties = {}) {
  const className = `state ${state}${partly ? " partly" : ""}`;
  return el(tag, { className, ...properties }, states[state].join(" "), partly && " (some)");
}

function standing(cell) {
  const inMode = Object.entries(cell.grid).filter(([at]) => at.startsWith(view.mode ?? ""));
  const seen = inMode.flatMap(([, counts]) => Object.keys(counts));
  return [worst(seen), worst(seen) !== "pass" && seen.includes("pass")];
}

function matches(...texts) {
  const text = texts.join(" ").toLowerCase();
  return (view.q ?? "").toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

function errorPicture(rows) {
  const top = Math.max(...rows.flat(), 1e-9);
  const cell = (size) => {
    const node = el("td", {}, size ? size.toPrecision(2) : "·");
    node.style.background = `rgba(240, 90, 80, ${(0.8 * size) / top})`;
    return node;
  };
  return el("div", { className: "scroll" }, el("table", { className: "errors" },
    el("caption", {}, "Error by row (down) and by step or unit (across)"),
    rows.map((row, i) => el("tr", {}, el("th", {}, i), row.map(cell)))));
}

function copyable(label, text) {
  const block = el("pre", { tabIndex: 0 }, text);
  const button = el("button", { type: "button" }, `Copy ${label}`);
  button.onclick = async () => {
    getSelection().selectAllChildren(block); // so that it can be copied by hand if this is refused
    await navigator.clipboard.writeText(text);
    button.textContent = "Copied";
  };
  return [block, button];
}

function findingBody(finding) {
  const { got, expected, errors } = finding.symptom;
  return el("div", {},
    el("p", {}, finding.reason),
    finding.source && el("p", {}, el("b", {}, "Source: "), finding.source),
    finding.unmeasured && el("p", {}, "This release is newer than any that the rule was measured on."),
    el("p", {}, el("b", {}, finding.shrunk ? "Needs: " : "Seen with: "), finding.needs || "no option"),
    el("p", {}, el("b", {}, `${finding.check}: `), finding.text),
    got && el("p", {}, el("b", {}, "Expected "), expected, el("b", {}, " Actual "), got),
    errors?.length > 0 && errorPicture(errors),
    copyable("command", finding.rerun),
    finding.script && copyable("script", finding.script));
}

function findingView(finding, note) {
  const node = el("details", { className: "finding" }, el("summary", {},
    mark(finding.state), " ", finding.unexpected && el("b", {}, "Unexpected: "), finding.title, " ",
    el("small", {}, note ?? `${finding.results} results`)));
  node.addEventListener("toggle", () => node.append(findingBody(finding)), { once: true });
  return node;
}

function listing(title, items) {
  const more = items.length - LISTED;
  return items.length > 0 && [el("h2", {}, `${title} (${items.length})`),
    items.slice(0, LISTED).map((item) => findingView(...item)),
    more > 0 && el("p", {}, `${more} more. Search to narrow the list.`)];
}

function showFindings() {
  const byTitle = new Map();
  for (const target of targets) {
    for (const f of target.findings) {
      if (!matches(f.title, f.needs, f.reason) || (view.state && f.state !== view.state)) continue;
      const key = `${f.unexpected} ${f.state} ${f.title}`;
      if (!byTitle.has(key)) byTitle.set(key, [f, []]);
      byTitle.get(key)[1].push(target.name);
    }
  }
  const items = [...byTitle.values()].map(([f, on]) => [f, targets.length > 1 ? on.join(" · ") : undefined]);
  items.sort(([a], [b]) => b.unexpected - a.unexpected);
  const having = (test) => items.filter(([f]) => test(f));
  const silent = having((f) => f.state === "wrong");
  const folded = el("details", { id: "more-silent" },
    el("summary", {}, `${silent.length - 6} more silent wrong results`),
    silent.slice(6, LISTED).map((item) => findingView(...item)));
  fill("first",
    silent.length > 0 && el("h2", {}, `Silent wrong results (${silent.length})`),
    silent.slice(0, 6).map((item) => findingView(...item)), silent.length > 6 && folded,
    listing("Other unexpected results", having((f) => f.state !== "wrong" && f.unexpected)));
  fill("rest",
    listing("Known errors", having((f) => ["error", "crash"].includes(f.state) && !f.unexpected)),
    listing("Missing refusals", having((f) => f.state === "accepts" && !f.unexpected)),
    listing("Never promised", having((f) => f.state === "unpromised" && !f.unexpected)),
    listing("Unsupported", having((f) => f.state === "unsupported" && !f.unexpected)));
}

function showFeatures() {
  const rows = [];
  let group;
  for (const feature of features) {
    const marks = feature.cells.map(standing);
    if (!matches(feature.name, feature.group)) continue;
    if (view.state && !marks.some(([state]) => state === view.state)) continue;
    if (group !== feature.group) {
      group = feature.group;
      rows.push(el("tr", {}, el("th", { className: "group", colSpan: targets.length + 1 }, group)));
    }
    const button = (each, on) => mark(...each, "button", {
      type: "button",
      ariaLabel: `${feature.name}, ${targets[on].name}: ${states[each[0]][1]}`,
      onclick: () => go({ feature: `${feature.group}: ${feature.name}`, on: targets[on].name }),
    });
    rows.push(el("tr", {}, el("th", { scope: "row" }, feature.name),
      marks.map((each, on) => el("td", {}, button(each, on)))));
  }
  const head = el("tr", {}, el("td", {}), targets.map((t) => el("th", { scope: "col" }, t.name)));
  fill("features", el("thead", {}, head),
    el("tbody", {}, rows.length ? rows : el("tr", {}, el("td", {}, "No feature matches."))));
}

function gridView(cell, flag, caption) {
  const at = (mode, model) => cell.grid[`${mode}/${model}/${flag}`];
  const models = flag ? MODELS : [""];
  const modes = MODES.filter((m) => m !== "session" || models.some((model) => at(m, model)));
  if (!flag && !modes.some((mode) => at(mode, ""))) return null;
  const entry = (counts = {}) => {
    const state = worst(Object.keys(counts));
    return el("td", {}, mark(state, state !== "pass" && "pass" in counts));
  };
  return [el("h3", {}, caption), el("div", { className: "scroll" }, el("table", {},
    el("tr", {}, el("td", {}), models.map((model) => el("th", { scope: "col" }, model))),
    modes.map((mode) => el("tr", {}, el("th", { scope: "row" }, mode),
      models.map((model) => entry(at(mode, model)))))))];
}

function showDetail() {
  const feature = features.find((f) => `${f.group}: ${f.name}` === view.feature);
  const on = targets.findIndex((target) => target.name === view.on);
  if (!feature || on < 0) return detail.close();
  const cell = feature.cells[on];
  const findings = targets[on].findings.filter((finding) => cell.findings.includes(finding.id));
  fill("detail",
    el("button", { type: "button", onclick: () => detail.close() }, "Close"),
    el("h2", { id: "detail-title" }, `${feature.name}: ${view.on}`),
    gridView(cell, "true", "Layers first built on KerasTensors"),
    gridView(cell, "false", "Layers first built on real tensors"),
    gridView(cell, "", "In a fixed model"),
    listing("Findings", findings.map((finding) => [finding])));
  if (!detail.open) detail.showModal();
}

function showComparison() {
  const [from, to] = [view.from, view.to].map((name) => targets.findIndex((t) => t.name === name));
  if (from < 0 || to < 0) return fill("comparison");
  const only = (a, b) => targets[a].findings
    .filter((f) => !targets[b].findings.some((other) => other.title === f.title))
    .filter((f) => matches(f.title, f.needs, f.reason));
  // A fault that is gone counts as fixed only where a feature that it touched was tested again.
  const retested = (f) => features.some(({ cells }) =>
    cells[from].findings.includes(f.id) && standing(cells[to])[0] !== "untested");
  const samePlan = JSON.stringify(targets[from].plan) === JSON.stringify(targets[to].plan);
  const gone = only(from, to);
  const changed = features.filter(({ cells }) => standing(cells[from])[0] !== standing(cells[to])[0]);
  const parts = [
    listing("The upgrade breaks", only(to, from).map((f) => [f])),
    listing(samePlan ? "The upgrade fixes" : "No longer seen", gone.filter(retested).map((f) => [f])),
    listing("Not tested after the upgrade", gone.filter((f) => !retested(f)).map((f) => [f])),
    changed.length > 0 && [el("h2", {}, "Features that change"), el("ul", {}, changed.map((f) =>
      el("li", {}, `${f.name} `, el("small", {}, `(${f.group}) `),
        mark(...standing(f.cells[from])), " → ", mark(...standing(f.cells[to])))))],
  ];
  fill("comparison",
    !samePlan && el("p", {}, "These targets ran different plans, so one may have seen what the other did not look for."),
    parts.some(Boolean) ? parts : el("p", {}, "These two targets show the same faults."));
}

function go(changes) {
  const wanted = Object.entries({ ...view, ...changes }).filter(([, value]) => value);
  history.replaceState(null, "", `#${new URLSearchParams(wanted)}`);
  show();
}

function show() {
  const before = view;
  view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const fields = [...controls.elements];
  for (const field of fields) field.value = view[field.name] ?? "";
  // Opening a cell leaves the table alone, so that closing it gives the focus back.
  if (!before.shown || fields.some(({ name }) => before[name] !== view[name])) {
    showFindings();
    showFeatures();
    showComparison();
  }
  Object.defineProperty(view, "shown", { value: true, enumerable: false });
  showDetail();
}

fill("verdicts", targets.map((target) => {
  const count = (state) => target.findings.filter((f) => f.state === state).length;
  return el("div", { className: `verdict status${target.status}` },
    el("p", {}, el("b", {}, target.name)), el("p", {}, target.verdict),
    el("details", {},
      el("summary", { className: "soft" }, `${count("wrong")} silent faults, ${count("error") + count("crash")} loud`),
      el("dl", {}, target.facts.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]))));
}));
fill("legend", Object.keys(states).map((state) => [mark(state), " "]),
  el("small", {}, "“(some)” means that other cases of the feature work. Open a cell to see which."));
const offer = (name, options) => controls.elements[name].append(
  ...options.map(([value, text]) => el("option", { value }, text)));
offer("state", Object.entries(states).map(([state, [, words]]) => [state, words]));
offer("mode", MODES.map((mode) => [mode, mode]));
for (const name of ["from", "to"]) {
  offer(name, targets.map((target) => [target.name, target.name]));
  controls.elements[name].parentNode.hidden = targets.length < 2;
}
controls.oninput = ({ target }) => go({ [target.name]: target.value });
controls.onsubmit = (event) => event.preventDefault();
detail.onclose = () => go({ feature: "", on: "" });
addEventListener("hashchange", show);
show();
