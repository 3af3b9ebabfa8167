// One run: its scores, and its tasks beside the same tasks in English.

function passRate(trials = []) {
  const scored = trials.filter(isScored);
  return scored.filter(({ outcome }) => outcome === "pass").length / scored.length;
}

/** The trial with the outcome that makes a comparison worth reading, else the first. */
function pick(trials, outcome) {
  return trials.find((one) => one.outcome === outcome) ?? trials.find(isScored) ?? trials[0];
}

function taskFilters(run, english) {
  const some = (test) => (task) => run.tasks.get(task).some(test);
  return {
    all: ["All tasks", () => true],
    fail: ["Did not pass", some(({ outcome }) => outcome === "fail")],
    worse: [`Worse than in ${run.baseline}`, (task) =>
      passRate(run.tasks.get(task)) < passRate(english?.tasks.get(task))],
    unscored: ["No score", some((one) => !isScored(one))],
    critical: ["Critical errors", some(({ critical }) => critical)],
    flagged: ["Flagged", (task) => run.flagged.has(task)],
  };
}

function taskRow(run, english, task, filter) {
  const trials = run.tasks.get(task);
  const first = { episode: pick(trials, "fail").id, filter };
  return h("tr", {},
    h("th", { class: "name" }, h("a", { href: link(first) }, task)),
    english && h("td", {}, trialLinks(english.tasks.get(task), ({ id }) => link({ ...first, beside: id }))),
    h("td", {}, trialLinks(trials, ({ id }) => link({ episode: id, filter }))),
    h("td", { class: "wraps" }, episodeBadges(trials), taskBadges(run, task)));
}

/** A bar opens the episodes of the side that fails more often in its way. */
function gapBar(run, { mode, tool, argument, flagged, ...bar }) {
  const side = bar.width < 0 ? "here" : "english";
  const place = { view: "find", gap: run.id, side, mode, tool: tool ?? NONE, argument: argument ?? NONE, flagged: flagged ? "yes" : "no" };
  return h("li", {}, h("a", { class: "part", href: link(place) },
    h("span", { class: "what" }, bar.title, h("small", {}, bar.episodes)),
    h("b", { class: "number" }, bar.points),
    h("span", { class: `track ${side}` },
      h("i", { class: flagged && "flagged", style: `--colour: ${bar.colour}; width: ${50 * Math.abs(bar.width)}%` }))));
}

function gapParts(run) {
  if (!run.gap) return null;
  const { sentence, bars, sums } = run.gap;
  const groups = grouped(bars, (bar) => bar.flagged);
  const titles = ["On the other tasks", "On tasks that the audit flags"];
  return h("section", { class: "card parts" },
    h("h3", {}, `The gap to ${run.baseline}, taken apart`),
    h("p", { class: "muted" }, sentence, " Bars are in points of pass^1, and each opens its episodes."),
    [...groups].map(([flagged, some]) => [
      groups.has(true) && h("h4", {}, `${titles[+flagged]}: ${sums[+flagged]}`),
      h("ul", {}, some.map((bar) => gapBar(run, bar))),
    ]));
}

function assertionTable(run) {
  const rows = run.assertions.toSorted((one, other) => one.rate - other.rate);
  return rows.length > 0 && h("div", { class: "card list" }, h("details", {},
    h("summary", {}, "Assertions, the least often met first"),
    h("div", { class: "scroll tall" }, h("table", { class: "plain" },
      h("thead", {}, h("tr", {}, ["Task", "Kind", "Assertion", "Met"].map((t) => h("th", {}, t)))),
      h("tbody", {}, rows.map((row) => h("tr", {},
        h("td", { class: "wraps" }, h("a", { href: link({ episode: pick(run.tasks.get(row.task_id), "fail").id }) }, row.task_id)),
        h("td", {}, words(row.component), !row.counted && h("span", { class: "badge" }, "not counted")),
        h("td", { class: "wraps" }, row.text),
        h("td", {}, `${row.met} of ${row.checked}`))))))));
}

async function runView(place) {
  const run = await loadRun(place.run);
  if (!run) throw new Unknown(`cell ${place.run}`);
  const english = RUNS.get(run.english);
  const asked = place.filter ?? "all";
  const filters = Object.entries(taskFilters(run, english))
    .map(([key, [title, test]]) => ({ key, title, tasks: [...run.tasks.keys()].filter(test) }))
    .filter(({ key, tasks }) => tasks.length || key === asked);
  const chosen = filters.find(({ key }) => key === asked);
  if (!chosen) throw new Unknown(`filter “${asked}”`);
  const headings = ["Task", english && run.baseline, "This cell", "Failure modes, warnings, reviews and audit"];
  const parts = gapParts(run);
  const content = [
    breadcrumbs(run, run.title),
    h("h2", {}, run.title),
    h("p", { class: "subtitle" }, `${run.contestant[1]} · `, h("span", { class: !run.isSound && "warning" }, run.counts)),
    h("div", { class: "card stats" }, run.figures.map(([title, text, interval, caveat]) =>
      h("div", {}, h("span", {}, title), h("b", {}, text), h("small", {}, interval), caveat && h("small", { class: "warning" }, caveat)))),
    parts,
    h("div", { class: "controls" }, h("div", { class: "switch" }, filters.map(({ key, title, tasks }) =>
      h("a", { href: link({ run: run.id, filter: key }), "aria-current": key === asked && "true" },
        title, " ", h("small", {}, tasks.length))))),
    h("div", { class: "card scroll" }, h("table", { class: "plain tasks" },
      h("thead", {}, h("tr", {}, headings.map((title) => title && h("th", {}, title)))),
      h("tbody", {}, chosen.tasks.map((task) => taskRow(run, english, task, place.filter))))),
    h("p", { class: "note" }, "Each mark is a trial: ",
      Object.keys(SIGNS).map((key) => `${SIGNS[key]} ${OUTCOMES[key].toLowerCase()}`).join("; "),
      ". Reviews are model-labelled."),
    assertionTable(run),
  ];
  return { board: run.board[0], key: run.id, title: run.title, content, start: place.part === "gap" ? parts : null };
}
