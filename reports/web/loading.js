// What the views share: the runs, links, nodes, and files loaded on demand.

const DATA = JSON.parse(document.getElementById("data").textContent);
const MOST_FILES_KEPT = 12;
const files = new Map();
const waiting = new Map();

/** A node. Strings among its children are always text. */
function h(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value || value === 0) node.setAttribute(name, value);
  }
  const shown = children.flat(Infinity).filter((child) => child || child === 0);
  for (const child of shown) node.append(child instanceof Node ? child : visible(String(child)));
  return node;
}

/** Control characters are spelt out, so that none can hide or reorder text. */
function visible(text) {
  const controls = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  return text.replace(controls, (one) => `\\u${one.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function link(place) {
  return `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value != null))}`;
}

function words(name) {
  return name.replaceAll("_", " ");
}

window.received = (name, packed) => waiting.get(name)?.(packed);

function load(name) {
  if (!files.has(name)) {
    if (files.size >= MOST_FILES_KEPT) files.delete(files.keys().next().value);
    files.set(name, fetchFile(name));
  }
  return files.get(name);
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
    const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return await new Response(stream).json();
  } catch (error) {
    files.delete(name);
    throw error;
  } finally {
    waiting.delete(name);
    script.remove();
  }
}

/** A run's description with its list of episodes, by task. */
async function loadRun(number) {
  const index = await load(String(number));
  const tasks = new Map();
  index.episodes.forEach((episode, position) => {
    if (!tasks.has(episode.task)) tasks.set(episode.task, []);
    tasks.get(episode.task).push({ ...episode, position });
  });
  const run = DATA.runs[number];
  return { ...run, ...index, number, tasks, flagged: new Map(run.flagged) };
}

async function loadEpisode(run, { position }) {
  const part = await load(`${run.number}-${Math.floor(position / DATA.episodesAFile)}`);
  return { ...part.episodes[position % DATA.episodesAFile], texts: part.texts };
}
