// One run: its scores, and its tasks beside the same tasks in English.

const SIGNS = { pass: "✓", fail: "✗", failed: "!", unscored: "?", pending: "·" };
const OUTCOMES = {
  pass: "Passed",
  fail: "Did not pass",
  failed: "Failed to finish: no score",
  unscored: "Not scored",
  pending: "Not run yet",
};

function passRate(trials = []) {
  const scored = trials.filter(({ outcome }) => outcome === "pass" || outcome === "fail");
  return scored.filter(({ outcome }) => outcome === "pass").length / scored.length;
}

function trialLinks(trials = [], placeOf, current) {
  return h("span", { class: "trials" }, trials.map(({ outcome, trial }, at) =>
    h("a", {
      class: `trial ${outcome}`,
      href: link(placeOf(at)),
      title: `Trial ${trial}: ${OUTCOMES[outcome]}`,
      "aria-current": at === current && "true",
    }, SIGNS[outcome])));
}

function taskBadges(run, task) {
  return [
    (run.flagged.get(task) ?? []).map((check) =>
      h("span", { class: "badge amber", title: DATA.checks[check] }, `audit: ${words(check)}`)),
    run.idle.includes(task) && h("span", { class: "badge" }, "doing nothing passes"),
  ];
}

function breadcrumbs(run, ...more) {
  const back = h("a", { href: link({ board: run.board, part: "cells" }) }, "All cells");
  return h("p", { class: "crumbs" }, back, more.map((one) => [" / ", one]));
}

function taskFilters(run, english) {
  const some = (test) => (task) => run.tasks.get(task).some(test);
  return {
    all: ["All tasks", () => true],
    fail: ["Did not pass", some(({ outcome }) => outcome === "fail")],
    worse: ["Worse than in English", (task) =>
      passRate(run.tasks.get(task)) < passRate(english?.tasks.get(task))],
    unscored: ["No score", some(({ outcome }) => outcome !== "pass" && outcome !== "fail")],
    critical: ["Critical errors", some(({ critical }) => critical.length)],
    flagged: ["Flagged", (task) => run.flagged.has(task)],
  };
}

function taskRow(run, english, task, filter) {
  const trials = run.tasks.get(task);
  const place = { run: run.number, task, filter };
  const causes = new Set(trials.flatMap((one) => one.causes));
  const blamed = new Set(trials.flatMap((one) => one.critical));
  return h("tr", {},
    h("th", { class: "name" }, h("a", { href: link(place) }, task)),
    english && h("td", {}, trialLinks(english.tasks.get(task), (at) => ({ ...place, beside: at }))),
    h("td", {}, trialLinks(trials, (at) => ({ ...place, trial: at }))),
    h("td", { class: "wraps" },
      [...causes].map((cause) => h("span", { class: "badge red" }, words(cause))),
      [...blamed].map((role) => h("span", { class: "badge violet" }, `review: critical ${role} error`)),
      taskBadges(run, task)));
}

function assertionTable(run) {
  const rows = run.assertions.toSorted((one, other) => one.rate - other.rate);
  return rows.length > 0 && h("div", { class: "card list" }, h("details", {},
    h("summary", {}, "Assertions, the least often met first"),
    h("div", { class: "scroll tall" }, h("table", { class: "plain" },
      h("thead", {}, h("tr", {}, ["Task", "Kind", "Assertion", "Met"].map((t) => h("th", {}, t)))),
      h("tbody", {}, rows.map((row) => h("tr", {},
        h("td", { class: "wraps" }, h("a", { href: link({ run: run.number, task: row.task_id }) }, row.task_id)),
        h("td", {}, words(row.component), !row.counted && h("span", { class: "badge" }, "not counted")),
        h("td", { class: "wraps" }, row.text),
        h("td", {}, `${row.met} of ${row.checked}`))))))));
}

async function runView(place) {
  const run = await loadRun(place.run);
  const english = run.english === null ? null : await loadRun(run.english);
  const filters = Object.entries(taskFilters(run, english))
    .map(([key, [title, test]]) => ({ key, title, tasks: [...run.tasks.keys()].filter(test) }))
    .filter(({ tasks }) => tasks.length);
  const chosen = filters.find(({ key }) => key === place.filter) ?? filters[0];
  const headings = ["Task", english && "English", "This cell", "Missed checks, reviews and audit"];
  return [
    breadcrumbs(run, run.title),
    h("h2", {}, run.title),
    h("p", { class: "subtitle" }, `${run.contestant} · `,
      h("span", { class: !run.complete && "warning" }, run.counts)),
    h("div", { class: "card stats" }, run.figures.map(([title, text, interval]) =>
      h("div", {}, h("span", {}, title), h("b", {}, text), h("small", {}, interval)))),
    h("div", { class: "controls" }, h("div", { class: "switch" }, filters.map(({ key, title, tasks }) =>
      h("a", { href: link({ run: run.number, filter: key }), "aria-current": key === chosen.key && "true" },
        title, " ", h("small", {}, tasks.length))))),
    h("div", { class: "card scroll" }, h("table", { class: "plain tasks" },
      h("thead", {}, h("tr", {}, headings.map((title) => title && h("th", {}, title)))),
      h("tbody", {}, chosen.tasks.map((task) => taskRow(run, english, task, place.filter))))),
    h("p", { class: "note" }, "Each mark is a trial: ",
      Object.keys(SIGNS).map((key) => `${SIGNS[key]} ${OUTCOMES[key].toLowerCase()}`).join("; "),
      ". Reviews are model-labelled."),
    assertionTable(run),
  ];
}
