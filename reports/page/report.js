"use strict";
// Text from a run only ever becomes text nodes. The view's state lives in the URL's fragment.
const { states, remarks, targets, upgrades, features } = JSON.parse(byId("data").textContent);
const [controls, detail, featureTable] = ["controls", "detail", "features"].map(byId);
const MODES = ["eager", "graph", "xla", "session"];
const MODELS = ["functional", "subclass", "sequential"];
const LISTED = 200;
let view = null;

function byId(id) {
  return document.getElementById(id);
}

const flat = (children) => children.flat(Infinity).filter((child) => child || child === 0);
const fill = (id, ...children) => byId(id).replaceChildren(...flat(children));
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const labelled = (label, ...text) => el("p", {}, el("b", {}, `${label}: `), text);
const inMode = ({ modes }) => !view.mode || !modes.length || modes.includes(view.mode);

function el(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...flat(children));
  return node;
}

function mark(state, words = states[state][1], tag = "span", properties = {}) {
  const className = `state ${state}${words.includes(" with ") ? " partly" : ""}`;
  return el(tag, { className, ...properties }, `${states[state][0]} ${words}`);
}

function matches(...texts) {
  const text = texts.join(" ").toLowerCase();
  return (view.q ?? "").toLowerCase().split(/\s+/).every((word) => text.includes(word));
}

const isWanted = (finding) =>
  matches(finding.title, finding.reason, finding.words) && inMode(finding) &&
  (!view.state || finding.state === view.state);

// Findings.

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
    setTimeout(() => (button.textContent = `Copy ${label}`), 1500);
  };
  return [block, button];
}

function sourceView(source) {
  const issue = /^([\w-]+\/[\w.-]+)#(\d+)$/.exec(source);
  return issue ? el("a", { href: `https://github.com/${issue[1]}/issues/${issue[2]}` }, source) : source;
}

function workaroundView({ workaround, proof }) {
  if (!workaround) return "None is known.";
  return `${workaround} ${proof ? `The case ${proof} shows that it works.` : "This run did not try it."}`;
}

// `sightings` holds the finding on each target that has it, as [finding, target].
function findingBody(sightings) {
  const [finding] = sightings[0];
  const fixed = finding.fixedIn ? `Keras ${finding.fixedIn} fixed it.` : "No release is known to fix it.";
  return el("div", {},
    el("p", {}, finding.reason),
    labelled(finding.measured ? "Needs" : "Seen with", finding.when || "no option"),
    finding.known && labelled("Workaround", workaroundView(finding)),
    finding.known && labelled("Releases", `${finding.releases || "all that were measured"}. ${fixed}`),
    finding.source && labelled("Source", sourceView(finding.source)),
    finding.unmeasured && el("p", {}, "This release is newer than any that the rule was measured on."),
    labelled("Smallest case", finding.case),
    finding.texts.map((text) => el("p", {}, text)),
    finding.details && el("pre", { tabIndex: 0 }, finding.details),
    finding.errors.length > 0 && errorPicture(finding.errors),
    sightings.map(([each, target]) =>
      copyable(targets.length > 1 ? `command for ${target.short}` : "command", each.rerun)),
    finding.script && [copyable("script", finding.script), labelled("Run it with", finding.runScript)]);
}

function findingView(sightings, note) {
  const [finding] = sightings[0];
  const where = targets.length > 1
    ? sightings.map(([, target]) => target.short).join(" · ")
    : counted(finding.results, "result");
  const summary = el("summary", {}, mark(finding.state), " ",
    finding.unexpected && el("b", {}, "Unexpected: "), finding.title, " ", el("small", {}, note ?? where));
  const node = el("details", { className: "finding" }, summary);
  node.dataset.title = finding.title;
  node.addEventListener("toggle", () => node.append(findingBody(sightings)), { once: true });
  summary.onclick = () => go({ finding: node.open ? "" : finding.title }, { redraw: false });
  return node;
}

function listing(title, views) {
  const more = views.length - LISTED;
  return views.length > 0 && [el("h2", {}, `${title} (${views.length})`), views.slice(0, LISTED),
    more > 0 && el("p", {}, `${more} more. Search to narrow the list.`)];
}

function showFindings() {
  const byTitle = new Map();
  for (const target of targets) {
    for (const finding of target.findings.filter(isWanted)) {
      const key = `${finding.unexpected} ${finding.state} ${finding.title}`;
      byTitle.set(key, [...(byTitle.get(key) ?? []), [finding, target]]);
    }
  }
  const size = (sightings) => Math.max(...sightings.map(([finding]) => finding.results));
  let left = [...byTitle.values()].sort((a, b) => size(b) - size(a));
  const take = (title, test) => {
    const taken = left.filter(([[finding]]) => test(finding));
    left = left.filter((sightings) => !taken.includes(sightings));
    return listing(title, taken.map((sightings) => findingView(sightings)));
  };
  fill("first",
    take("Unexpected", (f) => f.unexpected),
    take("Silent wrong results in plain use", (f) => f.state === "wrong" && !f.corner));
  fill("rest",
    take("Silent wrong results in corners", (f) => f.state === "wrong"),
    take("Known errors", (f) => ["error", "crash"].includes(f.state)),
    take("Missing refusals", (f) => f.state === "accepts"),
    take("Never promised", (f) => f.state === "unpromised"),
    take("Unsupported", () => true));
}

// The table of features.

const says = (cell) => cell.says[view.mode ?? ""] ?? cell.says[""];

function featureRow(feature) {
  const button = (cell, on) => mark(...says(cell), "button", {
    type: "button",
    tabIndex: -1,
    ariaLabel: `${feature.name}, ${targets[on].name}: ${says(cell)[1]}`,
    onclick: () => go({ feature: `${feature.group}: ${feature.name}`, on: targets[on].name }),
  });
  return el("tr", {}, el("th", { scope: "row" }, feature.name),
    feature.cells.map((cell, on) => el("td", {}, button(cell, on))));
}

function showFeatures() {
  const rows = [];
  let group;
  for (const feature of features) {
    // A row is also found by a layer's name, if a fault of that layer touches it.
    const titles = feature.cells.flatMap((cell) => cell.caveats.map((caveat) => caveat.title));
    const found = targets.some((t) => t.findings.some((f) => titles.includes(f.title) && isWanted(f)));
    const named = (view.q ?? "").toLowerCase().split(/\s+/).some((word) => feature.words.toLowerCase().includes(word));
    if (!matches(feature.words, feature.group) && !(found && named)) continue;
    if (view.state && !feature.cells.some((cell) => says(cell)[0] === view.state)) continue;
    if (group !== feature.group) {
      group = feature.group;
      const heading = el("th", { className: "group", colSpan: targets.length + 1 }, el("span", {}, group));
      rows.push(el("tr", {}, heading));
    }
    rows.push(featureRow(feature));
  }
  const head = el("tr", {}, el("td", {}), targets.map((t) => el("th", { scope: "col" }, t.short)));
  fill("features", el("thead", {}, head),
    el("tbody", {}, rows.length ? rows : el("tr", {}, el("td", {}, "No feature matches."))));
  featureTable.querySelector("button")?.setAttribute("tabindex", 0);
}

// The table is one tab stop, and the arrow keys move within it.
featureTable.onkeydown = (event) => {
  const width = targets.length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -width, ArrowDown: width }[event.key];
  if (!step) return;
  const cells = [...featureTable.querySelectorAll("button")];
  event.preventDefault();
  cells[cells.indexOf(event.target) + step]?.focus();
};
featureTable.addEventListener("focusin", ({ target }) => {
  for (const cell of featureTable.querySelectorAll("button")) cell.tabIndex = cell === target ? 0 : -1;
});

// One cell, in a dialog.

function gridView(cell, flag, caption) {
  const at = (mode, model) => cell.grid[`${mode}/${model}/${flag}`];
  const models = flag ? MODELS : [""];
  const ran = (mode) => models.some((model) => at(mode, model));
  const modes = MODES.filter((mode) => (view.mode ? mode === view.mode : mode !== "session" || ran(mode)));
  if (!modes.some(ran)) return null;
  const entry = (counts = {}) => {
    const seen = Object.keys(states).filter((state) => state in counts);
    const marks = seen.map((state) => [mark(state, `${counts[state]} ${states[state][1]}`), " "]);
    return el("td", {}, seen.length ? marks : mark("untested"));
  };
  return [el("h3", {}, caption), el("div", { className: "scroll" }, el("table", {},
    el("tr", {}, el("td", {}), models.map((model) => el("th", { scope: "col" }, model))),
    modes.map((mode) => el("tr", {}, el("th", { scope: "row" }, mode),
      models.map((model) => entry(at(mode, model)))))))];
}

function caveatView(caveat, target) {
  const finding = target.findings.find((each) => each.title === caveat.title);
  const when = caveat.when ? `with ${caveat.when}` : "always";
  if (finding && caveat.state !== "hidden") return findingView([[finding, target]], when);
  return el("p", { className: "finding" }, mark(caveat.state), ` ${caveat.title} `, el("small", {}, when));
}

function showDetail() {
  const feature = features.find((f) => `${f.group}: ${f.name}` === view.feature);
  const on = targets.findIndex((target) => target.name === view.on);
  if (!feature || on < 0) return detail.close();
  const cell = feature.cells[on];
  const caveats = (corner) => cell.caveats
    .filter((caveat) => caveat.corner === corner && inMode(caveat))
    .map((caveat) => caveatView(caveat, targets[on]));
  fill("detail",
    el("button", { type: "button", onclick: () => detail.close() }, "Close"),
    el("h2", { id: "detail-title" }, `${feature.name}: ${view.on}`),
    el("p", {}, mark(...says(cell))),
    listing("In plain use", caveats(false)),
    listing("In a corner", caveats(true)),
    gridView(cell, "true", "Cases whose layers were first built on KerasTensors"),
    gridView(cell, "false", "Cases whose layers were first built on real tensors"),
    gridView(cell, "", "Cases in a fixed model"));
  if (!detail.open) detail.showModal();
}

function showComparison() {
  const [from, to] = [view.from, view.to].map((name) => targets.findIndex((t) => t.name === name));
  if (!upgrades[`${from} ${to}`]) return fill("comparison");
  const sightings = (title) => [targets[to], targets[from]].flatMap((target) =>
    target.findings.filter((f) => f.title === title && isWanted(f)).map((f) => [f, target]));
  const lists = upgrades[`${from} ${to}`].map(([heading, titles]) =>
    listing(heading, titles.map(sightings).filter((each) => each.length).map((each) => findingView(each))));
  fill("comparison", lists.some(Boolean) ? lists : el("p", {}, "These two targets show the same faults."));
}

// The view, and its place in the browser's history.

function go(changes, { redraw = true, replace = false } = {}) {
  const wanted = Object.entries({ ...view, ...changes }).filter(([, value]) => value);
  history[replace ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(wanted)}`);
  if (redraw) show();
  else view = Object.fromEntries(wanted);
}

function show() {
  const before = view;
  view = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const fields = [...controls.elements];
  for (const field of fields) field.value = view[field.name] ?? "";
  // Opening a cell leaves the table alone, so that closing it gives the focus back.
  if (!before || fields.some(({ name }) => before[name] !== view[name])) {
    showFindings();
    showFeatures();
    showComparison();
  }
  showDetail();
  const all = [...(detail.open ? detail : document).querySelectorAll("details.finding")];
  const wanted = all.find((node) => node.dataset.title === view.finding);
  for (const node of all.filter((each) => each.dataset.title === before?.finding)) node.open = false;
  if (wanted) wanted.open = true;
  if (!before) wanted?.scrollIntoView();
}

function card(target) {
  const faults = (...wanted) => target.findings.filter((f) => wanted.includes(f.state));
  const plain = faults("wrong").filter((finding) => !finding.corner);
  const counts = `${counted(faults("wrong").length, "silent fault")}, ${faults("error", "crash").length} loud`;
  // A report over several targets is no gate, so a card says what is broken.
  const isGate = targets.length === 1 || target.status !== 0;
  const worst = plain.length ? `Wrong in plain use: ${plain[0].title}` : "Nothing silently wrong in plain use";
  return el("div", { className: `verdict ${isGate ? `status${target.status}` : "survey"}` },
    el("p", {}, el("b", {}, target.name)),
    isGate && el("p", {}, target.verdict),
    (plain.length > 0 || !isGate) && el("p", {}, worst, plain.length > 1 && ` (and ${plain.length - 1} more)`),
    target.notes.map((note) => el("p", { className: "soft" }, note)),
    el("details", {}, el("summary", { className: "soft" }, counts),
      el("dl", {}, target.facts.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]))));
}

fill("verdicts", targets.map(card));
fill("remarks", remarks.map((remark) => el("p", {}, remark)));
fill("legend", Object.keys(states).map((state) => [mark(state), " "]),
  el("small", {}, "A cell names its most harmful fault. Open it to see them all."));
const offer = (name, options) => controls.elements[name].append(
  ...options.map(([value, text]) => el("option", { value }, text)));
offer("state", Object.entries(states).map(([state, [, words]]) => [state, words]));
offer("mode", MODES.map((mode) => [mode, mode]));
for (const name of ["from", "to"]) {
  offer(name, targets.map((target) => [target.name, target.short]));
  controls.elements[name].parentNode.hidden = targets.length < 2;
}
// One search is one step in the history, however many letters it has.
controls.oninput = ({ target }) => go({ [target.name]: target.value }, { replace: target.name === "q" && Boolean(view.q) });
controls.onsubmit = (event) => event.preventDefault();
detail.onclose = () => view.feature && go({ feature: "", on: "", finding: "" });
addEventListener("popstate", show);
show();
