// Where two conversations part: the first tool call that they do not share.

/** A value with its keys in order, and with the tools' translated values in English. */
function comparable(value, english) {
  if (typeof value === "string") return english.get(value) ?? value;
  if (Array.isArray(value)) return value.map((item) => comparable(item, english));
  if (value === null || typeof value !== "object") return value;
  return Object.keys(value).sort().map((key) => ({ key, value: comparable(value[key], english) }));
}

function callsOf({ messages, run }) {
  return messages.flatMap(([role, , calls], turn) => calls.map(([name, given], at) => ({
    turn, at, role, name,
    given: new Map(Object.entries(JSON.parse(given)).map(([key, value]) => [key, JSON.stringify(comparable(value, run.englishValues))])),
    refused: Boolean(messages[turn + 1 + at]?.[3]),
  })));
}

/** How two calls differ, in words. Nothing if they are the same. */
function difference(first, second, titles) {
  if (!first || !second) return `only ${titles[first ? 0 : 1]} goes on, to ${(first ?? second).name}`;
  if (first.name !== second.name) return `${titles[0]} calls ${first.name}, and ${titles[1]} calls ${second.name}`;
  if (first.role !== second.role) return `the agent calls ${first.name} in one, and the user in the other`;
  const keys = [...new Set([...first.given.keys(), ...second.given.keys()])];
  const unlike = keys.filter((key) => first.given.get(key) !== second.given.get(key));
  if (unlike.length) return `${first.name} gets another ${unlike.join(", ")}`;
  return first.refused === second.refused ? null : `${first.name} is refused only in ${titles[first.refused ? 0 : 1]}`;
}

/** A sentence, and if they part, the place in each transcript: a call, or the turn after the last one. */
function partingOf(episodes) {
  const calls = episodes.map(callsOf);
  const titles = episodes.map(({ run }) => run.language[1]);
  if (titles[0] === titles[1]) titles.splice(0, 2, ...episodes.map(({ run }) => run.scenario[1]));
  if (titles[0] === titles[1]) titles.splice(0, 2, ...episodes.map(({ trial }) => `trial ${trial}`));
  for (let at = 0; at < Math.max(calls[0].length, calls[1].length); at++) {
    const how = difference(calls[0][at], calls[1][at], titles);
    if (!how) continue;
    const after = (last, { messages }) => ({ turn: last ? Math.min(last.turn + last.at + 2, messages.length) : messages.length });
    return {
      sentence: `The conversations part at call ${at + 1}: ${how}.`,
      places: calls.map((own, side) => own[at] ?? after(own.at(-1), episodes[side])),
    };
  }
  return { sentence: calls[0].length ? `Both conversations make the same ${counted(calls[0].length, "call")}.` : "Neither conversation makes a call." };
}
