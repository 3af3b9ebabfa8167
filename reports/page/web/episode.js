// One episode, beside the same task in English.

const SPEAKERS = { assistant: "Agent", user: "User" };
const REVIEWS = { full: "Review", user: "Review of the user", auth: "Authentication", attribution: "Fault", language: "The agent's language" };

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
      return h("p", {}, h("b", {}, `${REVIEWS[kind] ?? kind}: `), verdict && `${verdict}. `, reason,
        (body.ratings ?? []).map((one) => [h("br"), h("b", {}, `${one.aspect} ${one.rating} of 5: `), `“${one.quote}” ${one.reasoning}`]));
    }),
    unplaced.map(errorNote));
}

function toolResult(text, failed, phrase) {
  const readable = unescaped(text);
  return h("details", { class: `result ${failed ? "error" : ""}`, open: phrase && excerptOf(text, phrase) && "open" },
    h("summary", {}, h("b", {}, failed ? "error" : "result"), " ", readable.slice(0, 200)),
    h("pre", {}, marked(readable, phrase)),
    readable !== text && h("p", { class: "note" }, "The model read \\uXXXX escapes, decoded here."));
}

/** The text, with the phrase that was searched for marked in it. */
function marked(text, phrase) {
  const hit = phrase && excerptOf(text, phrase)?.[1];
  return hit ? text.split(hit).flatMap((part, at) => [at > 0 && h("mark", {}, hit), part]) : text;
}

/** A spoken message. Each text comes in stretches, of which every second differs from the other text. */
function saidAndHeard([said, heard, audio], language, phrase) {
  const line = (title, stretches, tag) => h("p", { lang: language, class: "spoken" }, h("b", { lang: "en" }, title),
    h("span", {}, stretches.map((text, at) => (at % 2 ? h(tag, {}, text) : marked(text, phrase)))));
  return [
    line("Said", said, "del"),
    line("Heard", heard, "ins"),
    audio && h("audio", { src: audio, controls: "controls", preload: "none", "aria-label": "What came over the line" }),
  ];
}

function transcript(episode, parting, phrase) {
  const labels = new Map(episode.labels.map(([turn, ...label]) => [turn, label]));
  const errors = taggedErrors(episode);
  return episode.messages.map(([role, textNumber, calls, failed], turn) => {
    const text = episode.texts[textNumber] ?? "";
    const notes = errors.filter((error) => error.turn_idx === turn).map(errorNote);
    if (role === "tool") return [toolResult(text, failed, phrase), notes];
    const [language, confidence, kind] = labels.get(turn) ?? [];
    return h("div", { class: `message ${role} ${text ? "" : "silent"}` },
      h("div", { class: "who" }, h("b", {}, SPEAKERS[role]), ` turn ${turn}`,
        !turn && episode.greeting && h("span", { class: "badge" }, "scripted greeting"),
        language && h("span", {
          class: `badge language ${kind === "wrong" ? "amber" : ""}`,
          title: "fastText's label and confidence",
        }, `${language} ${confidence}%`, kind !== "right" && `, ${kind === "wrong" ? "not as expected" : kind}`)),
      episode.spoken?.[turn] ? saidAndHeard(episode.spoken[turn], language, phrase)
        : text && h("p", { lang: language }, marked(text, phrase)),
      calls.map(([name, given], at) =>
        h("code", { class: `call ${turn === parting?.turn && at === parting.at ? "parting" : ""}` },
          h("b", {}, name), " ", marked(spaced(given), phrase))),
      notes);
  });
}

function ending(episode) {
  const [role, message] = episode.blame ?? [];
  return [
    episode.termination && h("p", { class: "muted" }, `Ended by ${words(episode.termination)}`,
      episode.stop_token && ` with ${episode.stop_token}`, ` · episode ${episode.id}`),
    episode.early_stop && h("p", { class: "warning" }, "Early stop: the user said yes and left at once, with a write of the agent still to come."),
    episode.user_slips && h("p", { class: "warning" }, `The user ${episode.user_slips}.`),
    episode.fault && h("p", { class: "warning" }, `Fault${role ? ` (${role})` : ""}: ${words(episode.fault)}. ${message}`),
    episode.raw_reply && h("details", { class: "raw", open: "open" },
      h("summary", {}, "The reply, as the model sent it"), h("pre", {}, episode.raw_reply)),
    episode.warnings?.map((code) => h("p", { class: "warning" }, `Warning: ${DATA.advice[code] ?? code}`)),
    episode.redone && h("p", { class: "warning" }, episode.redone),
    episode.misfit && h("p", { class: "warning" }, "Its file's task ids do not fit its checks, so what the user was told is not known."),
  ];
}

/** The blocks of one side. The grid keeps both sides level, at the start and where they part. */
function side(episode, addressOf, parting, phrase, name) {
  const { run, task, outcome } = episode;
  const reward = episode.reward === null ? "" : `, reward ${+episode.reward.toFixed(3)}`;
  const turns = transcript(episode, parting, phrase);
  const rule = parting && h("p", { class: "rule", tabindex: "-1" }, parting.name ? "They part here" : "They part here: this one makes no further call");
  return h("article", { class: `side card ${name}` },
    h("div", { class: "verdict" },
      h("header", {}, h("h3", {}, run.title), trialLinks(run.tasks.get(task), addressOf, episode.id, name)),
      h("p", { class: `outcome ${outcome}` }, `Trial ${episode.trial}: ${OUTCOMES[outcome]}${reward}`),
      episode.mode && h("p", { class: "mode" }, failureTitle(episode)),
      episode.writes.length > 0 && h("ul", { class: "writes" }, episode.writes.map((text) => h("li", {}, text))),
      ending(episode),
      checkList(episode),
      stateDifference(episode),
      lanes(episode),
      episode.texts[episode.scenario] && h("details", {},
        h("summary", {}, "What the user was told"), h("pre", {}, episode.texts[episode.scenario])),
      reviewList(episode)),
    h("div", { class: "transcript" }, turns.slice(0, parting?.turn)),
    parting && h("div", { class: "transcript parted" }, rule, turns.slice(parting.turn)));
}

/** Through the list that led here, else through the cell's tasks. */
function steps(summary, { filter, from }) {
  const { run, task, id } = summary;
  const isListed = from && from === lastFound.address && lastFound.ids.includes(id);
  const [, isChosen] = taskFilters(run, RUNS.get(run.english))[filter] ?? [, () => true];
  const tasks = [...run.tasks.keys()].filter((one) => one === task || isChosen(one));
  const ids = isListed ? lastFound.ids : tasks.map((one) => (one === task ? id : pick(run.tasks.get(one), "fail").id));
  const step = (by, title) => {
    const other = ids[ids.indexOf(id) + by];
    return h("a", { href: other && link({ episode: other, filter, from }), "data-key": other && `step ${by}` }, title);
  };
  const noun = isListed ? "found" : "task";
  return h("div", { class: "switch" }, step(-1, `← Previous ${noun}`),
    h("span", { class: "place muted" }, `${ids.indexOf(id) + 1} of ${ids.length.toLocaleString("en")}`), step(1, `Next ${noun} →`));
}

/** The same contestant's other cells that have this task. */
function cellChoice({ run, task }, { filter, from }) {
  const siblings = [...RUNS.values()].filter((other) =>
    other.contestant[0] === run.contestant[0] && other.domain[0] === run.domain[0] && other.tasks.has(task));
  const go = ({ target }) => (location.hash = link({ episode: pick(RUNS.get(target.value).tasks.get(task), "fail").id, filter, from }));
  return siblings.length > 1 && h("label", {}, run.isEnglish ? "Set beside " : "Cell ",
    h("select", { change: go, "data-key": "cell" }, siblings.map((other) =>
      h("option", { value: other.id, selected: other === run && "selected" }, other.title))));
}

async function episodeView(place) {
  const known = await loadCatalogue();
  const named = (id) => {
    const found = known.has(id) ? [known.get(id)] : [...known.values()].filter((one) => id && one.id.startsWith(id));
    if (found.length !== 1) throw new Unknown(`${found.length ? "single " : ""}episode ${id}`);
    return found[0];
  };
  const summary = named(place.episode);
  const { run, task } = summary;
  const twins = RUNS.get(run.english)?.tasks.get(task);
  const beside = place.beside ? named(place.beside) : twins && !summary.misfit && pick(twins, "pass");
  const shown = [beside, summary].filter(Boolean);
  await Promise.all(shown.map((one) => loadRun(one.run.id)));
  const episodes = await Promise.all(shown.map(loadEpisode));

  const parting = beside && episodes.every(({ messages }) => messages.length) ? partingOf(episodes) : null;
  const phrase = folded(placeOf(`#${place.from ?? ""}`).phrase ?? "");
  const here = { ...place, episode: summary.id, beside: beside?.id };
  const sides = episodes.map((episode, at) => {
    const key = shown[at] === summary && at === shown.length - 1 ? "episode" : "beside";
    return side(episode, ({ id }) => link({ ...here, [key]: id }), parting?.places?.[at], phrase, key);
  });
  const jump = () => {
    const rule = sides.at(-1).querySelector(".rule");
    rule.scrollIntoView({ block: "center" });
    rule.focus({ preventScroll: true });
  };
  const content = [
    breadcrumbs(run, h("a", { href: link({ run: run.id, filter: place.filter }) }, run.title),
      place.from && h("a", { href: `#${place.from}` }, "Episodes found"), `Task ${task}`),
    h("h2", {}, `Task ${task} `, taskBadges(run, task)),
    h("p", { class: "subtitle" }, run.contestant[1]),
    h("div", { class: "controls" }, cellChoice(summary, place), steps(summary, place)),
    parting && h("p", { class: "notice parts-at" }, parting.sentence, " ",
      parting.places && h("button", { click: jump }, "Go there")),
    h("div", { class: `sides ${beside ? "" : "single"}` }, sides),
  ];
  return { board: run.board[0], key: "episode", title: `Task ${task} · ${run.title}`, content };
}
