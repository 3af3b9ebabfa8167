// One task, side by side in English and another cell.

const SPEAKERS = { assistant: "Agent", user: "User" };
const REVIEWS = { full: "Review", user: "Review of the user", auth: "Authentication", attribution: "Fault" };
const ESCAPES = /(?<!\\)\\u([0-9a-fA-F]{4})/g;

/** JSON text with a space after each comma and colon that is outside a string. */
function spaced(json) {
  return json.replace(/"(?:[^"\\]+|\\.)*"|[,:]/g, (token) => (token.length > 1 ? token : `${token} `));
}

function breakable(path) {
  return path.split(/(?=\/)/).map((part) => [part, h("wbr")]);
}

function checkList(episode) {
  const row = ([component, name, met, counted, , detail]) =>
    h("li", { class: counted ? "" : "muted" },
      h("span", { class: `sign ${met ? "pass" : "fail"}` }, met ? "✓" : "✗"),
      h("div", {}, h("b", {}, words(component)), " ", name,
        !counted && h("span", { class: "badge" }, "not counted"),
        detail && h("p", {}, detail)));
  const [counted, others] = [true, false].map((is) => episode.checks.filter((one) => one[3] === is));
  const missed = others.filter((one) => !one[2]).length;
  return [
    h("ul", { class: "checks" }, counted.map(row)),
    others.length > 0 && h("details", {},
      h("summary", {}, `Not counted in the reward: ${others.length - missed} met, ${missed} missed`),
      h("ul", { class: "checks" }, others.map(row))),
  ];
}

function stateDifference({ differences, checks }) {
  const counted = checks.some(([component, , , is]) => component === "DB" && is);
  return differences.length > 0 && h("details", { open: counted && "open", class: "difference" },
    h("summary", {}, `State difference (${differences.length})`, counted ? "" : ", not counted"),
    h("div", { class: "scroll short" }, h("table", {},
      h("thead", {}, h("tr", {}, ["Field", "Expected", "Actual"].map((title) => h("th", {}, title)))),
      h("tbody", {}, differences.map((cells) => h("tr", {}, cells.map((text, at) => h("td", {}, at ? spaced(text) : breakable(text)))))))));
}

function taggedErrors(episode) {
  return Object.entries(episode.errors).flatMap(([role, some]) => some.map((one) => ({ ...one, role })));
}

function errorNote(error) {
  return h("div", { class: "tagged" },
    h("span", { class: "badge violet" }, `${error.role}: ${words(error.severity ?? "unrated")}`),
    (error.error_tags ?? []).map((tag) => h("span", { class: "badge violet tag" }, words(tag))),
    h("p", {}, error.reasoning, error.correct_behavior && [" ", h("i", {}, "Instead: "), error.correct_behavior]));
}

function reviewList(episode) {
  if (!episode.reviews.length) return null;
  const models = [...new Set(episode.reviews.map(([, model]) => model))];
  const simulated = models.some((model) => model.startsWith("scripted/")) ? " (simulated)" : "";
  const unplaced = taggedErrors(episode).filter((error) => !episode.messages[error.turn_idx]);
  return h("div", { class: "review" },
    h("h4", {}, `Model-labelled, by ${models.join(", ")}${simulated}`),
    episode.reviews.map(([kind, , body]) => {
      const verdict = [body.status, body.owner, body.fault_type].filter(Boolean).map(words).join(", ");
      const reason = body.summary ?? body.description ?? body.reasoning;
      return h("p", {}, h("b", {}, `${REVIEWS[kind] ?? kind}: `), verdict && `${verdict}. `, reason);
    }),
    unplaced.map(errorNote));
}

function toolResult(text, failed) {
  const readable = text.replace(ESCAPES, (_, code) => String.fromCharCode(parseInt(code, 16)));
  return h("details", { class: `result ${failed ? "error" : ""}` },
    h("summary", {}, h("b", {}, failed ? "error" : "result"), " ", readable.slice(0, 200)),
    h("pre", {}, readable),
    readable !== text && h("p", { class: "note" }, "The model read \\uXXXX escapes, decoded here."));
}

function transcript(episode) {
  const labels = new Map(episode.labels.map(([turn, ...label]) => [turn, label]));
  const errors = taggedErrors(episode);
  return episode.messages.map(([role, textNumber, calls, failed], turn) => {
    const text = episode.texts[textNumber] ?? "";
    const notes = errors.filter((error) => error.turn_idx === turn).map(errorNote);
    if (role === "tool") return [toolResult(text, failed), notes];
    const [language, confidence, expected] = labels.get(turn) ?? [];
    return h("div", { class: `message ${role} ${text ? "" : "silent"}` },
      h("div", { class: "who" }, h("b", {}, SPEAKERS[role]), ` turn ${turn}`,
        !turn && episode.greeting && h("span", { class: "badge" }, "scripted greeting"),
        language && h("span", {
          class: `badge language ${expected ? "" : "amber"}`,
          title: "fastText's label and confidence",
        }, `${language} ${confidence}%`, !expected && ", not as expected")),
      text && h("p", { lang: language }, text),
      calls.map(([name, given]) => h("code", { class: "call" }, h("b", {}, name), " ", spaced(given))),
      notes);
  });
}

function ending(episode) {
  const [kind, role, message] = episode.fault ?? [];
  return [
    episode.termination && h("p", { class: "muted" }, `Ended by ${words(episode.termination)}`,
      episode.stop_token && ` with ${episode.stop_token}`, ` · episode ${episode.id}`),
    episode.early_stop && h("p", { class: "warning" }, "Early stop? The user spoke and stopped at once, with a write of the agent still to come."),
    kind && h("p", { class: "warning" }, `Fault${role ? ` (${role})` : ""}: ${words(kind)}. ${message}`),
  ];
}

/** The two blocks of one side. The grid keeps both sides' transcripts level. */
async function side(run, task, chosen, placeOf, title) {
  const trials = run.tasks.get(task);
  const summary = trials[chosen];
  const episode = await loadEpisode(run, summary);
  const reward = episode.reward === null ? "" : `, reward ${+episode.reward.toFixed(3)}`;
  return h("article", { class: "side card" },
    h("div", { class: "verdict" },
      h("header", {}, h("h3", {}, title), trialLinks(trials, placeOf, chosen)),
      h("p", { class: `outcome ${summary.outcome}` }, `Trial ${summary.trial}: ${OUTCOMES[summary.outcome]}${reward}`),
      ending(episode),
      checkList(episode),
      stateDifference(episode),
      episode.texts[episode.scenario] && h("details", {},
        h("summary", {}, "What the user was told"), h("pre", {}, episode.texts[episode.scenario])),
      reviewList(episode)),
    h("div", { class: "transcript" }, transcript(episode)));
}

/** The trial asked for, else the first with the outcome that makes the comparison worth reading. */
function pick(trials, asked, outcome) {
  return trials[asked] ? Number(asked) : Math.max(0, trials.findIndex((one) => one.outcome === outcome));
}

async function episodeView(place) {
  const { task, filter } = place;
  const run = await loadRun(place.run);
  if (!run.tasks.has(task)) return [breadcrumbs(run), h("p", { class: "empty" }, `${run.title} has no task ${task}.`)];
  const english = run.english === null ? null : await loadRun(run.english);
  const trial = pick(run.tasks.get(task), place.trial, "fail");
  const beside = english?.tasks.has(task) ? pick(english.tasks.get(task), place.beside, "pass") : null;
  const here = { run: run.number, task, trial, beside, filter };
  const sides = await Promise.all([
    beside !== null && side(english, task, beside, (at) => ({ ...here, beside: at }), english.title),
    side(run, task, trial, (at) => ({ ...here, trial: at }), run.title),
  ]);

  const [, listed] = taskFilters(run, english)[filter] ?? [, () => true];
  const tasks = [...run.tasks.keys()].filter((one) => one === task || listed(one));
  const step = (by, title) => {
    const other = tasks[tasks.indexOf(task) + by];
    return h("a", { href: other !== undefined && link({ run: run.number, task: other, filter }) }, title);
  };
  const siblings = Object.entries(DATA.runs).filter(([, other]) => other.family === run.family);
  const go = (event) => (location.hash = link({ run: event.target.value, task }));
  return [
    breadcrumbs(run, h("a", { href: link({ run: run.number, filter }) }, run.title), `Task ${task}`),
    h("h2", {}, `Task ${task} `, taskBadges(run, task)),
    h("p", { class: "subtitle" }, run.contestant),
    h("div", { class: "controls" },
      siblings.length > 1 && h("label", {}, run.isEnglish ? "Set beside " : "Cell ", h("select", { change: go }, siblings.map(([number, other]) =>
        h("option", { value: number, selected: number === run.number && "selected" }, other.title)))),
      h("div", { class: "switch" }, step(-1, "← Previous task"), step(1, "Next task →"))),
    h("div", { class: `sides ${beside === null ? "single" : ""}` }, sides),
  ];
}
