// Searching transcripts for a phrase. `viewer/phrases.py` makes the filters that are read here.

const RUN = 4;
const MULTIPLIER = 0x9e3779b97f4a7c15n;
const FILES_AHEAD = 3;
const CONTEXT = 50; // characters on each side of a hit
let blooms = null;

function folded(text) {
  return text.normalize("NFKC").toLowerCase();
}

/** Tool results spell Thai as \uXXXX. */
function unescaped(text) {
  return text.replace(/\\\\|\\u([0-9a-fA-F]{4})/g, (whole, code) => (code ? String.fromCharCode(parseInt(code, 16)) : whole));
}

/** JSON text with a space after each comma and colon that is outside a string. */
function spaced(json) {
  return json.replace(/"(?:[^"\\]+|\\.)*"|[,:]/g, (token) => (token.length > 1 ? token : `${token} `));
}

/** The upper 32 bits of each hash. No run spans a space that `spaced` may have added. */
function hashesOf(phrase) {
  return phrase.trimStart().split(/(?<=[,:]) /).flatMap((piece) => {
    const units = piece.split("").map((unit) => BigInt(unit.charCodeAt(0)));
    const runs = units.slice(RUN - 1).map((_, at) => units.slice(at, at + RUN).reduceRight((run, unit) => (run << 16n) | unit));
    return [...runs, ...units].map((run) => Number(BigInt.asUintN(64, run * MULTIPLIER) >> 32n));
  });
}

/** Reads single bits from base64, which is quicker than decoding every filter. */
function mayHold(bloom, hashes) {
  const size = 31 - Math.clz32(bloom.length * 6);
  return hashes.every((hash) => {
    const bit = hash >>> (32 - size);
    const start = 4 * Math.floor(bit / 24);
    return atob(bloom.slice(start, start + 4)).charCodeAt((bit >> 3) % 3) & (1 << (bit & 7));
  });
}

/** The phrase with the words around it, or nothing. */
function excerptOf(text, phrase) {
  const lower = folded(text);
  const at = lower.indexOf(phrase);
  if (at < 0) return text.includes("\\u") && unescaped(text) !== text ? excerptOf(unescaped(text), phrase) : null;
  // Folding may change a text's length, so the place is found again in the text as it was written.
  const written = (place) => {
    let [low, high] = [0, text.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (folded(text.slice(0, middle)).length < place) low = middle + 1;
      else high = middle;
    }
    return low;
  };
  const [start, end] = [written(at), written(at + phrase.length)];
  const before = start > CONTEXT ? `…${text.slice(start - CONTEXT, start).replace(/^[\p{M}\p{Cs}]+/u, "")}` : text.slice(0, start);
  const after = text.slice(end, end + CONTEXT) + (end + CONTEXT < text.length ? "…" : "");
  return [before, text.slice(start, end), after];
}

function firstExcerpt(messages, phrase, inText) {
  for (const [, textNumber, calls] of messages) {
    const inCalls = () => calls.map(([name, given]) => excerptOf(`${name} ${spaced(given)}`, phrase)).find(Boolean);
    const excerpt = inText(textNumber) ?? inCalls();
    if (excerpt) return excerpt;
  }
  return null;
}

/** Yields, for each file that may hold the phrase, its hits among these episodes. */
async function* search(episodes, typed) {
  const phrase = folded(typed);
  const hashes = hashesOf(phrase);
  blooms ??= await load("phrases");
  const candidates = [...grouped(episodes, (one) => one.file)].filter(([file]) => mayHold(blooms[file], hashes));
  for (const [at, [file, some]] of candidates.entries()) {
    for (const [next] of candidates.slice(at, at + FILES_AHEAD)) load(next).catch(() => {});
    const { episodes: whole, texts } = await load(file);
    const known = new Map(); // trials repeat each other's texts
    const inText = (number) => {
      if (!known.has(number)) known.set(number, excerptOf(texts[number] ?? "", phrase));
      return known.get(number);
    };
    const hits = some.map((one) => [one, firstExcerpt(whole[one.slot].messages, phrase, inText)]);
    yield hits.filter(([, excerpt]) => excerpt);
  }
}
