// Finding episodes across cells. The address holds the filters.

const PAGE_SIZE = 50;
const byRun = (title, key) => ({ title, values: (one) => [one.run[key][0]], name: (one) => one.run[key][1] });
const CHOICES = {
  board: byRun("Results", "board"),
  contestant: byRun("Contestant", "contestant"),
  scenario: byRun("Scenario", "scenario"),
  domain: byRun("Domain", "domain"),
  language: byRun("Language", "language"),
  mix: { ...byRun("Tool mix", "mix"), values: (one) => (one.run.mix[0] ? [one.run.mix[0]] : []) },
  outcome: { title: "Outcome", values: outcomesOf, name: (_, value) => (value === "fail" ? "Played, and did not pass" : OUTCOMES[value]) },
  mode: { title: "Failure mode", values: (one) => (one.mode ? [one.mode] : []), name: (one) => DATA.modes[one.mode] },
  tool: { title: "Tool at fault", values: (one) => (one.mode ? [one.tool ?? NONE] : []) },
  argument: { title: "Argument", values: (one) => (one.mode ? [one.argument ?? NONE] : []) },
  called: { title: "Tool called", values: (one) => one.called ?? [] },
  warning: { title: "Warning", values: (one) => one.warnings ?? [] },
  tag: { title: "Review tag", values: (one) => one.tags ?? [] },
};
const BASELINE = DATA.runs.every(([, run]) => run.baseline === "English") ? "English" : "the source language";
const SWITCHES = {
  drifted: ["The agent left its language", (one) => one.drifted],
  regressed: [`Passed in ${BASELINE}, failed here`, ({ outcome, run, task }) =>
    outcome === "fail" && RUNS.get(run.english)?.tasks.get(task)?.some((twin) => twin.outcome === "pass")],
};
const FIND_KEYS = ["view", "phrase", "id", "gap", "side", "flagged", "shown", ...Object.keys({ ...CHOICES, ...SWITCHES })];
let lastFound = { address: null, ids: [] }; // for stepping from one episode to the next

/** As in `show --failed`, an episode that ended with no score did not pass either. */
function outcomesOf({ outcome }) {
  return ["unscored", "failed"].includes(outcome) ? ["fail", outcome] : [outcome];
}

function whyNone(place) {
  const reasons = Object.entries(DATA.unanswerable).filter(([name]) => place[name === "tags" ? "tag" : name]);
  return ["No episode matches.", ...reasons.map(([, reason]) => reason)].join(" ");
}

/** The episodes behind a cell's gap: those of both sides, on the tasks that both have scored. */
async function gapScope({ gap, flagged }) {
  const here = await loadRun(gap);
  const english = await loadRun(here?.english);
  if (!english) throw new Unknown(`cell ${gap} with a gap`);
  const isFlagged = (task) => here.flagged.has(task) || english.flagged.has(task);
  const tasks = [...here.tasks.keys()]
    .filter((task) => [here, english].every((run) => run.tasks.get(task)?.some(isScored)))
    .filter((task) => !flagged || isFlagged(task) === (flagged === "yes"));
  const of = (run) => tasks.flatMap((task) => run.tasks.get(task));
  return { run: here, sides: { here: of(here), english: of(english) } };
}

function matching(episodes, place) {
  const start = place.id?.trim().toLowerCase();
  const tests = [
    ...Object.entries(CHOICES).map(([key, { values }]) => place[key] && ((one) => values(one).includes(place[key]))),
    ...Object.entries(SWITCHES).map(([key, [, test]]) => place[key] && test),
    start && ((one) => one.task.toLowerCase() === start || (start.length > 3 && one.id.startsWith(start))),
  ].filter(Boolean);
  return episodes.filter((one) => tests.every((test) => test(one)));
}

function choice(key, episodes, chosen) {
  const { title, values, name } = CHOICES[key];
  const options = new Map();
  let isAlwaysOne = true;
  for (const one of episodes) {
    const own = values(one);
    isAlwaysOne &&= own.length === 1;
    for (const value of own) if (!options.has(value)) options.set(value, name?.(one, value) ?? (value === NONE ? "(none)" : value));
  }
  if (chosen && !options.has(chosen)) options.set(chosen, `${chosen} (not in this report)`);
  if (!chosen && options.size <= Number(isAlwaysOne)) return null;
  const listed = name ? [...options] : [...options].sort();
  return h("label", {}, title, h("select", { name: key },
    h("option", { value: " " }, "Any"),
    listed.map(([value, text]) => h("option", { value, selected: value === chosen && "selected" }, text))));
}

function findForm(episodes, place, changed) {
  const read = () => changed(Object.fromEntries([...form.elements].filter((one) => one.name).map((one) =>
    [one.name, one.type === "checkbox" ? one.checked && "yes" : one.value.trim()])));
  const box = (name, title, hint) => h("label", { class: name }, title,
    h("input", { type: "search", name, value: place[name], placeholder: hint, autocomplete: "off" }));
  const form = h("form", { class: "card filters", role: "search", input: read, submit: (event) => event.preventDefault() },
    box("phrase", "Phrase", "Any text, call or tool result"),
    box("id", "Id", "Episode or task"),
    Object.keys(CHOICES).map((key) => choice(key, episodes, place[key])),
    Object.entries(SWITCHES).map(([name, [title]]) => h("label", { class: "tick" },
      h("input", { type: "checkbox", name, checked: place[name] && "checked" }), title)));
  return form;
}

function hitRow([one, excerpt], from, beside) {
  const { run } = one;
  const twins = RUNS.get(run.english)?.tasks.get(one.task);
  const open = (other) => link({ episode: one.id, beside: other?.id, from });
  return h("li", {},
    h("a", { class: "hit", href: open(beside?.tasks.get(one.task).find(isScored)), "data-key": one.id },
      h("span", { class: `trial ${one.outcome}`, title: OUTCOMES[one.outcome], role: "img", "aria-label": OUTCOMES[one.outcome] }, SIGNS[one.outcome]),
      h("span", {}, h("b", {}, run.title), ` · task ${one.task}, trial ${one.trial}`)),
    h("p", { class: "muted" }, run.contestant[1], ` · ${one.id.slice(0, 10)}`,
      twins && ` · ${run.baseline} ${twins.map((twin) => SIGNS[twin.outcome]).join("")}`, " ", episodeBadges([one])),
    excerpt && h("p", { class: "excerpt" }, excerpt[0], h("mark", {}, excerpt[1]), excerpt[2]));
}

/** Fills the list, and stops as soon as another filling has begun. */
async function fill(results, episodes, place, beside) {
  const most = Number(place.shown) || PAGE_SIZE;
  const from = link(place).slice(1);
  const list = h("ol", { class: "card hits" });
  const status = results.querySelector("[role=status]");
  const more = results.querySelector("button");
  results.querySelector("ol").replaceWith(list);
  more.hidden = true;
  const found = (lastFound = { address: from, ids: [] });
  const add = (hits) => {
    list.append(...hits.slice(0, Math.max(most - found.ids.length, 0)).map((hit) => hitRow(hit, from, beside)));
    for (const [one] of hits) found.ids.push(one.id);
  };
  if (place.phrase) {
    status.textContent = "Searching…";
    for await (const hits of search(episodes, place.phrase)) {
      if (found !== lastFound) return;
      add(hits);
      status.textContent = `Searching… ${counted(found.ids.length, "episode")} so far`;
    }
    if (found !== lastFound) return;
  } else add(episodes.map((one) => [one]));
  const count = found.ids.length;
  const total = counted(count, "episode");
  status.textContent = count > most ? `${total}. The first ${most} are listed.` : count ? `${total}.` : whyNone(place);
  more.hidden = count <= most;
}

function sideSwitch(scope, place) {
  const titles = { here: scope.run.title, english: scope.run.baseline };
  return Object.entries(scope.sides).map(([side, episodes]) =>
    h("a", { href: link({ ...place, side, shown: null }), "aria-current": side === place.side && "true", "data-key": side },
      titles[side], " ", !place.phrase && h("small", {}, matching(episodes, place).length)));
}

async function findView(first) {
  const scope = first.gap && (await gapScope(first));
  let place = scope ? { ...first, side: first.side === "english" ? "english" : "here" } : first;
  const episodes = scope ? scope.sides[place.side] : [...(await loadCatalogue()).values()];
  const sides = h("div", { class: "switch" });
  const showMore = async () => {
    const listed = all(".hit", results).length;
    await change({}, listed + 4 * PAGE_SIZE);
    all(".hit", results)[listed]?.focus();
  };
  const results = h("div", {},
    h("p", { class: "count", role: "status" }), h("ol"), h("button", { class: "more", click: showMore }, "Show more"));
  const refresh = () => {
    if (scope) sides.replaceChildren(...sideSwitch(scope, place));
    return fill(results, matching(episodes, place), place, place.side === "english" ? scope?.run : null)
      .catch((error) => (results.firstChild.textContent = error.message));
  };
  const change = (filters, shown) => {
    keep((place = { ...place, ...filters, shown }));
    return refresh();
  };
  const tasks = { yes: "the flagged tasks", no: "the unflagged tasks" }[place.flagged] ?? "the tasks";
  const content = [
    scope && breadcrumbs(scope.run, h("a", { href: link({ run: scope.run.id, part: "gap" }) }, scope.run.title), "Episodes"),
    h("h2", {}, scope ? (place.mode ? failureTitle(place) : "Episodes of a gap") : "Find episodes"),
    scope && h("p", { class: "subtitle" }, `${scope.run.contestant[1]}, on ${tasks} that this cell and ${scope.run.baseline} have both scored. `,
      h("a", { href: link({ view: "find", mode: place.mode, tool: place.tool, argument: place.argument }) }, "Look in all cells")),
    scope ? h("div", { class: "controls" }, sides) : findForm(episodes, place, change),
    results,
  ];
  return { board: scope ? scope.run.board[0] : place.board, title: "Find episodes", content, filled: refresh() };
}
