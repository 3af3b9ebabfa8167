// The runs and their episodes, which are loaded from files on demand.

const DATA = JSON.parse(document.getElementById("data").textContent);
const RUNS = new Map(DATA.runs);
const MOST_FILES_KEPT = 12;
const files = new Map();
const waiting = new Map();
let catalogue = null;

window.received = (name, packed) => waiting.get(name)?.(packed);

function load(name) {
  if (!files.has(name)) {
    if (files.size >= MOST_FILES_KEPT) files.delete(files.keys().next().value);
    files.set(name, fetchFile(name));
  }
  return files.get(name);
}

function bytesOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

async function fetchFile(name) {
  const script = h("script", { src: `episodes/${name}.js` });
  try {
    const packed = await new Promise((resolve, reject) => {
      waiting.set(name, resolve);
      const missing = `episodes/${name}.js could not be read. Keep index.html in its folder.`;
      script.onload = script.onerror = () => reject(new Error(missing));
      document.head.append(script);
    });
    const stream = new Blob([bytesOf(packed)]).stream().pipeThrough(new DecompressionStream("deflate"));
    return await new Response(stream).json();
  } catch (error) {
    files.delete(name);
    throw error;
  } finally {
    script.remove();
  }
}

/** A summary of every episode, by its id. Each run gets its own, as `tasks`. */
async function loadCatalogue() {
  if (!RUNS.size) return new Map();
  if (catalogue) return catalogue;
  const index = await load("index");
  if (catalogue) return catalogue;
  catalogue = new Map();
  for (const [id, run] of RUNS) {
    Object.assign(run, { id, tasks: grouped(index[id], (one) => one.task) });
    index[id].forEach((summary, at) => {
      const file = `${id}-${Math.floor(at / DATA.episodesAFile)}`;
      catalogue.set(summary.id, Object.assign(summary, { run, file, slot: at % DATA.episodesAFile }));
    });
  }
  return catalogue;
}

/** A run with its tasks and figures. Nothing if there is no such run. */
async function loadRun(id) {
  const run = RUNS.get(id);
  if (!run || run.figures) return run;
  const [details] = await Promise.all([load(id), loadCatalogue()]);
  const maps = { flagged: new Map(details.flagged), englishValues: new Map(details.englishValues) };
  return Object.assign(run, details, maps);
}

async function loadEpisode(summary) {
  const { episodes, texts } = await load(summary.file);
  return { ...summary, ...episodes[summary.slot], texts };
}
